package io.lancetier.formats.debezium;

import io.lancetier.formats.change.Change;
import io.lancetier.formats.change.ChangeOptions;
import io.lancetier.formats.change.RawJson;
import io.lancetier.formats.change.RowImages;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;

/**
 * Turns Debezium's events for one table into changes.
 *
 * <p>PostgreSQL's log leaves out a large value that an update did not touch, unless the table's
 * replica identity is full. Debezium then sends a {@linkplain Placeholders marker} or, for
 * {@linkplain Unchanged some types}, a plain null. Both keep the stored value.
 *
 * <p>A change of the key comes as a delete and an insert with one position in the log, which links
 * them, so that the new row can take those values from the old.
 */
public final class DebeziumRows {
  public static final String NEW_KEY = "__debezium.newkey";
  public static final String OLD_KEY = "__debezium.oldkey";

  /**
   * The header of an event whose key Debezium did not know, so that it left a change of key as an
   * update.
   */
  public static final String UNSPLIT = "lance_tier.unsplit";

  private final RowImages images;
  private final ConnectValues decoder;
  private final Placeholders placeholders;
  private final boolean keepsNullArrays;
  private final Consumer<String> warnings;

  private final boolean hasLargeValues;
  private String lastDelete = "";

  public DebeziumRows(
      RowImages images, ChangeOptions options, ConnectValues decoder, Consumer<String> warnings) {
    this.images = images;
    this.decoder = decoder;
    this.placeholders = new Placeholders(options.get(ChangeOptions.PLACEHOLDER));
    this.keepsNullArrays = !options.get(ChangeOptions.NULL_ARRAYS_ERASE);
    this.warnings = warnings;
    List<RowType.RowField> values =
        images.type().getFields().stream()
            .filter(field -> !images.key().contains(field.getName()))
            .toList();
    this.hasLargeValues =
        values.stream()
            .anyMatch(
                field ->
                    field
                        .getType()
                        .isAnyOf(
                            LogicalTypeFamily.CHARACTER_STRING,
                            LogicalTypeFamily.BINARY_STRING,
                            LogicalTypeFamily.CONSTRUCTED));
  }

  /**
   * Reads an event.
   *
   * @param columns the schemas of the event's columns, if it has any
   * @param key the message's key if that is the table's, and otherwise empty
   */
  public List<Change> read(
      DebeziumEvent event, Map<String, ConnectField> columns, Map<String, String> key) {
    if (event.op().equals("t")) {
      return List.of(Change.TRUNCATE);
    }
    RowImages.Values values =
        (json, type, column) -> {
          if (columns.isEmpty() && keepsNullArrays && event.isOfPostgres()) {
            Unchanged.requireKnownKind(json, type, column);
          }
          return decoder.read(json, columns.get(column), type, column);
        };
    String position = event.isOfPostgres() && hasLargeValues ? event.about("lsn") : "";
    Set<String> headers = event.message().headers();
    if (event.op().equals("d")) {
      // Without any header, each delete may be half of a change of key.
      lastDelete = headers.isEmpty() || headers.contains(NEW_KEY) ? position : "";
      Map<String, String> old = key.isEmpty() ? images.require(event.payload(), "before") : key;
      // Debezium makes the message's key of that image too.
      Map<String, String> image = images.members(event.payload().get("before"));
      if (event.isOfPostgres() && !image.isEmpty()) {
        OldKey.require(event, columns, image, images, images.key());
      }
      Map<String, String> known = new HashMap<>(image);
      known
          .keySet()
          .removeIf(
              column ->
                  event.isOfPostgres()
                      && (event.schema() == null || !OldKey.isValue(image, columns, column)));
      images.key().forEach(column -> known.put(column, old.getOrDefault(column, "null")));
      return List.of(images.delete(known, lastDelete.isEmpty() ? null : lastDelete, values));
    }
    Map<String, String> after = images.require(event.payload(), "after");
    Map<String, String> before = images.members(event.payload().get("before"));
    Set<String> unchanged = new HashSet<>();
    after.replaceAll(
        (column, json) -> {
          boolean marked = !event.op().equals("r") && placeholders.isOne(json);
          if (marked && images.key().contains(column) && !RawJson.isNull(before.get(column))) {
            return before.get(column);
          }
          if (marked) {
            unchanged.add(column);
          }
          return json;
        });
    boolean moved =
        event.op().equals("c")
            && !position.isEmpty()
            && (headers.contains(OLD_KEY) || position.equals(lastDelete) || !unchanged.isEmpty());
    if (event.isOfPostgres() && (moved || event.op().equals("u"))) {
      addNulls(event, columns, before, after, unchanged);
    }
    if (key.isEmpty() && event.isOfPostgres() && event.op().equals("u")) {
      OldKey.require(
          event,
          columns,
          before,
          images,
          before.isEmpty()
              ? OldKey.outsideMessageKey(event, images)
              : images.key().stream()
                  .filter(
                      column ->
                          !RawJson.isNull(before.get(column))
                              && !Objects.equals(before.get(column), after.get(column)))
                  .toList());
    }
    return event.op().equals("u")
        ? images.update(
            key.isEmpty() || headers.contains(UNSPLIT) ? before : Map.of(),
            after,
            unchanged,
            values)
        : List.of(images.put(RowKind.INSERT, after, unchanged, moved ? position : null, values));
  }

  private void addNulls(
      DebeziumEvent event,
      Map<String, ConnectField> columns,
      Map<String, String> before,
      Map<String, String> after,
      Set<String> unchanged) {
    for (RowType.RowField field : images.type().getFields()) {
      String column = field.getName();

      // A full old image has the value, which Debezium then copies if it has not changed.
      if (!"null".equals(after.get(column))
          || !RawJson.isNull(before.get(column))
          || !keepsNullArrays
          || images.key().contains(column)
          || !Unchanged.mayBeNull(columns.get(column), field.getType())) {
        continue;
      }
      unchanged.add(column);
      if (before.isEmpty() && event.op().equals("u")) {
        warnings.accept(
            "An update of %s.%s has null for '%s', which Debezium also sends for a large array or geometry that has not changed. The stored value is kept, so setting that column to NULL is not mirrored. To be exact, run ALTER TABLE ... REPLICA IDENTITY FULL on that table."
                .formatted(event.about("schema"), event.about("table"), column));
      }
    }
  }
}
