package io.lancetier.lake.write;

import io.lancetier.engine.schema.Fields;
import java.util.List;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.vector.ipc.message.ArrowFieldNode;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;

/** Arrays of one fixed length. */
public final class VectorColumn extends ColumnBuilder {
  private final ColumnBuilder elements;
  private final int size;

  VectorColumn(Field field, String path, Context context) {
    super(field, path, context);
    elements = of(Fields.element(field), path + "[]", context);
    size = ((ArrowType.FixedSizeList) field.getType()).getListSize();
    if (elements instanceof FixedColumn floats
        && floats.field().getType() instanceof ArrowType.FloatingPoint) {
      floats.blankAsNaN();
    }
  }

  public ColumnBuilder elements() {
    return elements;
  }

  /** Appends a vector whose {@code length} elements the caller appends next. */
  public void begin(int length) {
    if (length != size) {
      throw bad("the vector has " + length + " elements, but the column takes " + size);
    }
    count++;
  }

  @Override
  long fixedBits() {
    return 1 + size * elements.fixedBits();
  }

  /** A null vector takes up its elements' slots too, or every later vector would shift. */
  @Override
  void appendBlank() {
    for (int i = 0; i < size; i++) {
      elements.appendBlank();
    }
    count++;
  }

  @Override
  void truncateValues(int newCount) {
    elements.truncate(newCount * size);
  }

  @Override
  void drainValues(List<ArrowFieldNode> nodes, List<ArrowBuf> buffers) {
    elements.drain(nodes, buffers);
  }
}
