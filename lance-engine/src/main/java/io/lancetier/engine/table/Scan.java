package io.lancetier.engine.table;

import static java.util.stream.Collectors.joining;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.filter.FilterSql;
import io.lancetier.engine.schema.Aliases;
import io.lancetier.engine.schema.ColumnKind;
import io.lancetier.engine.schema.Fields;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.vector.UInt8Vector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.commons.lang3.Strings;
import org.jspecify.annotations.Nullable;
import org.lance.ipc.FullTextQuery;
import org.lance.ipc.Query;
import org.lance.ipc.ScanOptions;
import org.lance.schema.LanceField;

/**
 * What to read from a version. By default: every row and column, using indexes where they apply.
 */
public final class Scan {
  /**
   * The column that {@link #withAddresses} adds: the fragment id in the high half, the row's offset
   * in the low.
   */
  public static final String ADDRESS = "_rowaddr";

  /** The column that {@link #withIds} adds: the address, unless the table has stable row ids. */
  public static final String ID = "_rowid";

  /** The column that a search for the nearest rows adds. */
  public static final String DISTANCE = "_distance";

  /** The column that a search of a text adds. */
  public static final String SCORE = "_score";

  /**
   * How a search finds the nearest rows.
   *
   * @param probes the fewest partitions of an index to look at
   * @param refineFactor how many times the wanted rows are ranked by exact distance, or 0 for none
   * @param breadth that of a search in an HNSW index, or 0 for the engine's
   */
  public record Ranking(Metric metric, int probes, int refineFactor, int breadth) {}

  private static final int READ_AHEAD_BATCHES = 4;

  private final ScanOptions.Builder options =
      new ScanOptions.Builder().batchReadahead(READ_AHEAD_BATCHES).prefilter(true);
  private Query.@Nullable Builder nearest;
  private boolean useIndexes = true;
  private boolean useScalarIndexes = true;
  private String filter = "";
  private String searched = "";
  private boolean needsAliases;
  private @Nullable List<String> named;
  private boolean wantsBlobs = true;
  private boolean showsIds;

  /**
   * Reads these columns, which must be names from the schema: the engine takes any other text as
   * SQL. A blob comes as its bytes only if it is named here, and otherwise as its place.
   */
  public Scan columns(List<String> names) {
    named = names;
    needsAliases |= names.stream().anyMatch(Aliases::isUnreadable);
    project(names);
    return this;
  }

  private ScanOptions.Builder project(List<String> names) {
    return options.columns(
        names.stream().map(path -> Aliases.inPath(path, Aliases::forScan)).toList());
  }

  /** Keeps the rows that match. Text from a user goes through {@link FilterSql} first. */
  public Scan filter(String sql) {
    needsAliases |= Aliases.isUnreadable(sql);
    filter = sql;
    options.filter(Aliases.inFilter(sql));
    return this;
  }

  public boolean hasFilter() {
    return !filter.isEmpty();
  }

  /** Applies the filter to what a search has found, and so after any limit. */
  public Scan filteredAfterSearch() {
    options.prefilter(false);
    return this;
  }

  public Scan limit(long rows) {
    options.limit(rows);
    return this;
  }

  /** Leaves out the first rows of the result. */
  public Scan offset(long rows) {
    options.offset(rows);
    return this;
  }

  public Scan batchRows(int rows) {
    options.batchSize(rows);
    return this;
  }

  public Scan fragments(Collection<Integer> ids) {
    options.fragmentIds(List.copyOf(ids));
    return this;
  }

  public Scan withAddresses() {
    options.withRowAddress(true);
    return this;
  }

  /** Adds {@link #ID}. A search of a text has only that: with addresses, it aborts the JVM. */
  public Scan withIds() {
    options.withRowId(true);
    showsIds = true;
    return this;
  }

  /** Fetches the rows with these ids, in no order. There must be at least one. */
  public Scan rows(List<Long> ids) {
    return withIds()
        .filter(ids.stream().map(Object::toString).collect(joining(", ", ID + " IN (", ")")));
  }

  public Scan withoutIndexes() {
    useIndexes = false;
    return this;
  }

  /** The {@code count} rows nearest to {@code vector}. */
  public Scan nearest(String column, float[] vector, int count, Ranking ranking) {
    needsAliases |= Aliases.isUnreadable(column);
    searched = column;
    nearest =
        new Query.Builder()
            .setColumn(Aliases.inPath(column, Aliases::forScan))
            .setKey(vector)
            .setK(count)
            .setDistanceType(ranking.metric.toEngine())
            .setMinimumNprobes(ranking.probes);
    if (ranking.refineFactor > 0) {
      nearest.setRefineFactor(ranking.refineFactor);
    }
    if (ranking.breadth > 0) {
      // The engine refuses a breadth below the number of rows that it is to fetch.
      long fetched = (long) count * Math.max(1, ranking.refineFactor);
      nearest.setEf((int) Math.min(Integer.MAX_VALUE, Math.max(ranking.breadth, fetched)));
    }
    return this;
  }

  /** The rows whose text matches, best first. */
  public Scan matching(String column, String text) {
    options.fullTextQuery(FullTextQuery.match(text, indexed(column)));
    return this;
  }

  /** The rows that have these words in this order, best first. The index needs positions. */
  public Scan matchingPhrase(String column, String text) {
    options.fullTextQuery(FullTextQuery.phrase(text, indexed(column)));
    return this;
  }

  /** The engine looks a nested column's index up by its own spelling of the path. */
  private String indexed(String column) {
    searched = column;
    needsAliases |= Aliases.isUnreadable(column);
    String path = Aliases.inPath(column, Aliases::forScan);
    return path.contains(".")
        ? Aliases.inPath(
            path,
            name -> name.matches("[\\p{IsAlphabetic}\\p{N}_]+") ? name : FilterSql.quote(name))
        : path;
  }

  /** Uses no scalar index if the filter may name one of these columns. */
  void avoidIndexesOf(Supplier<List<String>> columns) {
    if (!filter.isEmpty()
        && columns.get().stream().anyMatch(name -> Strings.CI.contains(filter, name))) {
      useScalarIndexes = false;
    }
  }

  boolean mayUseIndex() {
    return useIndexes && !(filter.isEmpty() && searched.isEmpty());
  }

  /** Does without {@code index}. Text is searched by its index's settings, so that is refused. */
  void avoid(TableIndex index, LanceTable table) {
    if (index.kind() != IndexKind.VECTOR && index.kind() != IndexKind.INVERTED) {
      useScalarIndexes = false;
    } else if (index.column().equals(searched)) {
      if (nearest == null) {
        throw new LakeException(
            "The index '%s' of %s may point at rows that a compaction has moved. Run 'maintain' on the table, which builds it again."
                .formatted(index.name(), table));
      }
      useIndexes = false;
    }
  }

  /** Has the blobs among its columns come as their places. */
  public Scan withoutBlobContents() {
    wantsBlobs = false;
    return this;
  }

  /**
   * Runs the scan on {@code snapshot}, and fetches the blobs that it names. The engine is not asked
   * for their places: with a filter, it aborts the JVM on those of the second form.
   */
  Batches withBlobs(Snapshot snapshot, Supplier<Batches> run) {
    if (named == null && !hasFilter()) {
      return run.get();
    }
    Stream<Field> all =
        snapshot.hasDictionaries()
            ? snapshot.read(() -> snapshot.dataset().getSchema()).getFields().stream()
            : snapshot.fields().stream().map(LanceField::asArrowField);
    List<Field> blobs = all.filter(ColumnKind::isBlob).toList();
    boolean aborts =
        hasFilter()
            && blobs.stream()
                .anyMatch(
                    blob ->
                        ColumnKind.isSecondBlob(blob)
                            && (named == null || named.contains(blob.getName())));
    if (blobs.isEmpty()
        || (!aborts && (named == null || !wantsBlobs || snapshot.hasDictionaries()))) {
      return run.get();
    }
    if (snapshot.hasDictionaries()) {
      throw new LakeException(
          "The table "
              + snapshot.table()
              + " has dictionary columns, so its blobs cannot be read with a filter. Read other"
              + " columns, or all rows.");
    }
    List<String> wanted = named != null ? named : Fields.names(snapshot.schema().getFields());
    List<String> others =
        wanted.stream().filter(name -> Fields.named(blobs, name).isEmpty()).toList();
    if (others.size() == wanted.size()) {
      return run.get();
    }
    project(others).withRowId(true);
    Batches described = run.get();
    List<Field> columns = new ArrayList<>(described.batch().getSchema().getFields());
    columns.removeIf(field -> !showsIds && field.getName().equals(ID));
    for (int i = 0; i < wanted.size(); i++) {
      int position = i;
      Fields.named(blobs, wanted.get(i)).ifPresent(blob -> columns.add(position, blob));
    }
    return named != null && wantsBlobs
        ? BlobContents.addTo(
            described, columns, snapshot, new BlobContents.Rows(Scan::idsOf, false), () -> {})
        : new Batches(snapshot.table(), new BlobPlaces(snapshot, described, columns), () -> {});
  }

  static List<Long> idsOf(VectorSchemaRoot batch) {
    return IntStream.range(0, batch.getRowCount())
        .mapToObj(((UInt8Vector) batch.getVector(ID))::get)
        .toList();
  }

  boolean needsAliases() {
    return needsAliases;
  }

  ScanOptions options() {
    if (nearest != null) {
      options.nearest(nearest.setUseIndex(useIndexes).build());
    }
    return options.useScalarIndex(useIndexes && useScalarIndexes).collectStats(true).build();
  }
}
