package io.lancetier.lake.write;

import java.util.BitSet;
import java.util.List;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.vector.ipc.message.ArrowFieldNode;
import org.apache.arrow.vector.types.pojo.Field;

/** Booleans, one bit each. */
public final class BooleanColumn extends ColumnBuilder {
  private final BitSet falses = new BitSet();

  BooleanColumn(Field field, String path, Context context) {
    super(field, path, context);
  }

  public void append(boolean value) {
    if (!value) {
      falses.set(count);
    }
    count++;
  }

  @Override
  long fixedBits() {
    return 2;
  }

  @Override
  void appendBlank() {
    append(false);
  }

  @Override
  void truncateValues(int newCount) {
    falses.clear(newCount, Math.max(newCount, falses.length()));
  }

  @Override
  void drainValues(List<ArrowFieldNode> nodes, List<ArrowBuf> buffers) {
    buffers.add(onesExcept(falses));
  }
}
