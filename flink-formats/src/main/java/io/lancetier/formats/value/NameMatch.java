package io.lancetier.formats.value;

import io.lancetier.engine.schema.SchemaRules;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * Finds the column for a field of a record, as for a cell of a CSV header: the one of its very
 * name, or else one whose name differs only in {@linkplain ColumnNames#fold spelling}. It is for
 * one thread.
 */
public final class NameMatch {
  private final List<String> columns;
  private final Map<String, Integer> exact = new HashMap<>();
  private final Map<String, Integer> folded = new HashMap<>();
  private final Map<String, Integer> alike = new HashMap<>();

  public NameMatch(List<String> columns) {
    this.columns = columns;
    for (String column : columns) {
      folded.putIfAbsent(ColumnNames.fold(column), exact.size());
      exact.put(column, exact.size());
    }
  }

  /** The position of the column of this name, or -1. */
  public int exact(String field) {
    return exact.getOrDefault(field, -1);
  }

  /** The position of a column with a like name, or -1. */
  int alike(String field) {
    if (alike.size() > SchemaRules.MAX_FIELDS) {
      alike.clear();
    }
    return alike.computeIfAbsent(
        field,
        name -> folded.getOrDefault(ColumnNames.fold(ColumnNames.storable(name, false)), -1));
  }

  /** The fields under their columns' names. One that no column is left for keeps its own. */
  public <V> Map<String, V> rename(Map<String, V> fields) {
    if (exact.keySet().containsAll(fields.keySet())) {
      return fields;
    }
    Map<String, V> renamed = new LinkedHashMap<>();
    fields.forEach(
        (field, value) -> {
          int position = exact.containsKey(field) ? -1 : alike(field);
          String column = position < 0 ? field : columns.get(position);
          renamed.put(
              fields.containsKey(column) || renamed.containsKey(column) ? field : column, value);
        });
    return renamed;
  }

  /** For each column, the position of its field among these, or -1. */
  public int[] places(List<String> fields) {
    Map<String, Integer> numbered = new LinkedHashMap<>();
    IntStream.range(0, fields.size()).forEach(i -> numbered.putIfAbsent(fields.get(i), i));
    Map<String, Integer> renamed = rename(numbered);
    return columns.stream().mapToInt(column -> renamed.getOrDefault(column, -1)).toArray();
  }
}
