package io.lancetier.lake.evolve;

import static java.util.Objects.requireNonNull;

import io.lancetier.engine.Parallel;
import io.lancetier.engine.file.LanceFile;
import io.lancetier.engine.file.PendingFiles;
import io.lancetier.engine.file.WrittenFile;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.metadata.Renames;
import io.lancetier.lake.schema.SchemaChange;
import io.lancetier.lake.schema.Widening;
import io.lancetier.lake.upsert.LogColumns;
import io.lancetier.lake.write.ColumnCopier;
import io.lancetier.lake.write.ColumnDefaults;
import io.lancetier.lake.write.RowWriter;
import io.lancetier.lake.write.WriteListener;
import io.lancetier.lake.write.WriterOutput;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.roaringbitmap.RoaringBitmap;

/**
 * Brings a table and the files of a commit to the same columns.
 *
 * <p>Each file holds its own schema, so no schema is kept in state. Where a file is wider than the
 * table, the table changes. Where the table is wider, the file is written again. So is one that
 * lacks a column with a {@linkplain ColumnDefaults default}, or has one under a former name.
 */
final class FileEvolution {

  private static final long COPY_BATCH_BYTES = 2L << 20;
  private static final int COPY_BATCH_ROWS = 16_384;

  private final Snapshot base;
  private final Schema columns;
  private final Renames renames;
  private final TableOptions options;

  private final Map<WrittenFile, List<Field>> fields = new ConcurrentHashMap<>();

  FileEvolution(Snapshot base, TableOptions options) {
    this.base = base;
    this.columns = base.schema();
    this.renames = Renames.of(columns);
    this.options = options;
  }

  List<WriterOutput> align(List<WriterOutput> outputs, boolean replaces) {
    List<WrittenFile> rows = WriterOutput.rowsOf(outputs);
    List<WrittenFile> deletes =
        outputs.stream().flatMap(output -> output.deletedKeys().stream()).toList();
    readColumns(outputs);
    if (options.get(Property.SCHEMA_EVOLUTION) != Property.Evolution.NONE) {
      changesFor(rows).forEach(this::apply);
      // A file of deleted keys says nothing of the other columns.
      changesFor(deletes)
          .forEach(
              change ->
                  apply(new SchemaChange(change.result(), List.of(), List.of(), change.widened())));
    }
    // Rows that keep missing columns get a default later, and only if no row came before them.
    return widenAll(outputs, !(replaces && options.keepsMissingColumns()));
  }

  /** Has the files follow the table's wider types, and changes nothing in the table. */
  List<WriterOutput> follow(List<WriterOutput> outputs) {
    readColumns(outputs);
    return widenAll(outputs, false);
  }

  /** With {@code fills}, rows get the defaults of the columns that they lack. */
  private List<WriterOutput> widenAll(List<WriterOutput> outputs, boolean fills) {
    return outputs.stream()
        .map(
            output ->
                new WriterOutput(
                    output.writer(),
                    widen(output.rows(), fills && output.form() != WriterOutput.Form.LOG_KEEPING),
                    widen(output.deletedKeys(), false),
                    output.form(),
                    output.truncates()))
        .toList();
  }

  private void readColumns(List<WriterOutput> outputs) {
    Parallel.map(
        outputs.stream()
            .flatMap(output -> Stream.concat(output.rows().stream(), output.deletedKeys().stream()))
            .toList(),
        base.table().width(),
        file -> {
          List<Field> written = PendingFiles.schemaOf(base, file).getFields();
          fields.put(file, written);
          return written;
        });
  }

  /** Those of the files that still exist, in the table's types. */
  List<WrittenFile> widenThoseLeft(List<WrittenFile> files) {
    for (WrittenFile file : files) {
      LanceFile.find(base.table(), base.table().dataFileUri(file.name()))
          .ifPresent(
              opened -> {
                try (opened) {
                  fields.put(file, opened.schema().getFields());
                }
              });
    }
    return widen(files.stream().filter(fields::containsKey).toList(), false);
  }

  private Stream<SchemaChange> changesFor(List<WrittenFile> files) {
    return files.stream()
        .map(
            file ->
                new Schema(
                    requireNonNull(fields.get(file)).stream()
                        .filter(field -> !LogColumns.isOne(field.getName()))
                        .map(this::renamed)
                        .toList()))
        .distinct()
        .map(written -> SchemaChange.of(columns, written, base.format(), options, claimed -> true));
  }

  private Field renamed(Field written) {
    return renames.current(written, columns);
  }

  /** Makes one step of the change. */
  private void apply(SchemaChange change) {
    if (new SchemaEvolution(options).step(base, change)) {
      throw new EngineException(
          EngineException.Kind.CONFLICT,
          "The columns of " + base.table() + " have changed for a commit.");
    }
  }

  private List<WrittenFile> widen(List<WrittenFile> files, boolean fills) {
    return files.stream().flatMap(file -> widen(file, fills).stream()).toList();
  }

  private List<WrittenFile> widen(WrittenFile file, boolean fills) {
    List<Field> written = requireNonNull(fields.get(file)).stream().map(this::renamed).toList();
    List<Field> wide =
        written.stream()
            .map(
                field ->
                    Fields.named(columns.getFields(), field.getName())
                        .filter(column -> Widening.leadsTo(field, column))
                        .map(column -> Fields.withNullable(column, field.isNullable()))
                        .orElse(field))
            .collect(Collectors.toCollection(ArrayList::new));
    List<Field> lacking =
        columns.getFields().stream()
            .filter(
                column ->
                    fills
                        && ColumnDefaults.has(column)
                        && Fields.named(written, column.getName()).isEmpty())
            .toList();
    // At the end, since rows name their unchanged columns by number.
    wide.addAll(lacking);
    if (wide.equals(fields.get(file))) {
      return List.of(file);
    }
    try (VectorSchemaRoot defaults = ColumnDefaults.of(lacking);
        LanceFile opened = PendingFiles.open(base.table(), file);
        Batches batches =
            opened.read(
                RoaringBitmap.bitmapOfRange(0, file.rows()),
                Batches.rowsWithin(
                    COPY_BATCH_BYTES, (double) Math.max(1, file.rowBytes()), COPY_BATCH_ROWS));
        RowWriter writer =
            new RowWriter(
                base.table(), new Schema(wide), file.format(), options, WriteListener.NONE)) {
      List<ColumnCopier> copiers = writer.columns().stream().map(ColumnCopier::to).toList();
      while (batches.next()) {
        List<FieldVector> vectors = batches.batch().getFieldVectors();
        for (int row = 0; row < batches.batch().getRowCount(); row++) {
          writer.write(
              row,
              same -> {
                for (int column = 0; column < copiers.size(); column++) {
                  if (column < vectors.size()) {
                    copiers.get(column).copyValue(vectors.get(column), same);
                  } else {
                    ColumnDefaults.append(defaults, writer.columns().get(column));
                  }
                }
              });
        }
      }
      return writer.finish();
    }
  }
}
