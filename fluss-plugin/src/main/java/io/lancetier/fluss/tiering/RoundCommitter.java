package io.lancetier.fluss.tiering;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.table.HistoryEntry;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.fluss.table.FlussTable;
import io.lancetier.fluss.table.MergeEngine;
import io.lancetier.lake.commit.WrittenChanges;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.fence.FencedCommit;
import io.lancetier.lake.history.TieredVersions;
import io.lancetier.lake.write.WriterOutput;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import org.apache.fluss.lake.committer.CommittedLakeSnapshot;
import org.apache.fluss.lake.committer.LakeCommitResult;
import org.apache.fluss.lake.committer.LakeCommitter;
import org.apache.fluss.metadata.TableInfo;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Commits one round of one table.
 *
 * <p>Fluss asks for a commit that it has missed, then has this one made, and then records it. Those
 * steps are not atomic, and an old attempt may still be sending its own. So a round commits under a
 * fence, from a version that shows no round which Fluss does not know. Of two attempts one lands,
 * and the other fails, for Fluss to try again.
 */
final class RoundCommitter implements LakeCommitter<RoundFiles, RoundFiles> {
  private static final Logger LOG = LoggerFactory.getLogger(RoundCommitter.class);
  private static final String FENCE = "fluss tiering";
  private static final String LETTERS_KEY = "lance_tier.fluss_letters";

  private final TableInfo info;
  private final TableOptions options;
  private final LanceTable table;
  private final Housekeeper housekeeper;

  /** The version that Fluss points at, once it has said so. */
  private @Nullable Long known;

  RoundCommitter(TableInfo info, TableOptions options, Housekeeper housekeeper) {
    this.info = info;
    this.options = options;
    this.table = new LanceTable(options);
    this.housekeeper = housekeeper;
  }

  @Override
  public RoundFiles toCommittable(List<RoundFiles> buckets) {
    return RoundFiles.join(buckets);
  }

  @Override
  public @Nullable CommittedLakeSnapshot getMissingLakeSnapshot(@Nullable Long latestOfFluss) {
    long version = Objects.requireNonNullElse(latestOfFluss, 0L);
    known = version;
    HistoryEntry missing =
        table.withLatest(latest -> read(latest, version, true).missing()).orElse(null);
    if (missing == null) {
      return null;
    }
    RoundNote.of(missing).ifPresent(this::landDeadLetters);
    return new CommittedLakeSnapshot(missing.version(), missing.properties());
  }

  private RoundHistory read(Snapshot latest, long version, boolean maybeSent) {
    RoundHistory history = new RoundHistory(latest, version);
    if (history.isOfAnotherTable(info.getTableId())) {
      throw new LakeException(
          FlussTable.leftBehind(table) + " Then turn 'table.datalake.enabled' off and on.");
    }
    history
        .whyUntrusted(maybeSent)
        .ifPresent(
            why -> {
              if (options.get(Property.ON_REWIND) != Property.OnRewind.APPEND
                  || latest.version() < version) {
                throw new LakeException(
                    "Cannot tier "
                        + info.getTablePath()
                        + " to "
                        + table
                        + ": "
                        + why
                        + ". "
                        + (latest.version() < version
                            ? "Put the table back."
                            : "To go on and accept that rows may be repeated or missing, set"
                                + " 'lance-tier.on_rewind' = append on the table."));
              }
              LOG.warn("Tiering to {}, although {}", table, why);
            });
    return history;
  }

  @Override
  public LakeCommitResult commit(RoundFiles files, Map<String, String> snapshotProperties) {
    if (files.failure() != null) {
      throw new LakeException("Cannot tier " + info.getTablePath() + ". " + files.failure());
    }
    long before =
        known != null
            ? known
            : table.withLatest(
                latest ->
                    TieredVersions.of(latest).findFirst().map(HistoryEntry::version).orElse(0L));
    long started =
        table.withLatest(
            latest -> {
              refuseIfOvertaken(read(latest, before, true), files);
              return table.updateMetadata(
                  "start round",
                  latest.version(),
                  Map.of(
                      RoundStart.KEY,
                      RoundStart.JSON.write(
                          new RoundStart(info.getTableId(), before, latest.version())),
                      MergeEngine.KEY,
                      MergeEngine.of(info)),
                  Set.of());
            });
    FlussTable.of(info.toTableDescriptor()).applyTo(options);
    RoundNote note =
        new RoundNote(
            UUID.randomUUID().toString(), info.getTableId(), files.logs(), deadLetters(files));
    Map<String, String> properties = new HashMap<>(snapshotProperties);
    properties.put(TieredVersions.MARK.getKey(), TieredVersions.MARK.getValue());
    properties.put(RoundNote.KEY, RoundNote.JSON.write(note));
    long version =
        commitOf(options, FENCE, info.getPrimaryKeys(), files.outputs(), false)
            .land(
                table,
                started,
                properties,
                RoundNote.KEY,
                latest -> {
                  refuseIfOvertaken(read(latest, before, false), files);
                  return true;
                });
    landDeadLetters(note);
    housekeeper.committed(
        options, info.getPrimaryKeys(), info.getTableConfig().getDataLakeFreshness());
    return LakeCommitResult.committedIsReadable(version);
  }

  private FencedCommit commitOf(
      TableOptions target,
      String fence,
      List<String> key,
      List<WriterOutput> outputs,
      boolean maybeSent) {
    return new FencedCommit(
        fence,
        new WrittenChanges(target, housekeeper.locatorOf(target), key, outputs, false, false),
        maybeSent);
  }

  /**
   * An old attempt can also land and be recorded while this round reads, and then only the offsets
   * show it.
   */
  private void refuseIfOvertaken(RoundHistory history, RoundFiles files) {
    if (history.missing().isPresent()
        || history
            .newest()
            .flatMap(RoundNote::of)
            .filter(note -> note.overlaps(files.logs()))
            .isPresent()) {
      throw new LakeException(
          "Another attempt has tiered these rows of "
              + info.getTablePath()
              + " first. Fluss goes on from there in its next round.");
    }
  }

  private RoundNote.@Nullable DeadLetters deadLetters(RoundFiles files) {
    List<WriterOutput> outputs =
        files.deadLetters().stream().filter(WriterOutput::changesRows).toList();
    if (outputs.isEmpty()) {
      return null;
    }
    String uri =
        options
            .deadLetterPath()
            .orElseThrow(
                () ->
                    new LakeException(
                        "'dead_letter_path' was removed during a round. The next does without it."))
            .uri();
    return new RoundNote.DeadLetters(
        uri, new LanceTable(options.forDeadLetters(uri)).withLatest(Snapshot::version), outputs);
  }

  /** Whoever tells Fluss of a round does this first, and it is done once. */
  private void landDeadLetters(RoundNote note) {
    RoundNote.DeadLetters letters = note.deadLetters();
    if (letters == null) {
      return;
    }
    TableOptions theirs = options.forDeadLetters(letters.uri());
    try {
      commitOf(theirs, note.id(), List.of(), letters.outputs(), true)
          .land(
              new LanceTable(theirs),
              letters.after(),
              Map.of(LETTERS_KEY, note.id()),
              LETTERS_KEY,
              latest -> true);
    } catch (FencedCommit.UnknownOutcome e) {
      LOG.warn("Leaving the dead letters of an old round out. {}", e.getMessage());
    }
    housekeeper.committed(theirs, List.of(), info.getTableConfig().getDataLakeFreshness());
  }

  /**
   * Fluss also aborts a round whose twin has landed, so no file is removed here. Cleanup takes
   * those that no version names.
   */
  @Override
  public void abort(RoundFiles files) {}

  @Override
  public void close() {}
}
