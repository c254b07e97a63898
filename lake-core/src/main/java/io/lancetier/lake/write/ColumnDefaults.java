package io.lancetier.lake.write;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.Allocators;
import io.lancetier.engine.LakeException;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.schema.FileFormat;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorLoader;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowStreamReader;
import org.apache.arrow.vector.ipc.ArrowStreamWriter;
import org.apache.arrow.vector.ipc.message.ArrowRecordBatch;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.arrow.vector.util.TransferPair;
import org.apache.commons.lang3.Validate;

/**
 * The value that a column has in the rows of a schema from before it.
 *
 * <p>It lies in the column's own metadata. So it appears in the same version as the column, follows
 * a widening, and is there for whichever committer finds such rows pending.
 */
public final class ColumnDefaults {
  /** The value in Base64, as an Arrow stream of one row in the type that the column then had. */
  public record Stored(@JsonProperty("arrow") String arrow) {}

  public static final StoredJson<Stored> JSON =
      new StoredJson<>("default of a column", Stored.class, 1);

  private static final String KEY = "lance_tier.default";

  private ColumnDefaults() {}

  public static boolean has(Field column) {
    return column.getMetadata().containsKey(KEY);
  }

  /** A column without nested fields, with the value that {@code filler} appends as its default. */
  public static Field with(Field column, Consumer<ColumnBuilder> filler) {
    Validate.isTrue(column.getChildren().isEmpty(), "A nested column takes no default");
    Schema schema = new Schema(List.of(Field.nullable("value", column.getType())));
    BatchBuilder builder = new BatchBuilder(schema, FileFormat.V2_1, Allocators.SHARED);
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try {
      builder.append(builder.columns().get(0), filler);
    } catch (RuntimeException e) {
      builder.drain().close();
      throw e;
    }
    try (ArrowRecordBatch row = builder.drain();
        VectorSchemaRoot root = VectorSchemaRoot.create(schema, Allocators.SHARED);
        ArrowStreamWriter writer = new ArrowStreamWriter(root, null, bytes)) {
      new VectorLoader(root).load(row);
      writer.writeBatch();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    Map<String, String> metadata = new HashMap<>(column.getMetadata());
    metadata.put(
        KEY, JSON.write(new Stored(Base64.getEncoder().encodeToString(bytes.toByteArray()))));
    return new Field(
        column.getName(),
        new FieldType(column.isNullable(), column.getType(), null, metadata),
        null);
  }

  /** One row with the default of each of these columns that has one. The caller closes it. */
  public static VectorSchemaRoot of(List<Field> columns) {
    return new VectorSchemaRoot(
        columns.stream().filter(ColumnDefaults::has).map(ColumnDefaults::read).toList());
  }

  private static FieldVector read(Field column) {
    byte[] bytes =
        Base64.getDecoder().decode(JSON.find(column.getMetadata(), KEY).orElseThrow().arrow());
    try (ArrowStreamReader reader =
        new ArrowStreamReader(new ByteArrayInputStream(bytes), Allocators.SHARED)) {
      reader.loadNextBatch();
      TransferPair named =
          reader
              .getVectorSchemaRoot()
              .getVector(0)
              .getTransferPair(column.getName(), Allocators.SHARED);
      named.transfer();
      return (FieldVector) named.getTo();
    } catch (IOException e) {
      throw new LakeException(
          "The default of the column '" + column.getName() + "' is damaged.", e);
    }
  }

  /** Appends what a row gets that lacks the column: its value in {@code defaults}, or else null. */
  public static void append(VectorSchemaRoot defaults, ColumnBuilder column) {
    FieldVector value = defaults.getVector(column.field().getName());
    if (value == null) {
      ColumnCopier.appendNull(column);
    } else {
      ColumnCopier.to(column).copyValue(value, 0);
    }
  }
}
