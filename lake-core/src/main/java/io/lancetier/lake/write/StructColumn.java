package io.lancetier.lake.write;

import io.lancetier.engine.schema.FileFormat;
import java.util.List;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.vector.ipc.message.ArrowFieldNode;
import org.apache.arrow.vector.types.pojo.Field;

/** Rows within a row. */
public final class StructColumn extends ColumnBuilder {
  private final List<ColumnBuilder> children;

  StructColumn(Field field, String path, Context context) {
    super(field, path, context);
    children =
        field.getChildren().stream()
            .map(child -> of(child, path + "." + child.getName(), context))
            .toList();
  }

  public List<ColumnBuilder> children() {
    return children;
  }

  /** Appends a struct, for which the caller appends one value to each child next. */
  public void begin() {
    count++;
  }

  @Override
  public void appendNull(boolean allowed) {
    if (context.format() == FileFormat.V2_0 && allowed && field().isNullable()) {
      throw bad("the ROW is null, which the table's file format 2.0 would store as a ROW of zeros");
    }
    super.appendNull(allowed);
  }

  @Override
  long fixedBits() {
    return 1 + children.stream().mapToLong(ColumnBuilder::fixedBits).sum();
  }

  @Override
  void appendBlank() {
    children.forEach(ColumnBuilder::appendFiller);
    count++;
  }

  @Override
  void truncateValues(int newCount) {
    children.forEach(child -> child.truncate(newCount));
  }

  @Override
  void drainValues(List<ArrowFieldNode> nodes, List<ArrowBuf> buffers) {
    children.forEach(child -> child.drain(nodes, buffers));
  }
}
