package io.lancetier.lake.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.engine.table.HistoryEntry;
import io.lancetier.engine.table.Metric;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.engine.table.TableIndex;
import io.lancetier.lake.config.TableOptions;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/**
 * Compares queries through the indexes of a {@link Tables} table with the same queries without
 * them.
 */
public final class IndexOracle {
  private static final Map<String, List<String>> FILTERS =
      Map.of(
          "id",
          List.of("id >= 0", "id BETWEEN 37 AND 411"),
          "tag",
          List.of("tag = 't1'"),
          "labels",
          List.of("array_has_any(labels, ['a1'])"));

  private IndexOracle() {}

  public static void check(TableOptions options) {
    Tables.with(options, IndexOracle::check);
  }

  /** Checks each version after {@code checked} that still exists, and returns the latest. */
  public static long checkVersions(TableOptions options, long checked) {
    return Tables.with(
        options,
        latest -> {
          for (long version = checked + 1; version <= latest.version(); version++) {
            // Metadata commits change neither rows nor indexes.
            if (latest
                .historyAt(version)
                .filter(change -> change.kind() != HistoryEntry.Kind.METADATA)
                .isPresent()) {
              latest.withVersion(version, IndexOracle::check);
            }
          }
          return latest.version();
        });
  }

  public static boolean check(Snapshot snapshot) {
    for (TableIndex index : TableIndex.of(snapshot)) {
      String where = index.name() + " at version " + snapshot.version();
      boolean inUse = index.indexedRows(snapshot.fragments()) > 0;
      switch (index.kind()) {
        case INVERTED ->
            assertThat(cold(snapshot, new Scan().matching("text", "word3"), inUse))
                .as(where)
                .isEqualTo(
                    Tables.ids(snapshot, new Scan().filter("id % 11 = 3").withoutIndexes(), false));
        case VECTOR -> assertThat(recall(snapshot, 3, inUse)).as(where).isGreaterThanOrEqualTo(0.9);
        default ->
            FILTERS
                .get(index.column())
                .forEach(
                    filter ->
                        assertThat(cold(snapshot, new Scan().filter(filter), inUse))
                            .as(where + ": " + filter)
                            .isEqualTo(
                                Tables.ids(
                                    snapshot, new Scan().filter(filter).withoutIndexes(), false)));
      }
    }
    return true;
  }

  /** Recall at 10, over queries that fetch a column. */
  public static double recall(Snapshot snapshot, int queries, boolean expectIndex) {
    return IntStream.range(0, queries)
        .mapToDouble(
            query -> {
              Supplier<Scan> scan =
                  () ->
                      new Scan()
                          .nearest(
                              "vector",
                              Tables.vector(9_000_000 + query),
                              10,
                              Tables.ranking(Metric.L2));
              List<Long> exact = Tables.ids(snapshot, scan.get().withoutIndexes(), false);
              List<Long> found =
                  query == 0
                      ? cold(snapshot, scan.get(), expectIndex)
                      : Tables.ids(snapshot, scan.get(), false);
              assertThat(found).doesNotHaveDuplicates().hasSameSizeAs(exact);
              return found.stream().filter(exact::contains).count() / (double) exact.size();
            })
        .average()
        .orElseThrow();
  }

  /**
   * Scans on a new handle, whose caches are empty, so that the engine's statistics show the index
   * being loaded.
   */
  private static List<Long> cold(Snapshot snapshot, Scan scan, boolean expectIndex) {
    return snapshot
        .table()
        .withVersion(snapshot.version(), fresh -> Tables.idsByAnyReader(fresh, scan, expectIndex));
  }
}
