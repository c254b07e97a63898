package io.lancetier.flink.internal.write;

import io.lancetier.engine.Parallel;
import io.lancetier.flink.TargetTable;
import io.lancetier.flink.internal.convert.RowJson;
import io.lancetier.flink.internal.convert.SpecialRows;
import io.lancetier.lake.commit.DynamicResult;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.ingest.BadRows;
import io.lancetier.lake.ingest.WriteBudget;
import io.lancetier.lake.write.BadRowException;
import io.lancetier.lake.write.ColumnDefaults;
import io.lancetier.lake.write.TableTarget;
import io.lancetier.lake.write.WriterOutput;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.flink.table.data.RowData;
import org.apache.flink.types.RowKind;
import org.jspecify.annotations.Nullable;

/**
 * One writer's files for one of many tables. Between barriers an idle table holds no buffer, file
 * or thread.
 *
 * <p>A row that the open file has no place for ends that file. Rows of older schemas go into the
 * newer file, so schemas that alternate do not make a file each.
 */
final class TableWriter implements WriteBudget.Member, AutoCloseable {
  /** The open file, with a writer into it for each schema. */
  private record OpenFile(
      Schema schema,
      List<String> key,
      RowDataWriter writer,
      Map<TableSchemas.Admitted, RowDataWriter> views) {}

  private final TableSchemas schemas;
  private final TableOptions options;
  private final int index;
  private final WriterMetrics metrics;
  private final BadRows badRows;
  private final Executor finishers;
  private final List<CompletableFuture<DynamicResult>> results = new ArrayList<>();
  private volatile @Nullable OpenFile open;
  private @Nullable TargetTable lastTable;
  private @Nullable RowDataWriter lastView;

  TableWriter(
      TableSchemas schemas,
      TableOptions options,
      int index,
      WriterMetrics metrics,
      BadRows badRows,
      Executor finishers) {
    this.schemas = schemas;
    this.options = options;
    this.index = index;
    this.metrics = metrics;
    this.badRows = badRows;
    this.finishers = finishers;
    metrics.watchBuffer(
        () -> Optional.ofNullable(open).map(file -> file.writer.bufferedBytes()).orElse(0L));
  }

  /** Whether the last row was of this very table, which most are. */
  @SuppressWarnings("ReferenceEquality") // Equal tables that are not the same take the longer way.
  boolean wasLast(TargetTable table) {
    return table == lastTable;
  }

  void write(TargetTable table, RowData row) {
    if (SpecialRows.isTruncate(row)) {
      truncate(table);
    } else if (row instanceof SpecialRows.Unreadable unreadable) {
      reject(table, null, unreadable.cause());
    } else {
      RowDataWriter writer = null;
      try {
        if (row.getRowKind() != RowKind.INSERT && table.primaryKey().isEmpty()) {
          throw new BadRowException(
              "",
              "the table has no primary key, so it takes inserts only, and this is "
                  + (row.getRowKind() == RowKind.DELETE ? "a delete" : "an update"));
        }
        writer = wasLast(table) && lastView != null ? lastView : writerFor(table, row);
        writer.write(row);
      } catch (BadRowException e) {
        reject(table, row, e);
        if (writer != null) {
          writer.leaveOut(row);
        }
      }
    }
  }

  private void reject(TargetTable table, @Nullable RowData row, BadRowException bad) {
    metrics.badRow();
    badRows.reject(
        options,
        options.location().uri(),
        () -> RowJson.of(row, table.rowType()),
        RowJson.kind(row),
        bad);
  }

  private RowDataWriter writerFor(TargetTable table, RowData row) {
    TableSchemas.Admitted schema = schemas.of(table, row);
    RowDataWriter view = viewFor(schema);
    lastTable = table;
    // Any row can show the length of a vector that has none yet.
    lastView = schema.unsized().isEmpty() ? view : null;
    return view;
  }

  private RowDataWriter viewFor(TableSchemas.Admitted schema) {
    OpenFile file = open;
    RowDataWriter view = file == null ? null : file.views.get(schema);
    if (view != null) {
      return view;
    }
    if (schema.refusal() != null) {
      throw new BadRowException("", schema.refusal());
    }
    Set<String> columns = new HashSet<>(schema.columns());
    // Rows without a key cannot mark what they lack, so their file's columns must tell it.
    if (file != null && !schema.adoptsKey()) {
      // So it is for a column with a default, which the committer gives to the rows that lack it.
      boolean marks = !schema.spec().key().isEmpty() && options.keepsMissingColumns();
      file.schema.getFields().stream()
          .filter(column -> marks || !ColumnDefaults.has(column))
          .forEach(column -> columns.add(column.getName()));
    }
    TableTarget target = schemas.targetFor(columns);
    List<String> key = schema.spec().key();
    if (file == null || !file.schema.equals(target.match().fileSchema()) || !file.key.equals(key)) {
      Parallel.await(endFile());
      file =
          new OpenFile(
              target.match().fileSchema(),
              key,
              RowDataWriter.open(schema.spec(), target, metrics),
              new IdentityHashMap<>());
      open = file;
    }
    view = file.writer.as(schema.spec());
    file.views.put(schema, view);
    return view;
  }

  private void truncate(TargetTable table) {
    close();
    results.clear();
    if (schemas.tableExists(table)) {
      results.add(
          CompletableFuture.completedFuture(
              new DynamicResult(schemas.id(), null, WriterOutput.none(index).afterTruncate())));
    }
  }

  @Override
  public long openBytes() {
    OpenFile file = open;
    return file == null ? 0 : file.writer.openBytes();
  }

  @Override
  public CompletableFuture<?> endFile() {
    OpenFile file = open;
    if (file == null) {
      return CompletableFuture.completedFuture(null);
    }
    open = null;
    lastView = null;
    CompletableFuture<DynamicResult> result =
        CompletableFuture.supplyAsync(
            () -> {
              try (RowDataWriter writer = file.writer) {
                return new DynamicResult(schemas.id(), file.key, writer.finish(index));
              }
            },
            finishers);
    results.add(result);
    return result;
  }

  /** Waits for the files that have been ended since the last call. */
  List<DynamicResult> takeResults() {
    List<DynamicResult> done =
        results.stream()
            .map(Parallel::await)
            .filter(result -> result.output().changesRows())
            .toList();
    results.clear();
    schemas.expire();
    return done;
  }

  /** Drops the open file. */
  @Override
  public void close() {
    OpenFile file = open;
    open = null;
    lastView = null;
    if (file != null) {
      file.writer.close();
    }
  }
}
