package io.lancetier.engine.change;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import io.lancetier.engine.file.FileMapping;
import io.lancetier.engine.file.WrittenFile;
import io.lancetier.engine.filter.FilterSql;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.schema.FileFormat;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.store.Store;
import io.lancetier.engine.table.Snapshot;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntPredicate;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.commons.lang3.Strings;
import org.lance.FragmentMetadata;
import org.lance.fragment.DataFile;
import org.lance.operation.Merge;
import org.lance.operation.Project;
import org.lance.schema.ColumnAlteration;
import org.lance.schema.LanceField;

/** Changes a table's columns, one commit at a time. The snapshot is spent afterwards. */
public final class ColumnChanges {
  private static final String REPLACING = " (widened by Lance Tier)";

  private ColumnChanges() {}

  /** Adds nullable columns that read as null in every existing row. */
  public static void add(Snapshot latest, List<Field> columns) {
    commit(
        latest,
        "add columns",
        () -> latest.dataset().addColumns(latest.table().compression().mark(columns)));
  }

  /**
   * Adds a column without nested fields, together with its values.
   *
   * @param files for each fragment a file of that column alone, deleted rows included
   */
  public static void addFilled(Snapshot latest, Field column, Map<Integer, WrittenFile> files) {
    int id = nextId(latest);
    Schema schema = latest.schema();
    List<Field> fields = new ArrayList<>();
    for (LanceField field : latest.fields()) {
      fields.add(withIds(schema.findField(field.getName()), field, ids(field).iterator()));
    }
    fields.add(withId(column, id, List.of()));
    merge(latest, "fill column", fields, any -> true, files, new int[] {id});
  }

  /** Lets top-level columns hold nulls. No file changes. */
  public static void makeNullable(Snapshot latest, Collection<String> columns) {
    List<ColumnAlteration> changes =
        columns.stream()
            .map(name -> new ColumnAlteration.Builder(FilterSql.quote(name)).nullable(true).build())
            .toList();
    commit(latest, "alter columns", () -> latest.dataset().alterColumns(changes));
  }

  /**
   * Puts another column in the place of the one of its name. It has new field ids, so the old one's
   * indexes go.
   *
   * <p>The SDK's own cast does nothing, and it refuses a schema in which a name has changed its
   * type. So one version has the new column under another name, and {@link #finishReplacing} gives
   * it its own.
   *
   * @param files for each fragment a file of that column alone, deleted rows included
   */
  public static void replace(Snapshot latest, Field column, Map<Integer, WrittenFile> files) {
    int firstId = nextId(latest);
    Schema schema = latest.schema();
    List<Field> fields = new ArrayList<>();
    Set<Integer> keptIds = new HashSet<>();
    List<Integer> ofFile = new ArrayList<>();
    for (LanceField field : latest.fields()) {
      if (field.getName().equals(column.getName())) {
        fields.add(
            numbered(
                Fields.withName(column, column.getName() + REPLACING),
                new AtomicInteger(firstId),
                latest.format(),
                ofFile));
      } else {
        fields.add(withIds(schema.findField(field.getName()), field, ids(field).iterator()));
        ids(field).forEach(keptIds::add);
      }
    }
    int[] written = ofFile.stream().mapToInt(id -> id).toArray();
    merge(latest, "widen column", fields, keptIds::contains, files, written);
  }

  /**
   * Gives new ids to a field and those below it, and adds to {@code ofFile} those that a file has
   * columns for.
   */
  private static Field numbered(
      Field field, AtomicInteger next, FileFormat format, List<Integer> ofFile) {
    int id = next.getAndIncrement();
    boolean leaf =
        field.getChildren().isEmpty() || field.getType() instanceof ArrowType.FixedSizeList;
    if (leaf || format == FileFormat.V2_0) {
      ofFile.add(id);
    }
    List<Field> children = new ArrayList<>();
    for (Field child : field.getChildren()) {
      children.add(leaf ? child : numbered(child, next, format, ofFile));
    }
    return withId(field, id, children);
  }

  /** A file can still hold the id of a column that was dropped. */
  private static int nextId(Snapshot latest) {
    return 1
        + IntStream.concat(
                latest.fields().stream().flatMapToInt(ColumnChanges::ids),
                latest.fragmentMetadata().values().stream()
                    .flatMap(fragment -> fragment.getFiles().stream())
                    .flatMapToInt(file -> Arrays.stream(file.getFields())))
            .max()
            .orElseThrow();
  }

  /**
   * Gives each fragment its file of the {@code written} ids, and keeps its files with a {@code
   * kept} one.
   */
  private static void merge(
      Snapshot latest,
      String step,
      List<Field> fields,
      IntPredicate kept,
      Map<Integer, WrittenFile> files,
      int[] written) {
    List<FragmentMetadata> fragments = new ArrayList<>();
    for (FragmentMetadata fragment : latest.fragmentMetadata().values()) {
      WrittenFile file = requireNonNull(files.get(fragment.getId()));
      DataFile data =
          FileMapping.dataFile(
              latest.table(), file, written, IntStream.range(0, written.length).toArray());
      fragments.add(
          new FragmentMetadata(
              fragment.getId(),
              Stream.concat(
                      fragment.getFiles().stream()
                          .filter(old -> Arrays.stream(old.getFields()).anyMatch(kept)),
                      Stream.of(data))
                  .toList(),
              fragment.getPhysicalRows(),
              fragment.getDeletionFile(),
              fragment.getRowIdMeta()));
    }
    try {
      latest
          .table()
          .commit(
              step,
              latest.version(),
              Merge.builder()
                  .fragments(fragments)
                  .schema(new Schema(fields, latest.schema().getCustomMetadata()))
                  .build(),
              Map.of());
    } catch (EngineException e) {
      // The engine compares the fragments with the newest version's before it looks for conflicts.
      if (String.valueOf(e.getMessage()).contains("Merge operation")
          && latest.latestVersion() > latest.version()) {
        throw new EngineException(
            EngineException.Kind.CONFLICT,
            "The rows of " + latest.table() + " have changed meanwhile.");
      }
      throw e;
    }
  }

  /**
   * Renames a column that {@link #replace} has left, also after a crash.
   *
   * @throws EngineException as a conflict if there was one, since the table must then be read again
   */
  public static void finishReplacing(Snapshot latest) {
    Schema schema = latest.schema();
    if (schema.getFields().stream().noneMatch(field -> field.getName().endsWith(REPLACING))) {
      return;
    }
    relabel(latest, field -> Fields.withName(field, ownName(field)), schema.getCustomMetadata());
    throw new EngineException(
        EngineException.Kind.CONFLICT, "A column of " + latest.table() + " has been widened.");
  }

  /**
   * Gives columns other names and metadata, and the schema its metadata, in one version. Their
   * indexes stay.
   */
  public static void relabel(
      Snapshot latest, UnaryOperator<Field> change, Map<String, String> metadata) {
    Schema schema = latest.schema();
    List<Field> fields =
        latest.fields().stream()
            .map(
                stored ->
                    withIds(
                        change.apply(schema.findField(stored.getName())),
                        stored,
                        ids(stored).iterator()))
            .toList();
    latest
        .table()
        .commit(
            "rename column",
            latest.version(),
            Project.builder().schema(new Schema(fields, metadata)).build(),
            Map.of());
  }

  /** The column's name, also in the middle of {@link #replace}. */
  public static String ownName(Field column) {
    return Strings.CS.removeEnd(column.getName(), REPLACING);
  }

  /** Removes a top-level column, and its indexes with it. No file changes. */
  public static void drop(Snapshot latest, String column) {
    commit(
        latest,
        "drop column",
        () -> latest.dataset().dropColumns(List.of(FilterSql.quote(column))));
  }

  public static void rename(Snapshot latest, String column, String name) {
    renameAll(latest, List.of(Map.entry(column, name)));
  }

  /** Gives several columns other names in one version. */
  public static void renameAll(Snapshot latest, List<Map.Entry<String, String>> names) {
    List<ColumnAlteration> changes =
        names.stream()
            .map(
                name ->
                    new ColumnAlteration.Builder(FilterSql.quote(name.getKey()))
                        .rename(name.getValue())
                        .build())
            .toList();
    commit(latest, "rename column", () -> latest.dataset().alterColumns(changes));
  }

  /** Keeps these columns alone, in this order and with this metadata. No file changes. */
  public static void keep(Snapshot latest, List<Field> columns) {
    Map<String, LanceField> stored =
        latest.fields().stream().collect(toMap(LanceField::getName, field -> field));
    List<Field> fields = new ArrayList<>();
    for (Field column : columns) {
      LanceField shape = requireNonNull(stored.get(column.getName()));
      fields.add(withIds(column, shape, ids(shape).iterator()));
    }
    latest
        .table()
        .commit(
            "keep columns",
            latest.version(),
            Project.builder()
                .schema(new Schema(fields, latest.schema().getCustomMetadata()))
                .build(),
            Map.of());
  }

  /** Removes an index, whoever has made it. */
  public static void dropIndex(Snapshot latest, String name) {
    commit(latest, "drop index", () -> latest.dataset().dropIndex(name));
  }

  private static IntStream ids(LanceField field) {
    return IntStream.concat(
        IntStream.of(field.getId()), field.getChildren().stream().flatMapToInt(ColumnChanges::ids));
  }

  /**
   * Without ids in the metadata, the engine would number the fields anew. A vector's element has
   * none.
   */
  private static Field withIds(Field field, LanceField shape, Iterator<Integer> ids) {
    int id = ids.next();
    List<Field> children = new ArrayList<>(field.getChildren());
    for (int i = 0; i < shape.getChildren().size(); i++) {
      children.set(i, withIds(children.get(i), shape.getChildren().get(i), ids));
    }
    return withId(field, id, children);
  }

  private static Field withId(Field field, int id, List<Field> children) {
    Map<String, String> metadata = new HashMap<>(field.getMetadata());
    metadata.put("lance:field_id", Integer.toString(id));
    return new Field(
        field.getName(),
        new FieldType(field.isNullable(), field.getType(), null, metadata),
        children);
  }

  private static void commit(Snapshot latest, String step, Store.Call call) {
    boolean suspended = AutoCleanup.suspend(latest.table());
    try {
      latest.commit(step, false, call);
    } finally {
      if (suspended) {
        AutoCleanup.resume(latest.table());
      }
    }
  }
}
