package io.lancetier.formats.change;

import io.lancetier.formats.value.NameMatch;
import io.lancetier.lake.write.BadRowException;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;
import org.jspecify.annotations.Nullable;

/**
 * Makes one table's changes of the old and new images of rows, which are JSON values by column.
 *
 * <p>Of an old image only the key must be readable, so a bad row can later be mended or deleted. An
 * update deletes the old key only if it changes the key, so a bad new row leaves the old one in
 * place.
 */
public final class RowImages {
  /** Reads one column's JSON as its type. */
  public interface Values {
    @Nullable Object read(String json, LogicalType type, String column);
  }

  private final RowType type;
  private final NameMatch names;
  private final List<String> key;

  /** The other columns that could be the table's sequence column. */
  private final int[] ordered;

  private final boolean requireAll;
  private final Consumer<String> undeclared;

  /** {@code undeclared} hears of each column of an image that {@code type} lacks. */
  public RowImages(
      RowType type, List<String> key, boolean requireAll, Consumer<String> undeclared) {
    this.type = type;
    this.key = key;
    this.requireAll = requireAll;
    this.undeclared = undeclared;
    names = new NameMatch(type.getFieldNames());
    ordered =
        IntStream.range(0, type.getFieldCount())
            .filter(
                i ->
                    !key.contains(type.getFieldNames().get(i))
                        && type.getTypeAt(i)
                            .isAnyOf(
                                LogicalTypeFamily.INTEGER_NUMERIC,
                                LogicalTypeFamily.APPROXIMATE_NUMERIC,
                                LogicalTypeFamily.DATETIME))
            .toArray();
  }

  public RowType type() {
    return type;
  }

  public List<String> key() {
    return key;
  }

  /** The column's position, or -1. */
  int position(String column) {
    return names.exact(column);
  }

  /** What an event has for each column, under the columns' own names. */
  public <V> Map<String, V> named(Map<String, V> fields) {
    return names.rename(fields);
  }

  /** The values of an image, which is JSON or absent. */
  public Map<String, String> members(@Nullable String image) {
    return named(RawJson.members(image));
  }

  public Change put(
      RowKind kind,
      Map<String, String> image,
      Set<String> unchanged,
      @Nullable String link,
      Values values) {
    GenericRowData row = new GenericRowData(kind, type.getFieldCount());
    BitSet kept = new BitSet();
    for (String column : unchanged) {
      if (key.contains(column)) {
        throw new BadRowException(column, "the event does not hold this value of the key");
      }
      if (position(column) >= 0) {
        kept.set(position(column));
      }
    }
    image.forEach(
        (column, json) -> {
          int position = position(column);
          if (position < 0) {
            undeclared.accept(column);
          } else if (!kept.get(position)) {
            row.setField(position, values.read(json, type.getTypeAt(position), column));
          }
        });
    for (String column : requireAll ? type.getFieldNames() : List.<String>of()) {
      if (!image.containsKey(column) && !unchanged.contains(column)) {
        throw new BadRowException(column, "the field is missing");
      }
    }
    return Change.of(row, kept, link);
  }

  Change insert(Map<String, String> image, Values values) {
    return put(RowKind.INSERT, image, Set.of(), null, values);
  }

  public Change delete(Map<String, String> image, @Nullable String link, Values values) {
    GenericRowData row = new GenericRowData(RowKind.DELETE, type.getFieldCount());
    for (String column : key) {
      row.setField(
          position(column),
          values.read(
              image.getOrDefault(column, "null"), type.getTypeAt(position(column)), column));
    }
    for (int position : ordered) {
      String column = type.getFieldNames().get(position);
      try {
        row.setField(
            position,
            values.read(image.getOrDefault(column, "null"), type.getTypeAt(position), column));
      } catch (BadRowException e) {
        row.setField(position, null);
      }
    }
    return Change.of(row, new BitSet(), link);
  }

  /** {@code before} may lack any column, which then has not changed. */
  public List<Change> update(
      Map<String, String> before, Map<String, String> after, Set<String> unchanged, Values values) {
    Map<String, String> oldKey = new HashMap<>(after);
    key.forEach(
        column ->
            oldKey.put(
                column,
                RawJson.isNull(before.get(column))
                    ? after.getOrDefault(column, "null")
                    : before.get(column)));
    if (key.stream().allMatch(column -> hasSame(oldKey, after, column, values))) {
      return List.of(put(RowKind.UPDATE_AFTER, after, unchanged, null, values));
    }
    // Both halves leave their reader between the same two barriers, so a replay may name them anew.
    String link = UUID.randomUUID().toString();
    return List.of(
        delete(oldKey, link, values), put(RowKind.UPDATE_AFTER, after, unchanged, link, values));
  }

  private boolean hasSame(
      Map<String, String> one, Map<String, String> other, String column, Values values) {
    String first = one.getOrDefault(column, "null");
    String second = other.getOrDefault(column, "null");
    LogicalType declared = type.getTypeAt(position(column));
    return first.equals(second)
        || Objects.deepEquals(
            values.read(first, declared, column), values.read(second, declared, column));
  }

  /** The members of an event's image, which must be there. */
  public Map<String, String> require(Map<String, String> event, String name) {
    String image = event.get(name);
    if (image == null || !image.startsWith("{")) {
      throw new BadRowException("", "the event has no '" + name + "'");
    }
    return members(image);
  }
}
