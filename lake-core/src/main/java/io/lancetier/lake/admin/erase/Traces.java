package io.lancetier.lake.admin.erase;

import static java.util.Objects.requireNonNull;

import io.lancetier.engine.file.RowAccess;
import io.lancetier.engine.filter.FilterSql;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.metadata.PrimaryKey;
import io.lancetier.lake.metadata.Thinned;
import io.lancetier.lake.read.AddressedRows;
import io.lancetier.lake.read.ComparedColumns;
import io.lancetier.lake.read.SplitReader;
import io.lancetier.lake.schema.KeyBuffer;
import io.lancetier.lake.upsert.Keys;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.roaringbitmap.RoaringBitmap;

/**
 * The rows that a filter names in any version of a table that can be read, deleted ones included.
 * Their keys find the same rows where the filter cannot.
 */
final class Traces {
  private final Snapshot latest;
  private final String filter;
  private final List<String> key;
  private final long[] keyHashes;
  private final long liveRows;
  private long firstVersion = Long.MAX_VALUE;

  /** Whether some rows hold any of them. */
  enum Finding {
    NONE,
    SOME,
    UNKNOWN
  }

  /** It reads each distinct fragment once, and keeps eight bytes for each row that it finds. */
  Traces(Snapshot latest, String filter) {
    this.latest = latest;
    this.filter = filter;
    this.key = PrimaryKey.of(latest);
    LongStream.Builder found = LongStream.builder();
    forEachFragmentOnce(
        latest,
        (version, fragments) -> {
          try (Snapshot view = withPresentNames(version)) {
            sql(view)
                .ifPresent(
                    sql -> {
                      if (search(view, fragments, sql, found)) {
                        firstVersion = Math.min(firstVersion, version.version());
                      }
                    });
          }
        });
    long[] all = found.build().sorted().distinct().toArray();
    BitSet staying = new BitSet();
    Map<Integer, RoaringBitmap> going = new HashMap<>();
    latest
        .fragmentIds()
        .forEach(
            id ->
                going.put(
                    id,
                    SplitReader.matches(
                        latest,
                        new Scan()
                            .fragments(List.of(id))
                            .filter(FilterSql.of(filter, latest.schema()))
                            .withoutIndexes())));
    liveRows = AddressedRows.count(going);
    if (all.length > 0) {
      // A key that lives on with other values is not erased.
      Keys.forEach(
          latest.scan(Keys.scan(key)),
          key,
          (bytes, address) -> {
            int at = Arrays.binarySearch(all, bytes.hash());
            if (at >= 0
                && !requireNonNull(going.get(RowAccess.fragment(address)))
                    .contains((int) address)) {
              staying.set(at);
            }
          });
    }
    keyHashes =
        IntStream.range(0, all.length)
            .filter(at -> !staying.get(at))
            .mapToLong(at -> all[at])
            .toArray();
  }

  /**
   * Gives each version that can be read, oldest first, with those of its fragments whose files and
   * columns no earlier one had.
   */
  static void forEachFragmentOnce(Snapshot latest, BiConsumer<Snapshot, List<Integer>> visitor) {
    Set<List<Object>> seen = new HashSet<>();
    for (long number : Thinned.wholeVersions(latest)) {
      latest.withVersion(
          number,
          version -> {
            List<String> columns = Fields.names(version.schema().getFields());
            List<Integer> fresh =
                new RowAccess(version)
                    .filesOf(columns).entrySet().stream()
                        .filter(fragment -> seen.add(List.of(columns, fragment.getValue())))
                        .map(Map.Entry::getKey)
                        .sorted()
                        .toList();
            if (!fresh.isEmpty()) {
              visitor.accept(version, fresh);
            }
            return true;
          });
    }
  }

  private Snapshot withPresentNames(Snapshot version) {
    Map<String, String> present = new HashMap<>();
    ComparedColumns.of(version, latest, Fields.names(latest.schema().getFields()))
        .names()
        .forEach((now, then) -> present.put(then, now));
    return version.renamed(name -> present.getOrDefault(name, name));
  }

  /** The filter for these rows, unless they lack one of its columns. */
  private Optional<String> sql(Snapshot rows) {
    return Filters.forEngine(rows, filter);
  }

  private boolean hasKey(Snapshot rows) {
    return !key.isEmpty() && Fields.names(rows.schema().getFields()).containsAll(key);
  }

  private boolean search(
      Snapshot version, List<Integer> fragments, String sql, LongStream.Builder hashes) {
    boolean any = false;
    try (Batches first =
        new RowAccess(version).scanWithDeleted(Keys.scan(List.of()).filter(sql), fragments)) {
      while (!any && first.next()) {
        any = first.batch().getRowCount() > 0;
      }
    }
    if (any && hasKey(version)) {
      Keys.forEach(
          new RowAccess(version).scanWithDeleted(Keys.scan(key).filter(sql), fragments),
          key,
          (bytes, address) -> hashes.add(bytes.hash()));
    }
    return any;
  }

  long liveRows() {
    return liveRows;
  }

  /** The oldest version that has one of the rows, if any has. */
  OptionalLong firstVersion() {
    return firstVersion == Long.MAX_VALUE ? OptionalLong.empty() : OptionalLong.of(firstVersion);
  }

  boolean hasKeyOf(KeyBuffer bytes) {
    return Arrays.binarySearch(keyHashes, bytes.hash()) >= 0;
  }

  /** Looks at the files of another version, or of one file alone. */
  Finding in(Snapshot other) {
    try (Snapshot rows = withPresentNames(other)) {
      List<Integer> fragments = List.copyOf(rows.fragmentIds());
      Optional<String> sql = sql(rows);
      if (fragments.isEmpty()) {
        return Finding.NONE;
      }
      AtomicBoolean any =
          new AtomicBoolean(
              sql.isPresent() && search(rows, fragments, sql.get(), LongStream.builder()));
      if (!any.get() && hasKey(rows) && keyHashes.length > 0) {
        Keys.forEach(
            new RowAccess(rows).scanWithDeleted(Keys.scan(key), fragments),
            key,
            (bytes, address) -> any.compareAndSet(false, hasKeyOf(bytes)));
      }
      return any.get()
          ? Finding.SOME
          : sql.isPresent() || hasKey(rows) ? Finding.NONE : Finding.UNKNOWN;
    }
  }
}
