package io.lancetier.lake.write;

import io.lancetier.engine.schema.Fields;
import java.util.List;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.vector.ipc.message.ArrowFieldNode;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;

/** Arrays, and maps as arrays of key-value structs. */
public final class ListColumn extends ColumnBuilder {
  private final Offsets offsets;
  private final ColumnBuilder elements;
  private final long elementBits;

  ListColumn(Field field, String path, Context context) {
    super(field, path, context);
    offsets = new Offsets(context.allocator(), field.getType() instanceof ArrowType.LargeList);
    elements =
        of(
            Fields.element(field),
            field.getType() instanceof ArrowType.Map ? path : path + "[]",
            context);
    elementBits = elements.fixedBits();
  }

  public ColumnBuilder elements() {
    return elements;
  }

  /** Appends a list whose {@code size} elements the caller appends next. */
  public void begin(int size) {
    context.meter().add(size * elementBits, path());
    offsets.append((long) elements.count + size);
    count++;
  }

  @Override
  long fixedBits() {
    return 1L + offsets.bits();
  }

  @Override
  void appendBlank() {
    begin(0);
  }

  @Override
  void truncateValues(int newCount) {
    elements.truncate((int) offsets.truncate(newCount));
  }

  @Override
  void drainValues(List<ArrowFieldNode> nodes, List<ArrowBuf> buffers) {
    buffers.add(offsets.take());
    elements.drain(nodes, buffers);
  }
}
