package io.lancetier.engine.change;

import io.lancetier.engine.table.Snapshot;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;
import org.lance.operation.UpdateConfig;
import org.lance.operation.UpdateMap;
import org.lance.schema.LanceField;

/** Lance's unenforced primary key: marks on the fields of a table, which must be NOT NULL. */
public final class KeyMarks {
  private static final String FIELD_MARK = "lance-schema:unenforced-primary-key";
  private static final String FIELD_POSITION = FIELD_MARK + ":position";

  /** Where a key is kept that cannot be marked. */
  public static final String METADATA_KEY = "lance_tier.primary_key";

  private KeyMarks() {}

  public static List<String> of(Snapshot table) {
    if (table.hasDictionaries()) {
      return List.of();
    }
    Map<Integer, String> paths = table.columnPaths();
    return flatten(table.fields())
        .filter(LanceField::isUnenforcedPrimaryKey)
        .sorted(
            Comparator.comparingInt(
                field -> field.getUnenforcedPrimaryKeyPosition().orElse(Integer.MAX_VALUE)))
        .map(field -> paths.getOrDefault(field.getId(), field.getName()))
        .toList();
  }

  private static Stream<LanceField> flatten(List<LanceField> fields) {
    return fields.stream()
        .flatMap(field -> Stream.concat(Stream.of(field), flatten(field.getChildren())));
  }

  /** Marks the key or, if it has a nullable column, stores {@code record} instead. */
  public static void set(Snapshot table, List<String> key, String record) {
    Map<Integer, UpdateMap> marks = new HashMap<>();
    for (LanceField field : table.fields()) {
      int position = key.indexOf(field.getName()) + 1;
      if (position > 0 && !field.isNullable()) {
        marks.put(
            field.getId(),
            UpdateMap.builder()
                .updates(Map.of(FIELD_MARK, "true", FIELD_POSITION, Integer.toString(position)))
                .build());
      }
    }
    boolean inSchema = marks.size() == key.size();
    // Both forms touch the metadata key, one by removing it, so that racing writers conflict.
    Map<String, String> metadata = Collections.singletonMap(METADATA_KEY, inSchema ? null : record);
    UpdateConfig update =
        UpdateConfig.builder()
            .fieldMetadataUpdates(inSchema ? marks : Map.of())
            .tableMetadataUpdates(UpdateMap.builder().updates(metadata).build())
            .build();
    table.table().commit("set primary key", table.version(), update, Map.of());
  }

  /** The schema of a new table with this key, whose columns must be NOT NULL. */
  static Schema mark(Schema schema, List<String> key) {
    return new Schema(
        schema.getFields().stream()
            .map(
                field ->
                    !key.contains(field.getName())
                        ? field
                        : new Field(
                            field.getName(),
                            new FieldType(
                                false,
                                field.getType(),
                                null,
                                Map.of(
                                    FIELD_MARK,
                                    "true",
                                    FIELD_POSITION,
                                    Integer.toString(key.indexOf(field.getName()) + 1))),
                            field.getChildren()))
            .toList());
  }
}
