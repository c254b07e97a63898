package io.lancetier.formats.debezium;

import io.lancetier.formats.change.RawJson;
import io.lancetier.formats.change.RowImages;
import io.lancetier.lake.write.BadRowException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Checks that an old image of PostgreSQL holds the table's key.
 *
 * <p>The log has only the columns of the replica identity. For any other, Debezium sends null, or
 * where the column is NOT NULL its default or a zero, which looks like a value.
 */
final class OldKey {
  private static final Pattern ZERO =
      Pattern.compile(
          "0*\\.?0*|false|\\[]|\\{}|AA==|P0Y0M0DT0H0M0S|\\{\"scale\":0,\"value\":\"AA==\"}"
              + "|(1970-01-01)?T?(00:00(:00(\\.0+)?)?)?Z?");

  private final Map<String, String> before;
  private final Map<String, ConnectField> columns;

  private OldKey(Map<String, String> before, Map<String, ConnectField> columns) {
    this.before = before;
    this.columns = columns;
  }

  /** Throws unless {@code before} is certain to have the {@code needed} columns of the key. */
  static void require(
      DebeziumEvent event,
      Map<String, ConnectField> columns,
      Map<String, String> before,
      RowImages images,
      List<String> needed) {
    OldKey image = new OldKey(before, columns);
    for (String column : needed) {
      if (RawJson.isNull(before.get(column))
          || (!image.isValue(column)
              && !image.vouchesFor(column, images.key(), images.named(event.key()).keySet()))) {
        throw new BadRowException(
            column,
            "the old row of this %s does not carry the key, which is not in the replica identity of %s.%s; run ALTER TABLE ... REPLICA IDENTITY FULL there, or make its own primary key the table's"
                .formatted(
                    event.op().equals("d") ? "delete" : "update",
                    event.about("schema"),
                    event.about("table")));
      }
    }
  }

  /** An update without an old image has kept the message's key, and may have changed any other. */
  static List<String> outsideMessageKey(DebeziumEvent event, RowImages images) {
    Set<String> sent = images.named(event.key()).keySet();
    return images.key().stream()
        .filter(column -> !sent.isEmpty() && !sent.contains(column))
        .toList();
  }

  /** Whether a zero in {@code column} is a true one. {@code sent} is the message's key. */
  private boolean vouchesFor(String column, List<String> key, Set<String> sent) {
    List<String> others = before.keySet().stream().filter(name -> !key.contains(name)).toList();
    List<String> values = others.stream().filter(this::isValue).toList();
    if (sent.containsAll(values)) {
      // The image has nothing but the identity, which the message's key names.
      return sent.isEmpty() || sent.contains(column);
    }
    // No identity has a nullable column, and hardly any has every column but the key.
    return values.stream().map(columns::get).anyMatch(OldKey::isNullable)
        || values.stream().anyMatch(sent::contains)
        || (values.size() == others.size() && (values.size() > 1 || sent.contains(column)));
  }

  private static boolean isNullable(@Nullable ConnectField column) {
    return column != null && Boolean.TRUE.equals(column.optional());
  }

  private boolean isValue(String column) {
    return isValue(before, columns, column);
  }

  /** Whether the old image has what cannot stand for a column outside the replica identity. */
  static boolean isValue(
      Map<String, String> before, Map<String, ConnectField> columns, String column) {
    String json = before.get(column);
    ConnectField schema = columns.get(column);
    return !ZERO.matcher(RawJson.text(json)).matches()
        && !(schema != null && String.valueOf(schema.fallback()).equals(json));
  }
}
