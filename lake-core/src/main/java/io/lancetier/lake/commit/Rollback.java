package io.lancetier.lake.commit;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.LakeException;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.change.ColumnChanges;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.store.Retry;
import io.lancetier.engine.table.HistoryEntry;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Lineage;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.history.CommitNote;
import io.lancetier.lake.history.SinkPosition;
import io.lancetier.lake.lease.Lease;
import io.lancetier.lake.metadata.Thinned;
import io.lancetier.lake.schema.Widening;
import io.lancetier.lake.upsert.Tombstones;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Takes a table back to {@code target}, the last version before a sink's abandoned commits. */
record Rollback(TableOptions options, String sink, long target) {
  private static final String KEY = "lance_tier.rollback";
  private static final StoredJson<Note> JSON =
      new StoredJson<>("note of a rollback", Note.class, 1);
  private static final Logger LOG = LoggerFactory.getLogger(Rollback.class);

  /**
   * In the restore's transaction properties: the last version that was checked to hold no one
   * else's rows.
   */
  record Note(
      @JsonProperty("sink") String sink, @JsonProperty("checked_through") long checkedThrough) {}

  /** Why the rollback would lose someone else's work, or cannot be done. */
  Optional<String> obstacle(Snapshot latest) {
    Lineage lineage = Lineage.after(latest, target);
    if (lineage.cleanedThrough() > 0 || latest.withVersion(target, Snapshot::version).isEmpty()) {
      return Optional.of(
          "version " + Math.max(target, lineage.cleanedThrough()) + " has been cleaned up");
    }
    // The next version may hold the files of the state's pending commits.
    if (!Thinned.isWhole(latest, target) || !Thinned.isWhole(latest, target + 1)) {
      return Optional.of("the files of version " + target + " have been cleaned up");
    }
    return lineage.entries().stream()
        .filter(
            entry ->
                switch (entry.kind()) {
                  // Rows that have expired, or have got their vectors, will do so again.

                  case ROWS ->
                      CommitNote.of(entry, sink).isEmpty()
                          && !entry.properties().containsKey(CommitNote.EXPIRY_KEY)
                          && !entry.properties().containsKey(CommitNote.VECTORS_KEY);
                  case OVERWRITE -> true;
                  // A column that was added without files holds nothing yet, and a widened one
                  // nothing new.
                  case COLUMNS ->
                      !widensOnly(latest, entry.version())
                          && !latest
                              .withVersion(entry.version(), Snapshot::dataFiles)
                              .equals(latest.withVersion(entry.version() - 1, Snapshot::dataFiles));
                  case RESTORE, LAYOUT, METADATA -> false;
                })
        .findFirst()
        .map(entry -> "another writer changed rows in version " + entry.version());
  }

  private static boolean widensOnly(Snapshot latest, long version) {
    List<Field> before =
        latest.withVersion(version - 1, Snapshot::schema).map(Schema::getFields).orElse(List.of());
    List<Field> after =
        latest.withVersion(version, Snapshot::schema).map(Schema::getFields).orElse(List.of());
    return Fields.names(before).equals(after.stream().map(ColumnChanges::ownName).toList())
        && IntStream.range(0, before.size())
            .anyMatch(i -> Widening.leadsTo(before.get(i), after.get(i)));
  }

  /**
   * Restores the table under the maintenance lease. {@code guard} sees the version that is about to
   * be replaced, and may refuse.
   */
  void run(Consumer<Snapshot> guard) {
    LanceTable table = table();
    try (Lease lease = awaitLease()) {
      table.withLatest(
          latest -> {
            boolean done =
                Lineage.after(latest, target).entries().stream()
                    .noneMatch(entry -> CommitNote.of(entry, sink).isPresent());
            if (!done) {
              guard.accept(latest);
              obstacle(latest)
                  .ifPresent(
                      why -> {
                        throw new LakeException(
                            "Cannot roll "
                                + table
                                + " back: "
                                + why
                                + ". "
                                + Recovery.APPEND_OR_FRESH);
                      });
              // Reading a long history can take longer than the lease's term, so this needs a fresh
              // handle.
              try (Snapshot fresh = table.latest()) {
                lease.check(fresh);
              }
              table.restore(
                  latest.version(),
                  target,
                  Map.of(KEY, JSON.write(new Note(sink, latest.version()))));
              LOG.warn(
                  "Rolled {} back from version {} to the rows of version {}",
                  table,
                  latest.version(),
                  target);
            }
            return true;
          });
    }
    verify(table, SinkPosition.empty(sink, target));
    new Tombstones(options).forget(target, Long.MAX_VALUE);
  }

  LanceTable table() {
    return new LanceTable(options);
  }

  private Lease awaitLease() {
    LanceTable table = table();
    return Retry.run(
        Lease.TERM.multipliedBy(2),
        () -> {},
        () ->
            Lease.acquire(table, "rollback of " + sink)
                .orElseThrow(
                    () ->
                        new EngineException(
                            EngineException.Kind.CONFLICT,
                            "Cannot roll "
                                + table
                                + " back while another job maintains it. Restart this job when that"
                                + " one is done.")));
  }

  /**
   * A restore cannot be fenced, and erases any commit that slips in before it. This looks for one
   * behind each of the sink's rollbacks, also after a crash, and if there is one puts the table
   * back and fails.
   */
  static void verify(LanceTable table, SinkPosition landed) {
    table.withLatest(
        latest -> {
          for (HistoryEntry entry : Lineage.after(latest, landed.through()).entries()) {
            Optional<Note> note =
                JSON.findOfSink(entry.properties(), KEY, landed.sink())
                    .filter(found -> found.sink.equals(landed.sink()));
            if (note.isPresent()
                && !onlyMetadata(latest, note.get().checkedThrough, entry.version() - 1)) {
              boolean undo = onlyMetadata(latest, entry.version(), latest.version());
              if (undo) {
                table.restore(latest.version(), entry.version() - 1, Map.of());
              }
              throw new LakeException(
                  "Another writer committed to %s during the rollback in version %d. %s"
                      .formatted(
                          table,
                          entry.version(),
                          undo
                              ? "The rollback was undone, and no row is lost. Stop that writer"
                                  + " before you try again."
                              : "It has committed again since, so the rollback stands. Version "
                                  + (entry.version() - 1)
                                  + " still has the rows that it erased."));
            }
          }
          return true;
        });
  }

  /**
   * Whether the versions above {@code after} and up to {@code through} changed nothing but
   * metadata, such as the lease.
   */
  static boolean onlyMetadata(Snapshot latest, long after, long through) {
    return after <= through
        && LongStream.rangeClosed(after + 1, through)
            .allMatch(
                version ->
                    latest
                        .historyAt(version)
                        .filter(entry -> entry.kind() == HistoryEntry.Kind.METADATA)
                        .isPresent());
  }
}
