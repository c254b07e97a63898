package io.lancetier.lake.upsert;

import static java.util.Objects.requireNonNull;

import io.lancetier.engine.Allocators;
import io.lancetier.engine.file.WrittenFile;
import io.lancetier.engine.schema.Fields;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.IntVector;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/**
 * The rows of a commit's files, numbered through, and where each one's unchanged values come from.
 *
 * <p>A <em>source</em> is a committed row's address, {@link #NONE}, or {@link #source} of a row
 * here. What is kept for each row lies off the heap.
 */
final class StagedRows implements AutoCloseable {
  static final long NONE = -1;

  /**
   * A file of rows.
   *
   * @param first the number of its first row
   * @param keeps whether the columns that it lacks are unchanged
   */
  record Part(WrittenFile file, int first, List<Field> fields, boolean keeps) {}

  /**
   * The columns that a row does not carry, by name. {@code expected} are those that an earlier row
   * should have: a new key is meant to get nulls for what an INSERT leaves out.
   */
  record Gaps(Set<String> expected, Set<String> all) {}

  private record Mask(int part, @Nullable String columns, boolean update) {}

  private final List<String> columns;
  private final NavigableMap<Integer, Part> parts = new TreeMap<>();
  private final Map<Mask, Integer> maskNumbers = new HashMap<>();
  private final List<Gaps> gaps = new ArrayList<>();
  private final BigIntVector parents = new BigIntVector("parents", Allocators.SHARED);
  private final IntVector masks = new IntVector("masks", Allocators.SHARED);
  private int count;

  StagedRows(Schema table) {
    this.columns = Fields.names(table.getFields());
  }

  static long source(int row) {
    return -2L - row;
  }

  static boolean isStaged(long source) {
    return source < NONE;
  }

  static int row(long source) {
    return (int) (-2L - source);
  }

  Part add(WrittenFile file, List<Field> fields, boolean keeps) {
    Part part =
        new Part(
            file,
            count,
            fields.stream().filter(field -> !LogColumns.isOne(field.getName())).toList(),
            keeps);
    parts.put(count, part);
    count = Math.toIntExact(count + file.rows());
    return part;
  }

  Collection<Part> parts() {
    return parts.values();
  }

  Part partOf(int row) {
    return requireNonNull(parts.floorEntry(row)).getValue();
  }

  int count() {
    return count;
  }

  /**
   * Notes what a row lacks.
   *
   * @param mask the row's value of {@link LogColumns#UNCHANGED}
   * @param update whether it is an update, which should have a row before it
   */
  void describe(Part part, int row, @Nullable String mask, boolean update) {
    masks.setSafe(
        row,
        maskNumbers.computeIfAbsent(
            new Mask(part.first, mask, update),
            unseen -> {
              List<String> carried = Fields.names(part.fields);
              Set<String> marked =
                  mask == null
                      ? Set.of()
                      : Stream.of(mask.split(",", -1))
                          .map(number -> carried.get(Integer.parseInt(number)))
                          .collect(Collectors.toSet());
              gaps.add(
                  new Gaps(
                      update || !part.keeps ? marked : Set.of(),
                      columns.stream()
                          .filter(
                              name ->
                                  marked.contains(name) || (part.keeps && !carried.contains(name)))
                          .collect(Collectors.toSet())));
              return gaps.size() - 1;
            }));
  }

  void follow(int row, long parent) {
    parents.setSafe(row, parent);
  }

  long parent(int row) {
    return parents.get(row);
  }

  Gaps gaps(int row) {
    return gaps.get(masks.get(row));
  }

  @Override
  public void close() {
    parents.close();
    masks.close();
  }
}
