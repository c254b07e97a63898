package io.lancetier.lake.write;

import io.lancetier.engine.schema.FileFormat;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.ipc.message.ArrowFieldNode;
import org.apache.arrow.vector.ipc.message.ArrowRecordBatch;
import org.apache.arrow.vector.types.pojo.Schema;

/** Collects whole rows for one Arrow batch. */
final class BatchBuilder {
  private final BatchMeter meter = new BatchMeter();
  private final List<ColumnBuilder> columns;
  private final long fixedBits;
  private int rows;

  BatchBuilder(Schema schema, FileFormat format, BufferAllocator allocator) {
    ColumnBuilder.Context context = new ColumnBuilder.Context(allocator, meter, format);
    columns =
        schema.getFields().stream()
            .map(field -> ColumnBuilder.of(field, field.getName(), context))
            .toList();
    fixedBits = columns.stream().mapToLong(ColumnBuilder::fixedBits).sum();
  }

  List<ColumnBuilder> columns() {
    return columns;
  }

  /**
   * Lets {@code filler} append one value to each column. If it throws, nothing of the row stays.
   */
  <R> void append(R row, Consumer<R> filler) {
    meter.startRow(fixedBits);
    try {
      filler.accept(row);
    } catch (RuntimeException e) {
      columns.forEach(column -> column.truncate(rows));
      meter.dropRow();
      throw e;
    }
    rows++;
  }

  int rows() {
    return rows;
  }

  /** The bytes that the rows so far take in Arrow's layout, not the capacity set aside for them. */
  long bytes() {
    return meter.bytes();
  }

  /** Hands the rows over without copying them, and starts again. */
  ArrowRecordBatch drain() {
    List<ArrowFieldNode> nodes = new ArrayList<>();
    List<ArrowBuf> buffers = new ArrayList<>();
    columns.forEach(column -> column.drain(nodes, buffers));
    ArrowRecordBatch batch = new ArrowRecordBatch(rows, nodes, buffers);
    buffers.forEach(ArrowBuf::close);
    rows = 0;
    meter.reset();
    return batch;
  }
}
