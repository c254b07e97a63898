package io.lancetier.flink.internal.statement;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.file.RowAccess;
import io.lancetier.engine.file.WrittenFile;
import io.lancetier.flink.internal.Initializer;
import io.lancetier.flink.internal.SinkSpec;
import io.lancetier.flink.internal.write.RowDataFormat;
import io.lancetier.lake.config.SinkTables;
import io.lancetier.lake.ingest.AdmittedRows;
import io.lancetier.lake.ingest.TableWriter;
import io.lancetier.lake.ingest.WriteBudget;
import io.lancetier.lake.read.ReadSplit;
import io.lancetier.lake.write.TableTarget;
import io.lancetier.lake.write.WriteListener;
import io.lancetier.lake.write.WriterOutput;
import java.io.IOException;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.BoundedOneInput;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.utils.ProjectedRowData;
import org.apache.flink.types.RowKind;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;

/**
 * Writes the rows of a statement that commits once, in batch mode, and collects the addresses of
 * those that it replaces. A bad row fails the statement.
 */
public final class StatementWriter extends AbstractStreamOperator<String>
    implements OneInputStreamOperator<RowData, String>, BoundedOneInput {
  private static final long serialVersionUID = 1L;

  /**
   * One writer's files, and the rows to delete as a {@link ReadSplit}. It goes to the committer,
   * and is never stored.
   */
  @SuppressWarnings("ArrayRecordComponent")
  public record Result(
      @JsonProperty("files") List<WrittenFile> files, @JsonProperty("removed") byte[] removed) {
    public static final StoredJson<Result> JSON =
        new StoredJson<>("result of a statement", Result.class, 1);
  }

  private final SinkSpec spec;
  private final boolean newTable;
  private transient @Nullable TableWriter<RowData> writer;
  private transient AdmittedRows<RowData> rows;
  private transient ProjectedRowData columns;
  private transient SortedMap<Integer, RoaringBitmap> offsets;

  /**
   * Unless the table is new, each row has the address of the row that it replaces after {@code
   * spec}'s columns, of which a DELETE has none.
   */
  public StatementWriter(SinkSpec spec, boolean newTable) {
    this.spec = spec;
    this.newTable = newTable;
  }

  @Override
  @Initializer
  public void open() {
    offsets = new TreeMap<>();
    columns = ProjectedRowData.from(IntStream.range(0, spec.rowType().getFieldCount()).toArray());
    rows = AdmittedRows.only(new RowDataFormat(spec.rowType(), spec.key(), false));
    if (spec.rowType().getFieldCount() > 0) {
      TableTarget target =
          newTable
              ? TableTarget.ofNewTable(spec.options(), spec.schema())
              : TableTarget.open(spec.options(), spec.schema(), false);
      writer =
          new TableWriter<>(
              new TableWriter.Place(SinkTables.OWN, 0, names -> target),
              new WriteBudget(spec.options()),
              WriteListener.NONE,
              (row, kind, bad) -> {
                throw bad;
              });
    }
  }

  @Override
  public void processElement(StreamRecord<RowData> element) {
    RowData row = element.getValue();
    if (!newTable) {
      long address = row.getLong(spec.rowType().getFieldCount());
      offsets
          .computeIfAbsent(RowAccess.fragment(address), fragment -> new RoaringBitmap())
          .add((int) address);
    }
    if (writer != null) {
      row.setRowKind(RowKind.INSERT);
      writer.write(rows, columns.replaceRow(row));
    }
  }

  @Override
  public void endInput() throws IOException {
    DataOutputSerializer bytes = new DataOutputSerializer(Long.BYTES);
    new ReadSplit(0, offsets).writeTo(bytes);
    output.collect(
        new StreamRecord<>(
            Result.JSON.write(
                new Result(
                    writer == null ? List.of() : WriterOutput.rowsOf(writer.finish()),
                    bytes.getCopyOfBuffer()))));
  }

  @Override
  public void close() throws Exception {
    try (TableWriter<RowData> open = writer) {
      super.close();
    }
  }
}
