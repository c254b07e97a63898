package io.lancetier.formats.value;

import io.lancetier.engine.schema.SchemaRules;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * Finds the column for a field of a record or a cell of a header: the one of its very name, or else
 * one whose name differs only in letter case, spaces, _ and -. It is for one thread.
 */
public final class NameMatch {
  private final List<String> columns = new ArrayList<>();
  private final Map<String, Integer> exact = new HashMap<>();
  private final Map<String, Integer> folded = new HashMap<>();
  private final Map<String, Integer> alike = new HashMap<>();

  public NameMatch(List<String> columns) {
    columns.forEach(this::add);
  }

  private void add(String column) {
    folded.putIfAbsent(fold(column), columns.size());
    exact.put(column, columns.size());
    columns.add(column);
    alike.clear();
  }

  private static String fold(String name) {
    return ColumnNames.storable(name, false).toLowerCase(Locale.ROOT).replaceAll("[\\s\\h_-]", "");
  }

  /** The column with a name like this one, if there is any. */
  public Optional<String> find(String field) {
    int position = alike(field);
    return position < 0 ? Optional.empty() : Optional.of(columns.get(position));
  }

  /** The same, where a field that is like no column becomes one. */
  public String findOrAdd(String field) {
    if (alike(field) < 0) {
      add(field);
    }
    return columns.get(alike(field));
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
    return alike.computeIfAbsent(field, name -> folded.getOrDefault(fold(name), -1));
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
