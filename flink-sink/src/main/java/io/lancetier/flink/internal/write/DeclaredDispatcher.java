package io.lancetier.flink.internal.write;

import io.lancetier.flink.internal.SinkSpec;
import io.lancetier.flink.internal.convert.PartialRowException;
import io.lancetier.flink.internal.convert.SpecialRows;
import io.lancetier.lake.config.SinkTables;
import io.lancetier.lake.evolve.SchemaEvolution;
import io.lancetier.lake.ingest.AdmittedRows;
import io.lancetier.lake.ingest.TableWriter;
import io.lancetier.lake.write.BadRowException;
import io.lancetier.lake.write.TableTarget;
import java.util.List;
import java.util.function.Function;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.table.data.RowData;

/** For a sink with a path: all rows have one type, and go to that table. */
public final class DeclaredDispatcher<T> implements Dispatcher<T> {
  private final Function<T, RowData> mapper;
  private final AdmittedRows<RowData> rows;
  private final TableWriter<RowData> writer;

  public DeclaredDispatcher(
      SinkSpec spec, Function<T, RowData> mapper, SubtaskTables tables, WriterInitContext context) {
    TableTarget target =
        context.getRestoredCheckpointId().isPresent()
            ? TableTarget.awaitOpen(spec.options(), spec.schema())
            : TableTarget.open(spec.options(), spec.schema(), true);
    // Without a declared key, nothing routes a key's changes to one writer. Several writers
    // therefore take inserts only, and the committer keeps the last of each key.
    List<String> key =
        spec.key().isEmpty() && context.getTaskInfo().getNumberOfParallelSubtasks() == 1
            ? target
                .table()
                .withLatest(
                    latest ->
                        SchemaEvolution.check(
                            latest, spec.options(), spec.rowType().getFieldNames(), List.of()))
            : spec.key();
    this.mapper = mapper;
    this.rows = AdmittedRows.only(new RowDataFormat(spec.rowType(), key, spec.partial()));
    this.writer = tables.open(SinkTables.OWN, columns -> target);
  }

  @Override
  public void write(T element) {
    RowData row;
    try {
      row = mapper.apply(element);
    } catch (PartialRowException e) {
      writer.reject(rows.format(), e.row(), e.bad());
      return;
    } catch (BadRowException e) {
      writer.reject(rows.format(), null, e);
      return;
    }
    if (SpecialRows.isTruncate(row)) {
      writer.truncate(true);
    } else {
      writer.write(rows, row);
    }
  }
}
