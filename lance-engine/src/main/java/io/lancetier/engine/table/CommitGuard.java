package io.lancetier.engine.table;

import static java.util.stream.Collectors.joining;

import io.lancetier.engine.manifest.Manifest;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.lance.index.Index;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Stands around every commit, for what a newer Lance may have left in the table.
 *
 * <p>The engine never looks at the writer feature flags: its commit clears them, and drops the
 * fields that they protect. So a table with a flag that it does not know is refused. Indexes that
 * it does not know are {@linkplain HiddenIndexes carried}.
 */
public final class CommitGuard {
  private static final Logger LOG = LoggerFactory.getLogger(CommitGuard.class);

  /** Deletion files, stable row ids, a retired flag, config, base paths, no transaction file. */
  private static final long KNOWN_FLAGS = 0b11_1111;

  /**
   * The last version that this JVM committed to each table on an object store, if it hides no
   * index. That saves the next commit two requests.
   */
  private static final Map<String, Long> PLAIN_VERSIONS = new ConcurrentHashMap<>();

  private CommitGuard() {}

  /** Refuses a version with unknown writer flags, and returns the indexes that it hides. */
  public static List<Index> check(LanceTable table, long version) {
    if (Long.valueOf(version).equals(PLAIN_VERSIONS.get(table.location().uri()))) {
      return List.of();
    }
    Optional<Manifest> manifest = Manifest.find(table.store(), version);
    Optional<String> flags = manifest.flatMap(CommitGuard::unknownFlags);
    if (flags.isPresent()) {
      throw new UnwritableException(
          ("The table %s has the writer feature flags %s of a newer Lance, and a write by this"
               + " engine would break what they protect. Nothing was committed. Turn that feature"
               + " off with the tool that set it, or write to a copy without it.")
              .formatted(table, flags.get()));
    }
    return manifest.map(found -> HiddenIndexes.in(table, version, found)).orElse(List.of());
  }

  private static Optional<String> unknownFlags(Manifest manifest) {
    BitSet unknown =
        BitSet.valueOf(new long[] {manifest.message().getWriterFlags() & ~KNOWN_FLAGS});
    return unknown.isEmpty()
        ? Optional.empty()
        : Optional.of(unknown.stream().mapToObj(bit -> "1 << " + bit).collect(joining(", ")));
  }

  /**
   * Makes a commit.
   *
   * @param defersRemap whether the commit moves rows behind the indexes' back, so that a raced
   *     index cannot be put back
   * @param commit is told whether the table has hidden indexes, and returns the new version
   */
  static long run(
      LanceTable table, long readVersion, boolean defersRemap, Function<Boolean, Long> commit) {
    boolean hides = !check(table, readVersion).isEmpty();
    long version = commit.apply(hides);
    if (version - 1 > readVersion) {
      // The engine has put the commit on top of versions that were not checked.
      Optional<Manifest> below = table.retry(() -> Manifest.find(table.store(), version - 1));
      below
          .flatMap(CommitGuard::unknownFlags)
          .ifPresent(
              flags ->
                  LOG.error(
                      "Version {} of {} got the writer feature flags {} during a commit, which has"
                          + " cleared them. Turn that feature on again.",
                      version - 1,
                      table,
                      flags));
      // A compaction is two commits of the engine, and the first may have dropped an index.
      long floor = hides ? readVersion : Math.max(readVersion, version - 2);
      table.retry(() -> HiddenIndexes.putBack(table, floor, version, defersRemap));
    }
    if (!hides && version == readVersion + 1 && !table.location().isLocal()) {
      PLAIN_VERSIONS.put(table.location().uri(), version);
    }
    return version;
  }
}
