package io.lancetier.lake.write;

import io.lancetier.engine.schema.Fields;
import java.util.List;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.util.MemoryUtil;
import org.apache.arrow.vector.BitVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.VariableWidthFieldVector;
import org.apache.arrow.vector.complex.BaseListVector;
import org.apache.arrow.vector.complex.LargeListVector;
import org.apache.arrow.vector.complex.StructVector;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;

/** Copies values that were read from a file or a table into a column of a new file. */
@FunctionalInterface
public interface ColumnCopier {
  /** Appends a value that is not null. */
  void copyValue(FieldVector source, int row);

  /**
   * Whether the column can take the values of {@code source} as they are. Names of list elements
   * and nullability do not matter.
   */
  static boolean fits(Field source, Field target) {
    List<Field> children = target.getChildren();
    return source.getType().equals(target.getType())
        && source.getChildren().size() == children.size()
        && (!(target.getType() instanceof ArrowType.Struct)
            || Fields.names(children).equals(Fields.names(source.getChildren())))
        && IntStream.range(0, children.size())
            .allMatch(i -> fits(source.getChildren().get(i), children.get(i)));
  }

  /**
   * A copier that takes nulls too, for sources that {@link #fits} allows or that the column has
   * been widened from.
   */
  static ColumnCopier to(ColumnBuilder target) {
    ColumnCopier values = valuesTo(target);
    return (source, row) -> {
      if (source.isNull(row)) {
        appendNull(target);
      } else {
        values.copyValue(source, row);
      }
    };
  }

  /** Format 2.0 has no null ROW, and gets one of nulls. */
  static void appendNull(ColumnBuilder target) {
    if (target.field().isNullable()) {
      target.appendFiller();
    } else {
      target.appendNull(false);
    }
  }

  private static ColumnCopier valuesTo(ColumnBuilder target) {
    if (target instanceof BooleanColumn flags) {
      return (source, row) -> flags.append(((BitVector) source).get(row) == 1);
    }
    if (target instanceof BytesColumn bytes) {
      return (source, row) -> {
        byte[] value = ((VariableWidthFieldVector) source).get(row);
        // A scan gives JSON as text.
        if (source instanceof VarCharVector) {
          bytes.append(value);
        } else {
          bytes.appendStored(value, 0, value.length);
        }
      };
    }
    if (target instanceof FixedColumn fixed) {
      return (source, row) -> {
        if (source.getField().getType().equals(fixed.field().getType())) {
          copy(source, row, 1, fixed);
        } else {
          WiderValues.append(source, row, fixed);
        }
      };
    }
    if (target instanceof StructColumn struct) {
      List<ColumnCopier> children = struct.children().stream().map(ColumnCopier::to).toList();
      return (source, row) -> {
        struct.begin();
        for (int i = 0; i < children.size(); i++) {
          ColumnBuilder child = struct.children().get(i);
          FieldVector values = ((StructVector) source).getChild(child.field().getName());
          if (values == null) {
            appendNull(child);
          } else {
            children.get(i).copyValue(values, row);
          }
        }
      };
    }
    IntConsumer begin =
        target instanceof VectorColumn vector ? vector::begin : ((ListColumn) target)::begin;
    ColumnBuilder elements =
        target instanceof VectorColumn vector
            ? vector.elements()
            : ((ListColumn) target).elements();
    ColumnCopier element = to(elements);
    return (source, row) -> {
      int from =
          source instanceof LargeListVector large
              ? (int) large.getElementStartIndex(row)
              : ((BaseListVector) source).getElementStartIndex(row);
      int to =
          source instanceof LargeListVector large
              ? (int) large.getElementEndIndex(row)
              : ((BaseListVector) source).getElementEndIndex(row);
      FieldVector values = source.getChildrenFromFields().get(0);
      begin.accept(to - from);
      if (elements instanceof FixedColumn fixed
          && values.getField().getType().equals(fixed.field().getType())
          && noneNull(values, from, to)) {
        copy(values, from, to - from, fixed);
      } else {
        for (int i = from; i < to; i++) {
          element.copyValue(values, i);
        }
      }
    };
  }

  private static boolean noneNull(FieldVector values, int from, int to) {
    ArrowBuf validity = values.getValidityBuffer();
    for (int i = from; i < to; i++) {
      if (i % Long.SIZE == 0 && i + Long.SIZE <= to && validity.getLong(i / Byte.SIZE) == -1) {
        i += Long.SIZE - 1;
      } else if (values.isNull(i)) {
        return false;
      }
    }
    return true;
  }

  private static void copy(FieldVector source, int row, int count, FixedColumn target) {
    MemoryUtil.copyMemory(
        source.getDataBufferAddress() + (long) row * target.width(),
        target.claim(count),
        (long) count * target.width());
  }
}
