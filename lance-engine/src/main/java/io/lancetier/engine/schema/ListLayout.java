package io.lancetier.engine.schema;

import static java.util.stream.Collectors.toSet;

import io.lancetier.engine.LakeException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VariableWidthFieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.complex.FixedSizeListVector;
import org.apache.arrow.vector.complex.LargeListVector;
import org.apache.arrow.vector.complex.StructVector;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;

/**
 * Watches the list columns of one file for the data that the engine mishandles from format 2.1 on.
 *
 * <ul>
 *   <li>A chunk of up to 4,096 elements also records every null or empty list among them, in a
 *       space of fixed size. When a long run of those meets dense lists, 2.1 aborts the JVM and 2.2
 *       fails or writes a page that cannot be read. Such a column is <em>sparse</em>, and must use
 *       the larger "full zip" layout.
 *   <li>A list within a list cannot be read across a page boundary, so such a column must stay
 *       within one page of a file.
 *   <li>In the full zip layout, which the engine also picks by itself for wide values, a null
 *       struct above a list shifts every later value when it is read. Nothing avoids that, so it is
 *       refused.
 * </ul>
 */
public final class ListLayout {
  public static final Map<String, String> FULL_ZIP =
      Map.of("lance-encoding:structural-encoding", "fullzip");

  /** The engine ends a column's page at 8 MiB. */
  public static final long ONE_PAGE_BYTES = 6L << 20;

  private static final int CHUNK_VALUES = 4096;

  /** What the engine sets aside for a chunk's levels. Half is relied on. */
  private static final int CHUNK_LEVEL_BITS = 8 * 16_384;

  /** The engine picks the full zip layout from this size of a value on. */
  private static final int WIDE_BYTES = 256;

  /** One list field: its values and its empty lists, in all and over the last two chunks. */
  private static final class Tally {
    long values;
    long empties;
    long chunkValues;
    long chunkEmpties;
    long earlierEmpties;
    int bits;
    boolean overflowed;
    boolean nullStructAbove;
    boolean wide;

    /** How many times over a chunk's levels would fill their space, at the average so far. */
    double averageFill() {
      return (values + empties)
          * (double) CHUNK_VALUES
          * bits
          / Math.max(1, values)
          / CHUNK_LEVEL_BITS;
    }
  }

  private final Map<List<String>, Tally> tallies = new HashMap<>();
  private final Map<String, Long> nestedBytes = new HashMap<>();
  private final Set<String> marked = new HashSet<>();

  public static boolean hasList(Field field) {
    return isList(field) || field.getChildren().stream().anyMatch(ListLayout::hasList);
  }

  public static boolean nestsLists(Field field) {
    return field.getChildren().stream()
        .anyMatch(isList(field) ? ListLayout::hasList : ListLayout::nestsLists);
  }

  private static boolean isList(Field field) {
    return Fields.isList(field.getType()) || field.getType() instanceof ArrowType.Map;
  }

  /** {@code field} and all below it, marked for the full zip layout. */
  public static Field fullZip(Field field) {
    Map<String, String> metadata = new HashMap<>(field.getMetadata());
    metadata.putAll(FULL_ZIP);
    return new Field(
        field.getName(),
        new FieldType(field.isNullable(), field.getType(), null, metadata),
        field.getChildren().stream().map(ListLayout::fullZip).toList());
  }

  /** Takes the file's next batch. */
  public void observe(VectorSchemaRoot batch) {
    for (FieldVector column : batch.getFieldVectors()) {
      Field field = column.getField();
      if (hasList(field)) {
        observe(column, List.of(field.getName()), List.of(), false, batch.getRowCount());
      }
      if (nestsLists(field)) {
        nestedBytes.merge(field.getName(), (long) column.getBufferSize(), Long::sum);
      }
      if (field.getMetadata().entrySet().containsAll(FULL_ZIP.entrySet())) {
        marked.add(field.getName());
      }
    }
  }

  /** The columns that must have the full zip layout, and whose fields do not say so yet. */
  public Set<String> sparseColumns() {
    return columns(tally -> tally.overflowed);
  }

  /** The same, with those that would become sparse if they went on like this. */
  public Set<String> thinColumns() {
    return columns(
        tally ->
            tally.overflowed
                || (tally.averageFill() > 0.2
                    && tally.empties > tally.values
                    && !tally.nullStructAbove));
  }

  /** The bytes of the largest column that has lists within lists. */
  public long nestedBytes() {
    return nestedBytes.values().stream().mapToLong(bytes -> bytes).max().orElse(0);
  }

  /**
   * Fails if a file of these rows would be read back wrongly, given the columns that are in the
   * full zip layout.
   */
  public void refuseUnreadable(Set<String> fullZip) {
    tallies.forEach(
        (path, tally) -> {
          boolean zipped =
              tally.wide
                  || tally.overflowed
                  || tally.averageFill() > 1
                  || fullZip.contains(path.get(0))
                  || marked.contains(path.get(0));
          if (tally.nullStructAbove && tally.values > 0 && zipped) {
            throw new LakeException(
                ("Column '%s' has null ROWs around an ARRAY or MAP whose values are long or rare,"
                     + " and the Lance engine reads that back wrongly. Send a ROW of nulls in place"
                     + " of a null ROW, or move the ARRAY out of the ROW.")
                    .formatted(path.get(0)));
          }
        });
  }

  private Set<String> columns(Predicate<Tally> condition) {
    return tallies.entrySet().stream()
        .filter(entry -> condition.test(entry.getValue()))
        .map(entry -> entry.getKey().get(0))
        .filter(name -> !marked.contains(name))
        .collect(toSet());
  }

  private void observe(
      FieldVector vector,
      List<String> path,
      List<FieldVector> outerLists,
      boolean nullStructAbove,
      int rows) {
    List<FieldVector> lists = outerLists;
    if (isList(vector.getField())) {
      lists = Stream.concat(outerLists.stream(), Stream.of(vector)).toList();
      Tally tally = tallies.computeIfAbsent(path, key -> new Tally());
      // Each level has a repetition number up to the count of lists, and a definition number up to
      // that plus the depth.
      tally.bits =
          2 * Integer.SIZE
              - Integer.numberOfLeadingZeros(lists.size())
              - Integer.numberOfLeadingZeros(lists.size() + path.size() + depth(vector.getField()));
      tally.nullStructAbove |= nullStructAbove;
      tally.wide =
          tally.wide
              || (path.size() > lists.size() && hasWideLeaf(vector.getChildrenFromFields().get(0)));
      count(tally, lists, rows);
    }
    for (FieldVector child : vector.getChildrenFromFields()) {
      if (hasList(child.getField())) {
        observe(
            child,
            Stream.concat(path.stream(), Stream.of(child.getName())).toList(),
            lists,
            nullStructAbove || (vector instanceof StructVector && vector.getNullCount() > 0),
            rows);
      }
    }
  }

  private static boolean hasWideLeaf(FieldVector vector) {
    if (vector instanceof VariableWidthFieldVector values) {
      return IntStream.range(0, vector.getValueCount())
          .anyMatch(i -> values.getValueLength(i) >= WIDE_BYTES);
    }
    if (vector instanceof FixedSizeListVector fixed) {
      return fixed.getListSize() * Fields.width(fixed.getDataVector().getField().getType())
          >= WIDE_BYTES;
    }
    return Fields.width(vector.getField().getType()) >= WIDE_BYTES
        || (vector instanceof StructVector
            && vector.getChildrenFromFields().stream().anyMatch(ListLayout::hasWideLeaf));
  }

  /** The levels below {@code field}, up to the next list. */
  private static int depth(Field field) {
    return field.getChildren().stream()
        .filter(child -> !isList(child))
        .mapToInt(child -> 1 + depth(child))
        .max()
        .orElse(0);
  }

  private static void count(Tally tally, List<FieldVector> lists, int rows) {
    int mostEmpties = CHUNK_LEVEL_BITS / 2 / tally.bits - CHUNK_VALUES;
    for (int row = 0; row < rows; row++) {
      long from = row;
      long to = row + 1L;
      long empties = 0;
      for (FieldVector list : lists) {
        for (long i = from; i < to; i++) {
          empties += offset(list, i) == offset(list, i + 1) ? 1 : 0;
        }
        boolean any = from < to;
        from = any ? offset(list, from) : 0;
        to = any ? offset(list, to) : 0;
      }
      tally.empties += empties;
      tally.values += to - from;
      tally.chunkEmpties += empties;
      tally.chunkValues += to - from;
      tally.overflowed |= tally.earlierEmpties + tally.chunkEmpties > mostEmpties;
      if (tally.chunkValues >= CHUNK_VALUES) {
        tally.earlierEmpties = tally.chunkEmpties;
        tally.chunkEmpties = 0;
        tally.chunkValues = 0;
      }
    }
  }

  private static long offset(FieldVector list, long index) {
    return list instanceof LargeListVector
        ? list.getOffsetBuffer().getLong(index * Long.BYTES)
        : list.getOffsetBuffer().getInt(index * Integer.BYTES);
  }
}
