package io.lancetier.engine.rewrite;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import java.util.zip.CRC32C;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.vector.BaseFixedWidthVector;
import org.apache.arrow.vector.BaseIntVector;
import org.apache.arrow.vector.BitVector;
import org.apache.arrow.vector.ExtensionTypeVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;

/**
 * A digest of one column's values in their order. It does not depend on how they are cut into
 * batches, on dictionary codes, or on what lies under a null.
 */
public final class ColumnDigest {
  private final Numbers nulls = new Numbers();

  /** The lengths of strings and lists, or the values of booleans. */
  private final Numbers lengths = new Numbers();

  private final CRC32C bytes = new CRC32C();
  private final List<ColumnDigest> children = new ArrayList<>();
  private long count;

  /** Takes in the values of one vector from one row up to another. */
  private interface Range {
    void add(int from, int to);
  }

  /** Checksums numbers a buffer at a time, since a call for each would cost several times more. */
  private static final class Numbers {
    private final CRC32C checksum = new CRC32C();
    private final ByteBuffer buffer = ByteBuffer.allocate(8 << 10);

    void add(int number) {
      if (!buffer.hasRemaining()) {
        value();
      }
      buffer.putInt(number);
    }

    long value() {
      checksum.update(buffer.flip());
      buffer.clear();
      return checksum.getValue();
    }
  }

  /** Takes in all values of the next batch. */
  public void add(FieldVector vector, DictionaryProvider dictionaries) {
    rows(vector, dictionaries).add(0, vector.getValueCount());
  }

  /** Equal for columns with equal values. */
  public List<Long> value() {
    return Stream.concat(
            Stream.of(count, nulls.value(), lengths.value(), bytes.getValue()),
            children.stream().flatMap(child -> child.value().stream()))
        .toList();
  }

  private Range rows(FieldVector vector, DictionaryProvider dictionaries) {
    if (vector instanceof ExtensionTypeVector<?> extension) {
      return rows((FieldVector) extension.getUnderlyingVector(), dictionaries);
    }
    Range values = values(vector, dictionaries);
    boolean hasNulls = vector.getNullCount() > 0;
    return (from, to) -> {
      int run = from;
      for (int row = from; hasNulls && row < to; row++) {
        if (vector.isNull(row)) {
          if (run < row) {
            values.add(run, row);
          }
          nulls.add((int) (count + row - from));
          run = row + 1;
        }
      }
      if (run < to) {
        values.add(run, to);
      }
      count += to - from;
    };
  }

  /** For rows that are not null. */
  private Range values(FieldVector vector, DictionaryProvider dictionaries) {
    Field field = vector.getField();
    if (field.getDictionary() != null) {
      Range words =
          child(0)
              .rows(dictionaries.lookup(field.getDictionary().getId()).getVector(), dictionaries);
      return (from, to) ->
          IntStream.range(from, to)
              .map(row -> (int) ((BaseIntVector) vector).getValueAsLong(row))
              .forEach(code -> words.add(code, code + 1));
    }
    List<FieldVector> vectors = vector.getChildrenFromFields();
    List<Range> parts =
        IntStream.range(0, vectors.size())
            .mapToObj(i -> child(i).rows(vectors.get(i), dictionaries))
            .toList();
    return switch (field.getType().getTypeID()) {
      case Null -> (from, to) -> {};
      case Bool ->
          (from, to) ->
              IntStream.range(from, to).map(((BitVector) vector)::get).forEach(lengths::add);
      case Struct -> (from, to) -> parts.forEach(part -> part.add(from, to));
      case FixedSizeList -> {
        int size = ((ArrowType.FixedSizeList) field.getType()).getListSize();
        yield (from, to) -> parts.get(0).add(from * size, to * size);
      }
      case List, Map -> byOffsets(vector, Integer.BYTES, parts.get(0));
      case LargeList -> byOffsets(vector, Long.BYTES, parts.get(0));
      case Utf8, Binary -> byOffsets(vector, Integer.BYTES, data(vector, 1));
      case LargeUtf8, LargeBinary -> byOffsets(vector, Long.BYTES, data(vector, 1));
      default -> data(vector, ((BaseFixedWidthVector) vector).getTypeWidth());
    };
  }

  private Range data(FieldVector vector, int width) {
    return (from, to) ->
        bytes.update(
            vector
                .getDataBuffer()
                .nioBuffer((long) from * width, Math.multiplyExact(to - from, width)));
  }

  private Range byOffsets(FieldVector vector, int width, Range contents) {
    ArrowBuf buffer = vector.getOffsetBuffer();
    IntUnaryOperator offsets =
        width == Long.BYTES
            ? row -> Math.toIntExact(buffer.getLong((long) row * width))
            : row -> buffer.getInt((long) row * width);
    return (from, to) -> {
      int first = offsets.applyAsInt(from);
      int end = first;
      for (int row = from; row < to; row++) {
        int start = end;
        end = offsets.applyAsInt(row + 1);
        lengths.add(end - start);
      }
      if (first < end) {
        contents.add(first, end);
      }
    };
  }

  private ColumnDigest child(int index) {
    if (index == children.size()) {
      children.add(new ColumnDigest());
    }
    return children.get(index);
  }
}
