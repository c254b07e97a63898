package io.lancetier.formats.change;

import com.fasterxml.jackson.databind.node.TextNode;
import io.lancetier.formats.value.BadRecords;
import io.lancetier.formats.value.JsonValues;
import io.lancetier.lake.write.BadRowException;
import java.math.BigInteger;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.types.RowKind;

/**
 * The formats whose events name no types: Canal's, Maxwell's, GoldenGate's and an upsert topic's.
 */
public final class ChangeFormats {
  private static final int DATE_LENGTH = "2000-01-01".length();

  private final RowImages images;
  private final ChangeOptions options;
  private final RowImages.Values plain;
  private final SourceTable source;

  public ChangeFormats(RowImages images, ChangeOptions options, SourceTable source) {
    this.images = images;
    this.options = options;
    this.plain = new JsonValues(options.get(BadRecords.FAIL_ON_MISSING_FIELD))::value;
    this.source = source;
  }

  public List<Change> read(Message message) {
    if (options.format().equals(ChangeOptions.UPSERTS)) {
      return List.of(upsert(message));
    }
    if (message.text().isBlank()) {
      return List.of();
    }
    Map<String, String> event = RawJson.members(message.text());
    return switch (options.format()) {
      case "canal-json" -> canal(event);
      case "maxwell-json" -> maxwell(event);
      default -> goldenGate(event);
    };
  }

  /**
   * An event has many rows. Each one's entry in {@code old} holds only the columns that changed.
   */
  private List<Change> canal(Map<String, String> event) {
    String kind = RawJson.text(event.get("type"));
    boolean ddl =
        RawJson.text(event.get("isDdl")).equals("true")
            || kind.equals("CREATE")
            || kind.equals("QUERY");
    if ((ddl && !kind.equals("TRUNCATE")) || !isWanted(event)) {
      return List.of();
    }
    if (kind.equals("TRUNCATE")) {
      return List.of(Change.TRUNCATE);
    }
    List<String> old = RawJson.elements(event.get("old"));
    List<String> rows =
        RawJson.isNull(event.get("data")) && kind.equals("DELETE")
            ? old
            : RawJson.elements(event.get("data"));
    if (!List.of("INSERT", "UPDATE", "DELETE").contains(kind) || rows.isEmpty()) {
      throw new BadRowException(
          "",
          "the record is no Canal change: it needs 'data', and a 'type' of INSERT, UPDATE or"
              + " DELETE");
    }
    Map<String, String> sqlTypes = images.members(event.get("sqlType"));
    // Canal sends each byte of a binary value as one character. Flink writes Base64, and no types.
    RowImages.Values values =
        (json, type, column) ->
            type.is(LogicalTypeFamily.BINARY_STRING)
                    && sqlTypes.containsKey(column)
                    && !RawJson.isNull(json)
                ? latin1(RawJson.text(json), column)
                : plain.read(json, type, column);
    List<Change> changes = new ArrayList<>();
    for (int i = 0; i < rows.size(); i++) {
      Map<String, String> row = images.members(rows.get(i));
      try {
        switch (kind) {
          case "INSERT" -> changes.add(images.insert(row, values));
          case "DELETE" -> changes.add(images.delete(row, null, values));
          default ->
              changes.addAll(
                  images.update(
                      images.members(i < old.size() ? old.get(i) : null),
                      row,
                      leftOut(row, Map.of()),
                      values));
        }
      } catch (BadRowException e) {
        changes.add(
            Change.bad(
                rows.size() == 1
                    ? e
                    : new BadRowException(
                        e.column(),
                        e.reason() + ", in row " + (i + 1) + " of the " + kind,
                        rows.get(i))));
      }
    }
    return changes;
  }

  private boolean isWanted(Map<String, String> event) {
    return source.takes(RawJson.text(event.get("database")), RawJson.text(event.get("table")));
  }

  /**
   * The columns that an update does not mention, as under MySQL's minimal row image. They have not
   * changed.
   *
   * @param changed has the old values of those that have
   */
  private Set<String> leftOut(Map<String, String> after, Map<String, String> changed) {
    return images.type().getFieldNames().stream()
        .filter(column -> !after.containsKey(column) && !changed.containsKey(column))
        .collect(Collectors.toSet());
  }

  private static byte[] latin1(String text, String column) {
    if (!StandardCharsets.ISO_8859_1.newEncoder().canEncode(text)) {
      throw new BadRowException(
          column, "Canal sent text and not bytes; declare the column as STRING");
    }
    return text.getBytes(StandardCharsets.ISO_8859_1);
  }

  /**
   * {@code old} holds only the columns that changed. Maxwell can be set to leave nulls out of
   * {@code data}.
   */
  private List<Change> maxwell(Map<String, String> event) {
    String kind = RawJson.text(event.get("type"));
    if (kind.matches("(bootstrap-)?insert|update|delete") && !isWanted(event)) {
      return List.of();
    }
    return switch (kind) {
      case "insert", "bootstrap-insert" ->
          List.of(images.insert(images.require(event, "data"), plain));
      case "update" -> {
        Map<String, String> old = images.members(event.get("old"));
        Map<String, String> data = images.require(event, "data");
        yield images.update(old, data, leftOut(data, old), plain);
      }
      case "delete" -> List.of(images.delete(images.require(event, "data"), null, plain));
      default -> {
        if (!kind.matches("(bootstrap|table|database)-.*")) {
          throw new BadRowException(
              "", "the record is no Maxwell change: its 'type' is not insert, update or delete");
        }
        yield List.of();
      }
    };
  }

  /**
   * By default an update holds only the key and the columns that changed, and it may have no old
   * image.
   */
  private List<Change> goldenGate(Map<String, String> event) {
    RowImages.Values values =
        (json, type, column) ->
            type.is(LogicalTypeFamily.TIMESTAMP) && json.startsWith(":", DATE_LENGTH + 1)
                ? plain.read(json.replaceFirst(":", "T"), type, column)
                : plain.read(json, type, column);
    String table = RawJson.text(event.get("table"));
    int dot = table.lastIndexOf('.');
    if (!source.takes(table.substring(0, Math.max(0, dot)), table.substring(dot + 1))) {
      return List.of();
    }
    return switch (RawJson.text(event.get("op_type"))) {
      case "I" -> List.of(images.insert(images.require(event, "after"), values));
      case "D" -> List.of(images.delete(images.require(event, "before"), null, values));
      case "T" -> List.of(Change.TRUNCATE);
      case "U" -> {
        Map<String, String> before = images.members(event.get("before"));
        Map<String, String> after = images.require(event, "after");
        images.key().stream()
            .filter(before::containsKey)
            .forEach(column -> after.putIfAbsent(column, before.get(column)));
        yield images.update(before, after, leftOut(after, Map.of()), values);
      }
      default ->
          throw new BadRowException(
              "", "the record is no GoldenGate change: its 'op_type' is not I, U, D or T");
    };
  }

  /** A message without a value deletes its key. */
  private Change upsert(Message message) {
    Map<String, String> key = new HashMap<>();
    if (options.get(ChangeOptions.RAW_KEY)) {
      key.put(images.key().get(0), rawKey(message));
    } else {
      RawJson.members(message.key() == null ? null : message.keyText())
          .forEach((name, json) -> key.put(options.get(ChangeOptions.KEY_PREFIX) + name, json));
    }
    if (message.text().isEmpty()) {
      return images.delete(images.named(key), null, plain);
    }
    if (!message.text().stripLeading().startsWith("{")) {
      throw new BadRowException("", "the record is not a JSON object");
    }
    Map<String, String> row = images.members(message.text());
    images.key().stream()
        .filter(column -> RawJson.isNull(row.get(column)))
        .forEach(column -> row.put(column, images.named(key).getOrDefault(column, "null")));
    return images.put(RowKind.UPDATE_AFTER, row, Set.of(), null, plain);
  }

  /** As JSON. Numbers are big-endian, as in Flink's raw format. */
  private String rawKey(Message message) {
    byte[] bytes = message.key();
    if (bytes == null) {
      return "null";
    }
    LogicalType type = images.type().getTypeAt(images.position(images.key().get(0)));
    int width =
        type.is(LogicalTypeRoot.BIGINT)
            ? Long.BYTES
            : type.is(LogicalTypeRoot.INTEGER) ? Integer.BYTES : 0;
    if (width > 0 && bytes.length != width) {
      throw new BadRowException(
          images.key().get(0),
          "the raw key has "
              + bytes.length
              + " bytes, and "
              + type.asSummaryString()
              + " takes "
              + width);
    }
    return width > 0
        ? new BigInteger(bytes).toString()
        : TextNode.valueOf(
                type.is(LogicalTypeFamily.BINARY_STRING)
                    ? Base64.getEncoder().encodeToString(bytes)
                    : message.keyText())
            .toString();
  }
}
