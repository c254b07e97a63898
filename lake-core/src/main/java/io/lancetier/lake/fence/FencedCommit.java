package io.lancetier.lake.fence;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.LakeException;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.change.RowUpdate;
import io.lancetier.engine.file.WrittenFile;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.history.SpentFiles;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Makes one version of a table of some changes to its rows, at most once. Sinks, Fluss's rounds and
 * SQL's statements all commit through it, and it knows nothing of any of them.
 *
 * <p>The caller opens the latest version, makes sure that its commit is not in the history yet, and
 * commits from that version under a fence of its own. If any commit under the same fence has landed
 * since, this one fails with a conflict, and the caller looks again. So of two racing attempts only
 * one lands.
 */
public final class FencedCommit {
  /** Two writers that replace or delete rows must each see the other's, so they share a fence. */
  public static final String UPSERT_FENCE = "upserts";

  /** What a commit does. It is worked out again for each version that the commit builds on. */
  public interface Changes {
    /** Puts the new files and the deletions into an update of {@code base}. */
    Effect applyTo(Snapshot base, RowUpdate update);

    /** The files of new rows, as their writers left them. */
    List<WrittenFile> files();

    /** Whether those rows replace the ones with their keys. */
    default boolean isKeyed() {
      return false;
    }

    /**
     * The names of all files that it has been given or has written, other than those of its last
     * attempt's vectors.
     */
    default Set<String> touched() {
      return Set.of();
    }
  }

  /**
   * What some changes come to in one version.
   *
   * @param unresolved how many values were marked as unchanged, had no earlier value, and are null
   * @param retracted see {@link Retracted}
   */
  public record Effect(
      List<WrittenFile> added, long deletedRows, long unresolved, List<WrittenFile> retracted) {
    public long rows() {
      return added.stream().mapToLong(WrittenFile::rows).sum();
    }
  }

  /**
   * In a commit's transaction properties: the files of the rows that first halves of updates have
   * removed.
   */
  public record Retracted(@JsonProperty("files") List<WrittenFile> files) {
    public static final String KEY = "lance_tier.retracted";
    public static final StoredJson<Retracted> JSON =
        new StoredJson<>("note of half-updated rows", Retracted.class, 1);
  }

  /** History that is gone may or may not have held the commit. */
  public static final class UnknownOutcome extends LakeException {
    private static final long serialVersionUID = 1L;

    private UnknownOutcome(Landing landing) {
      super(
          "Another tool cleaned up versions of %s up to %d, and nothing else tells whether this commit landed in one of them."
              .formatted(landing.latest().table(), landing.since().cleanedThrough()));
    }
  }

  /** A commit whose deletion files are written, and which no reader sees yet. */
  public final class Staged {
    private final RowUpdate update;
    private final Effect effect;

    private Staged(Snapshot base) {
      update = new RowUpdate(base);
      update.fence(fence);
      effect = changes.applyTo(base, update);
    }

    public Effect effect() {
      return effect;
    }

    /** Commits with these transaction properties, and returns the new version. */
    public long commit(Map<String, String> properties) {
      Map<String, String> all = new HashMap<>(properties);
      if (!effect.retracted.isEmpty()) {
        all.put(Retracted.KEY, Retracted.JSON.write(new Retracted(effect.retracted)));
      }
      Set<String> spent = new TreeSet<>(changes.touched());
      Stream.concat(effect.added.stream(), effect.retracted.stream())
          .map(WrittenFile::name)
          .forEach(spent::remove);
      if (!spent.isEmpty()) {
        all.put(SpentFiles.KEY, SpentFiles.JSON.write(new SpentFiles(List.copyOf(spent))));
      }
      boolean before = maybeSent;
      maybeSent = true;
      try {
        return update.commit(all);
      } catch (EngineException e) {
        // Any other failure is an answer, such as that the version it builds on is gone.
        maybeSent = before || e.kind() == EngineException.Kind.STORE;
        throw e;
      }
    }
  }

  private final String fence;
  private final Changes changes;
  private boolean maybeSent;

  /** {@code maybeSent} says whether an earlier attempt can have sent these very changes. */
  public FencedCommit(String fence, Changes changes, boolean maybeSent) {
    this.fence = fence;
    this.changes = changes;
    this.maybeSent = maybeSent;
  }

  /** Commits a change that may land twice, so that nobody has to look whether it has. */
  public static long repeatable(
      Snapshot base, String fence, Map<String, String> properties, Consumer<RowUpdate> change) {
    RowUpdate update = new RowUpdate(base);
    update.fence(fence);
    change.accept(update);
    return update.commit(properties);
  }

  /** Whether it can have reached the table, with or without an answer. */
  public boolean maybeSent() {
    return maybeSent;
  }

  /** For a caller that looks at the history itself. It may stage again after each failure. */
  public Staged stage(Snapshot base) {
    return new Staged(base);
  }

  /**
   * Looks and commits until the changes are in the table, and returns their version.
   *
   * @param after no version up to this one holds them
   * @param properties those of the transaction, of which the one under {@code idKey} is this
   *     commit's alone
   * @param wanted sees each version that the commit would build on. It may refuse, or say that
   *     there is nothing to commit, and that version is then returned.
   * @throws UnknownOutcome rather than guess
   */
  public long land(
      LanceTable table,
      long after,
      Map<String, String> properties,
      String idKey,
      Predicate<Snapshot> wanted) {
    String id = requireNonNull(properties.get(idKey));
    return table.withLatest(
        latest -> {
          Landing landing = Landing.after(latest, after);
          Optional<Long> landed = landing.find(entry -> id.equals(entry.properties().get(idKey)));
          if (landed.isPresent()) {
            return landed.get();
          }
          if (!landing.rulesOut(after, changes.files(), changes.isKeyed(), maybeSent)) {
            throw new UnknownOutcome(landing);
          }
          return wanted.test(latest) ? stage(latest).commit(properties) : latest.version();
        });
  }
}
