package io.lancetier.lake.schema;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.engine.Allocators;
import java.util.Arrays;
import java.util.Comparator;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.vector.BaseFixedWidthVector;
import org.apache.arrow.vector.BaseIntVector;
import org.apache.arrow.vector.DecimalVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.FloatingPointVector;
import org.apache.arrow.vector.types.FloatingPointPrecision;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class KeyCodecTest {
  private static final int ROWS = 500;

  static Stream<ArrowType> types() {
    return Stream.concat(
        Stream.of(8, 16, 32, 64)
            .flatMap(
                bits -> Stream.of(new ArrowType.Int(bits, true), new ArrowType.Int(bits, false))),
        Stream.of(
            new ArrowType.FloatingPoint(FloatingPointPrecision.SINGLE),
            new ArrowType.FloatingPoint(FloatingPointPrecision.DOUBLE),
            new ArrowType.Decimal(38, 0, 128)));
  }

  private static BaseFixedWidthVector vectorOf(ArrowType type) {
    BaseFixedWidthVector vector =
        (BaseFixedWidthVector) Field.nullable("key", type).createVector(Allocators.SHARED);
    vector.allocateNew(ROWS);
    vector.setValueCount(ROWS);
    return vector;
  }

  private static byte[] bytesOf(BaseFixedWidthVector vector) {
    byte[] bytes = new byte[ROWS * vector.getTypeWidth()];
    vector.getDataBuffer().getBytes(0, bytes);
    assertThat(vector.getNullCount()).isZero();
    return bytes;
  }

  private static Comparator<Integer> byValue(FieldVector vector) {
    if (vector instanceof FloatingPointVector floats) {
      return Comparator.comparingDouble(floats::getValueAsDouble);
    }
    if (vector instanceof DecimalVector decimals) {
      return Comparator.comparing(decimals::getObject);
    }
    return Comparator.comparing(
        ((BaseIntVector) vector)::getValueAsLong,
        ((ArrowType.Int) vector.getField().getType()).getIsSigned()
            ? Long::compare
            : Long::compareUnsigned);
  }

  @ParameterizedTest
  @MethodSource("types")
  void keysAndWordsSortAsTheValuesAndGiveThemBack(ArrowType type) {
    try (BaseFixedWidthVector values = vectorOf(type);
        BaseFixedWidthVector fromKeys = vectorOf(type);
        BaseFixedWidthVector fromWords = vectorOf(type)) {
      byte[] bits = new byte[ROWS * values.getTypeWidth()];
      new SplittableRandom(1).nextBytes(bits);
      values.getDataBuffer().setBytes(0, bits);
      IntStream.range(0, ROWS).forEach(values::setIndexDefined);
      KeyCodec codec = new KeyCodec(values.getField());
      byte[][] keys = new byte[ROWS][];
      for (int row = 0; row < ROWS; row++) {
        KeyBuffer key = new KeyBuffer();
        codec.encode(values, row, key);
        codec.decode(key, fromKeys, row);
        keys[row] = key.copy();
      }

      assertThat(bytesOf(fromKeys)).isEqualTo(bits);
      assertThat(
              IntStream.range(0, ROWS)
                  .boxed()
                  // Java has one NaN, above all else, where Arrow orders them by their bits.
                  .filter(
                      row ->
                          !(values instanceof FloatingPointVector floats
                              && Double.isNaN(floats.getValueAsDouble(row))))
                  .sorted(Comparator.comparing(row -> keys[row], Arrays::compareUnsigned))
                  .toList())
          .isSortedAccordingTo(byValue(values));
      if (codec.isNumber()) {
        long[] words = codec.toWords(values);
        assertThat(Arrays.stream(words).mapToObj(codec::keyOf)).containsExactly(keys);
        codec.fromWords(words, ROWS, fromWords);
        assertThat(bytesOf(fromWords)).isEqualTo(bits);
      }
    }
  }
}
