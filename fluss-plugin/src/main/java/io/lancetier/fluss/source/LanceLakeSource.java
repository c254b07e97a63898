package io.lancetier.fluss.source;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.fluss.table.FlussTable;
import io.lancetier.fluss.table.LakeOptions;
import io.lancetier.fluss.table.MergeEngine;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.read.SplitReader;
import java.io.IOException;
import java.io.ObjectOutputStream;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.fluss.lake.serializer.SimpleVersionedSerializer;
import org.apache.fluss.lake.source.LakeSource;
import org.apache.fluss.lake.source.Planner;
import org.apache.fluss.lake.source.RecordReader;
import org.apache.fluss.lake.source.SortedRecordReader;
import org.apache.fluss.predicate.Predicate;
import org.apache.fluss.record.ChangeType;
import org.apache.fluss.record.GenericRecord;
import org.apache.fluss.record.LogRecord;
import org.apache.fluss.row.InternalRow;
import org.apache.fluss.types.RowType;
import org.apache.fluss.utils.CloseableIterator;
import org.jspecify.annotations.Nullable;

/**
 * Reads the tiered rows of one table for Fluss's Flink source, which adds those of the log.
 *
 * <p>Fluss gives all reads of a table in one query the same instance, and does not tell them apart.
 * So what one read asks for must not change the rows of another.
 */
public final class LanceLakeSource implements LakeSource<BucketSplit> {
  private static final long serialVersionUID = 1L;

  private final LakeOptions lake;
  private final String database;
  private final String table;
  private int @Nullable [] projection;

  /** The planner has asked for different columns, on behalf of different reads. */
  private transient boolean contested;

  /** It touches no store until it plans or reads. */
  public LanceLakeSource(LakeOptions lake, String database, String table) {
    this.lake = lake;
    this.database = database;
    this.table = table;
  }

  @Override
  public void withProject(int[][] paths) {
    if (Stream.of(paths).anyMatch(path -> path.length != 1)) {
      throw new UnsupportedOperationException("Only whole columns can be projected");
    }
    int[] columns = Stream.of(paths).mapToInt(path -> path[0]).toArray();
    contested |= projection != null && !Arrays.equals(projection, columns);
    projection = columns;
  }

  /**
   * Where it can, the planner joins the reads into one with a new instance, so only here is it
   * known that this one goes into the job.
   */
  private void writeObject(ObjectOutputStream out) throws IOException {
    if (contested) {
      throw new LakeException(
          "The query reads different columns of %s.%s in two places, and Fluss would give both the same ones. Set each further read apart by a hint of its own, such as /*+ OPTIONS('scan.startup.mode' = 'full') */."
              .formatted(database, table));
    }
    out.defaultWriteObject();
  }

  /** Rows are read as they are asked for, so a limit has nothing to save. */
  @Override
  public void withLimit(int limit) {}

  /**
   * No filter is applied: another read may not have it, and Fluss has rounded its literals to the
   * columns' types. Flink evaluates them all, whatever the answer here.
   *
   * <p>The answer only decides which reads the planner takes for the same. Those of a table without
   * partitions should be, so that it joins them. Otherwise Fluss filters the partitions of the log,
   * and reports that only if the lake accepts too.
   */
  @Override
  public FilterPushDownResult withFilters(List<Predicate> predicates) {
    boolean unpartitioned =
        StackWalker.getInstance()
            .walk(
                calls ->
                    calls.anyMatch(call -> call.getMethodName().equals("pushdownLakeFilters")));
    return unpartitioned
        ? FilterPushDownResult.of(List.of(), predicates)
        : FilterPushDownResult.of(predicates, List.of());
  }

  private TableOptions options() {
    return lake.of(database, table, Map.of(), false);
  }

  /** The latest description, which has every column that a query can name. */
  private FlussTable described(LanceTable lance) {
    return lance
        .withLatest(FlussTable::stored)
        .orElseThrow(
            () ->
                new LakeException(
                    "The Lance table %s does not describe %s.%s yet, since Fluss's own plugin has tiered it so far. Wait for the next round, or set any property with ALTER TABLE."
                        .formatted(lance, database, table)));
  }

  @Override
  public Planner<BucketSplit> createPlanner(PlannerContext context) {
    return () -> {
      LanceTable lance = new LanceTable(options());
      FlussTable described = described(lance);
      try (Snapshot version = SplitReader.open(lance, context.snapshotId())) {
        return BucketPlanner.plan(version, described);
      }
    };
  }

  /** The split is null for a bucket that has no rows here, of which Fluss wants only the order. */
  @Override
  public RecordReader createRecordReader(ReaderContext<BucketSplit> context) {
    TableOptions options = options();
    LanceTable lance = new LanceTable(options);
    FlussTable described = described(lance);
    RowType type =
        projection == null ? described.columns() : described.columns().project(projection);
    List<String> key = described.key();
    BucketSplit split = context.lakeSplit();
    Supplier<SplitRows> rows =
        () ->
            new SplitRows(
                split == null ? null : new SplitReader(lance, split.rows(), type.getFieldNames()),
                type);
    // Fluss adds the key to the projection wherever it merges.
    if (key.isEmpty() || !type.getFieldNames().containsAll(key)) {
      return () -> records(rows.get(), key.isEmpty() ? ChangeType.APPEND_ONLY : ChangeType.INSERT);
    }
    return new SortedRecordReader() {
      /** Fluss asks only when it has to merge the bucket with rows of the log. */
      @Override
      public Comparator<InternalRow> order() {
        lance.withLatest(
            latest -> {
              MergeEngine.refuseMerge(latest);
              return true;
            });
        return new KeyOrder(type.project(key), key);
      }

      @Override
      public CloseableIterator<LogRecord> read() {
        return records(new SortedRows(rows.get(), type, key, options), ChangeType.INSERT);
      }
    };
  }

  private static CloseableIterator<LogRecord> records(
      CloseableIterator<InternalRow> rows, ChangeType kind) {
    return new CloseableIterator<>() {
      @Override
      public boolean hasNext() {
        return rows.hasNext();
      }

      @Override
      public LogRecord next() {
        return new GenericRecord(-1, -1, kind, rows.next());
      }

      @Override
      public void close() {
        rows.close();
      }
    };
  }

  @Override
  public SimpleVersionedSerializer<BucketSplit> getSplitSerializer() {
    return new BucketSplit.Serializer();
  }
}
