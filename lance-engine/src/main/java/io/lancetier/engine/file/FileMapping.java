package io.lancetier.engine.file;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.schema.ColumnKind;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.schema.FileFormat;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.lance.FragmentMetadata;
import org.lance.fragment.DataFile;
import org.lance.schema.LanceField;

/**
 * Maps the columns of a written file onto the field ids of one version, by name.
 *
 * <p>Ids are looked up at commit time and never stored. The engine hands the id of a dropped column
 * to the next one added, so an id noted at write time could come to mean another column.
 */
public final class FileMapping {
  private final LanceTable table;
  private final Function<WrittenFile, Schema> columnsOf;
  private final Schema schema;
  private final List<LanceField> fields;
  private final FileFormat format;

  public FileMapping(Snapshot snapshot) {
    this(snapshot, snapshot.table(), file -> PendingFiles.schemaOf(snapshot, file));
  }

  /** For files of {@code table}, which is to get the fields of {@code snapshot}. */
  public FileMapping(Snapshot snapshot, LanceTable table) {
    this(
        snapshot,
        table,
        file -> {
          try (LanceFile opened = PendingFiles.open(table, file)) {
            return opened.schema();
          }
        });
  }

  private FileMapping(
      Snapshot snapshot, LanceTable table, Function<WrittenFile, Schema> columnsOf) {
    this.columnsOf = columnsOf;
    this.table = table;
    this.schema = snapshot.schema();
    this.fields = snapshot.fields();
    this.format = snapshot.format();
  }

  /**
   * The fragment for {@code file}, after checking that it exists, is whole and still fits: a commit
   * checks none of that.
   */
  public FragmentMetadata fragment(WrittenFile file) {
    return fragment(file, Set.of(), List.of());
  }

  /** The same without the file's columns {@code leftOut}, and with the columns of further files. */
  public FragmentMetadata fragment(
      WrittenFile file, Set<String> leftOut, List<WrittenFile> beside) {
    return new FragmentMetadata(
        0,
        Stream.concat(Stream.of(map(file, leftOut, true)), beside.stream().map(this::ofSomeColumns))
            .toList(),
        file.rows(),
        null,
        null);
  }

  public DataFile ofSomeColumns(WrittenFile file) {
    return map(file, Set.of(), false);
  }

  /** A fragment of the file's columns but for {@code leftOut}, which is for reading only. */
  public FragmentMetadata partly(WrittenFile file, Set<String> leftOut) {
    return new FragmentMetadata(0, List.of(map(file, leftOut, false)), file.rows(), null, null);
  }

  private DataFile map(WrittenFile file, Set<String> leftOut, boolean whole) {
    Schema written = columnsOf.apply(file);
    List<String> problems = new ArrayList<>();
    if (file.format() != format) {
      problems.add("its file format is now " + format.label() + ", not " + file.format().label());
    }
    for (Field column : schema.getFields()) {
      // A scan aborts the JVM when a fragment lacks a NOT NULL column.
      if (whole
          && !column.isNullable()
          && Fields.named(written.getFields(), column.getName()).isEmpty()) {
        problems.add("it has gained the NOT NULL column '" + column.getName() + "'");
      }
    }
    List<Integer> ids = new ArrayList<>();
    for (Field field : InlineBlobs.inFileOrder(written.getFields())) {
      Optional<Field> column = Fields.named(schema.getFields(), field.getName());
      if (leftOut.contains(field.getName())) {
        ids.addAll(Collections.nCopies(fileColumns(field), -1));
      } else if (column.isEmpty()) {
        problems.add("column '" + field.getName() + "' is gone");
      } else if (!holds(ColumnKind.inMemory(column.get()), field)) {
        problems.add(
            "column '%s' is now %s%s, and was written as %s"
                .formatted(
                    field.getName(),
                    Fields.describe(column.get()),
                    column.get().isNullable() ? "" : " NOT NULL",
                    Fields.describe(field)));
      } else {
        ids.addAll(
            columnIds(List.of(fields.get(schema.getFields().indexOf(column.get()))), format));
      }
    }
    if (!problems.isEmpty()) {
      throw new LakeException(
          "The table %s changed after rows were written for it: %s. Undo that change and restart the job, or start it without its state."
              .formatted(table, String.join("; ", problems)));
    }
    int[] columns =
        IntStream.range(0, ids.size())
            .filter(i -> ids.get(i) >= 0)
            .boxed()
            .sorted(Comparator.comparing(ids::get))
            .mapToInt(i -> i)
            .toArray();
    return dataFile(table, file, Arrays.stream(columns).map(ids::get).toArray(), columns);
  }

  /** How many columns a field takes in a file, as {@link #columnIds} counts them. */
  private int fileColumns(Field field) {
    return field.getChildren().isEmpty() || field.getType() instanceof ArrowType.FixedSizeList
        ? 1
        : (format == FileFormat.V2_0 ? 1 : 0)
            + field.getChildren().stream().mapToInt(this::fileColumns).sum();
  }

  public static DataFile dataFile(LanceTable table, WrittenFile file, int[] ids, int[] columns) {
    // Readers trust a recorded size to find the file's footer, so only an exact one is recorded.
    Long size = table.location().isLocal() ? Long.valueOf(file.bytes()) : null;
    return new DataFile(file.name(), ids, columns, 2, file.format().minor(), size, null);
  }

  private static boolean holds(Field column, Field written) {
    List<Field> children = column.getChildren();
    return column.getType().equals(written.getType())
        && ColumnKind.isJson(column) == ColumnKind.isJson(written)
        && ColumnKind.isBlob(column) == ColumnKind.isBlob(written)
        && (column.isNullable() || !written.isNullable())
        && children.size() == written.getChildren().size()
        && (!(column.getType() instanceof ArrowType.Struct)
            || Fields.names(children).equals(Fields.names(written.getChildren())))
        && IntStream.range(0, children.size())
            .allMatch(i -> holds(children.get(i), written.getChildren().get(i)));
  }

  /**
   * Format 2.0 has a file column for every field, later formats for the leaves. A vector or a blob
   * is one leaf.
   */
  public static List<Integer> columnIds(List<LanceField> fields, FileFormat format) {
    List<Integer> ids = new ArrayList<>();
    for (LanceField field : fields) {
      List<LanceField> children =
          ColumnKind.isBlob(field.asArrowField()) ? List.of() : field.getChildren();
      if (format == FileFormat.V2_0 || children.isEmpty()) {
        ids.add(field.getId());
      }
      ids.addAll(columnIds(children, format));
    }
    return ids;
  }

  /**
   * The columns of a file that cannot be read as the table's. The engine's own blobs take an
   * unknown number of columns, so beside one of those none can.
   */
  public Set<String> misfitsIn(Schema written) {
    boolean unknown =
        written.getFields().stream()
            .anyMatch(field -> ColumnKind.isBlob(field) && !field.getChildren().isEmpty());
    return written.getFields().stream()
        .filter(
            field ->
                unknown
                    || ColumnKind.isBlob(field)
                    || Fields.named(schema.getFields(), field.getName())
                        .filter(column -> holds(ColumnKind.inMemory(column), field))
                        .isEmpty())
        .map(Field::getName)
        .collect(Collectors.toSet());
  }
}
