package io.lancetier.formats.value;

import io.lancetier.engine.schema.SchemaRules;
import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;

/** Names that a table can store, for those that files use. */
public final class ColumnNames {
  private ColumnNames() {}

  /** Lance takes no empty name, no backtick, and no dot in the name of a top-level column. */
  public static String storable(String name, boolean nested) {
    String plain = name.replace('`', '_').replace('\0', '_');
    return plain.isBlank()
        ? "_"
        : nested ? plain : SchemaRules.isReserved(plain) ? plain + "_" : plain.replace('.', '_');
  }

  /** A distinct name for each cell of a header. */
  public static List<String> ofHeader(List<String> cells) {
    Set<String> names = new LinkedHashSet<>();
    for (String cell : cells) {
      String stem = cell.isBlank() ? "column_" + (names.size() + 1) : storable(cell.strip(), false);
      String name = stem;
      for (int number = 2; !names.add(name); number++) {
        name = stem + "_" + number;
      }
    }
    return List.copyOf(names);
  }

  /** For each column, its place in a header, or -1. */
  public static int[] places(List<String> columns, List<String> cells) {
    List<String> names = ofHeader(cells);
    return new NameMatch(columns)
        .places(
            IntStream.range(0, cells.size())
                .mapToObj(
                    i ->
                        columns.contains(cells.get(i)) && cells.indexOf(cells.get(i)) == i
                            ? cells.get(i)
                            : names.get(i))
                .toList());
  }

  public static long found(int[] places) {
    return Arrays.stream(places).filter(place -> place >= 0).count();
  }
}
