package io.lancetier.lake.ingest;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.lancetier.engine.file.WrittenFile;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.evolve.SchemaEvolution;
import io.lancetier.lake.write.BadRowException;
import io.lancetier.lake.write.BytesColumn;
import io.lancetier.lake.write.ColumnBuilder;
import io.lancetier.lake.write.FixedColumn;
import io.lancetier.lake.write.RowWriter;
import io.lancetier.lake.write.TableTarget;
import io.lancetier.lake.write.WriteListener;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/** Writes bad rows to a dead-letter table. */
public final class DeadLetterWriter implements AutoCloseable {
  public static final Schema SCHEMA =
      new Schema(
          List.of(
              Field.nullable("row", ArrowType.Utf8.INSTANCE),
              Field.nullable("column", ArrowType.Utf8.INSTANCE),
              Field.nullable("reason", ArrowType.Utf8.INSTANCE),
              Field.nullable("time", new ArrowType.Timestamp(TimeUnit.MICROSECOND, "UTC")),
              Field.nullable("table", ArrowType.Utf8.INSTANCE),
              Field.nullable("kind", ArrowType.Utf8.INSTANCE)));

  private final RowWriter writer;

  /**
   * Opens the dead-letter table of the table that {@code options} describe, creating it if it is
   * absent.
   */
  public DeadLetterWriter(TableOptions options) {
    this(
        TableTarget.open(
            options.forDeadLetters(options.deadLetters().orElseThrow().uri()), SCHEMA, true));
  }

  private DeadLetterWriter(TableTarget target) {
    writer = target.newWriter(WriteListener.NONE);
  }

  /** For the dead-letter table that {@code own} describe. */
  public static DeadLetterWriter into(TableOptions own) {
    new SchemaEvolution(own).admit(SCHEMA, List.of());
    return new DeadLetterWriter(TableTarget.open(own, SCHEMA, false));
  }

  /**
   * {@code kind} says which change the row was, and is empty for a record that could not be read.
   */
  public void write(String table, String rowJson, String kind, BadRowException bad) {
    write(table, rowJson, kind, bad, Instant.now());
  }

  /** The same for a row that came at another time, or at an unknown one. */
  public void write(
      String table, String rowJson, String kind, BadRowException bad, @Nullable Instant came) {
    Map<String, String> texts =
        Map.of(
            "row",
            rowJson,
            "column",
            bad.column(),
            "reason",
            bad.reason(),
            "table",
            table,
            "kind",
            kind);
    writer.write(
        texts,
        values -> {
          for (ColumnBuilder column : writer.columns()) {
            if (column instanceof FixedColumn time && came != null) {
              long perMilli =
                  ((ArrowType.Timestamp) time.field().getType()).getUnit() == TimeUnit.MICROSECOND
                      ? 1_000
                      : 1_000_000;
              time.append(came.toEpochMilli() * perMilli);
            } else if (values.getOrDefault(column.field().getName(), "").isEmpty()) {
              column.appendNull(true);
            } else {
              ((BytesColumn) column)
                  .append(requireNonNull(values.get(column.field().getName())).getBytes(UTF_8));
            }
          }
        });
  }

  public List<WrittenFile> finish() {
    return writer.finish();
  }

  @Override
  public void close() {
    writer.close();
  }
}
