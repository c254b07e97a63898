package io.lancetier.lake.upsert;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.engine.Allocators;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.commit.CommitListener;
import io.lancetier.lake.commit.SinkCommits;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.schema.KeyBuffer;
import io.lancetier.lake.schema.KeyCodec;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.testing.TestSink;
import io.lancetier.lake.write.BytesColumn;
import io.lancetier.lake.write.TableTarget;
import io.lancetier.lake.write.WriteListener;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.vector.BitVector;
import org.apache.arrow.vector.BitVectorHelper;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VariableWidthFieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.DateUnit;
import org.apache.arrow.vector.types.FloatingPointPrecision;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Different keys never replace each other, and equal ones always do. */
class KeyEncodingTest {
  /** Texts made of the bytes that an encoding might use for lengths and null marks. */
  private static final List<String> PIECES =
      List.of(
          "", "a", "\0", "\1", "\0\0\0\2\1", "\0\0\0\7\1", "\0\0\0\1", "\0\0\0\0", "\1\0\0\0\1");

  private static final List<ArrowType> TYPES =
      List.of(
          ArrowType.Utf8.INSTANCE,
          ArrowType.LargeUtf8.INSTANCE,
          ArrowType.Binary.INSTANCE,
          ArrowType.LargeBinary.INSTANCE,
          new ArrowType.FixedSizeBinary(3),
          ArrowType.Bool.INSTANCE,
          new ArrowType.Int(8, true),
          new ArrowType.Int(16, false),
          new ArrowType.Int(32, true),
          new ArrowType.Int(64, true),
          new ArrowType.FloatingPoint(FloatingPointPrecision.SINGLE),
          new ArrowType.FloatingPoint(FloatingPointPrecision.DOUBLE),
          new ArrowType.Decimal(20, 2, 128),
          new ArrowType.Date(DateUnit.DAY),
          new ArrowType.Time(TimeUnit.MILLISECOND, 32),
          new ArrowType.Timestamp(TimeUnit.MICROSECOND, null),
          new ArrowType.Duration(TimeUnit.MICROSECOND));

  @TempDir Path dir;

  @Test
  void keysOfAnyTypesAreEqualOnlyIfTheirValuesAre() {
    Random random = new Random(1);
    for (int round = 0; round < 300; round++) {
      // Every other round has only types of varying length, where the danger lies.
      int types = round % 2 == 0 ? 4 : TYPES.size();
      List<Field> fields =
          IntStream.range(0, 2 + random.nextInt(2))
              .mapToObj(i -> Field.nullable("k" + i, TYPES.get(random.nextInt(types))))
              .toList();
      Map<ByteBuffer, List<String>> valuesByKey = new HashMap<>();
      Set<List<String>> distinct = new HashSet<>();
      try (VectorSchemaRoot root = VectorSchemaRoot.create(new Schema(fields), Allocators.SHARED)) {
        root.allocateNew();
        for (int row = 0; row < 1500; row++) {
          KeyBuffer key = new KeyBuffer();
          List<String> values = new ArrayList<>();
          for (int i = 0; i < fields.size(); i++) {
            values.add(put(root.getVector(i), row, random));
            new KeyCodec(fields.get(i)).encode(root.getVector(i), row, key, i + 1 < fields.size());
          }
          distinct.add(values);
          assertThat(valuesByKey.computeIfAbsent(ByteBuffer.wrap(key.copy()), unseen -> values))
              .isEqualTo(values);
        }
      }
      assertThat(valuesByKey).hasSameSizeAs(distinct);
    }
  }

  /** Sets a value, and returns a text that only it has. */
  private static String put(FieldVector vector, int row, Random random) {
    if (random.nextInt(20) == 0) {
      return "null";
    }
    if (vector instanceof BitVector bits) {
      bits.setSafe(row, random.nextInt(2));
      return "" + bits.get(row);
    }
    byte[] bytes = (PIECES.get(random.nextInt(9)) + PIECES.get(random.nextInt(9))).getBytes(UTF_8);
    if (vector instanceof VariableWidthFieldVector varying) {
      varying.setSafe(row, bytes);
    } else {
      bytes = Arrays.copyOf(bytes, Fields.width(vector.getField().getType()));
      vector.getDataBuffer().setBytes((long) row * bytes.length, bytes);
      BitVectorHelper.setBit(vector.getValidityBuffer(), row);
    }
    return Arrays.toString(bytes);
  }

  @Test
  void allKeysOfTwoTextsSurviveTheWriterAndAFailover() {
    Schema schema =
        new Schema(
            Stream.of("a", "b")
                .map(name -> Field.notNullable(name, ArrowType.Utf8.INSTANCE))
                .toList());
    List<String> texts =
        PIECES.stream().flatMap(one -> PIECES.stream().map(one::concat)).distinct().toList();
    List<String> key = List.of("a", "b");
    TableOptions options = Tables.options(dir);
    SinkCommits.Setup setup =
        TestSink.setup(options, schema, key, CommitListener.NONE, InstantSource.system());
    TestSink sink = TestSink.start(setup, null);
    for (int round = 0; round < 2; round++) {
      try (UpsertWriter writer =
          new UpsertWriter(TableTarget.open(options, schema, false), key, WriteListener.NONE)) {
        for (String a : texts) {
          for (String b : texts) {
            writer.upsert(
                a,
                same -> {
                  ((BytesColumn) writer.columns().get(0)).append(a);
                  ((BytesColumn) writer.columns().get(1)).append(b);
                });
          }
        }
        sink = TestSink.restore(setup, sink.collect(writer.finish(0)).snapshot());
      }
      assertThat(Set.copyOf(Tables.rows(options))).hasSize(texts.size() * texts.size());
      assertThat(Tables.with(options, Snapshot::countRows)).isEqualTo(texts.size() * texts.size());
    }
  }
}
