package io.lancetier.formats.database;

import io.lancetier.formats.value.Notices;
import io.lancetier.lake.schema.SourceNotes;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;

/**
 * Tells a table's renames from the names in an event. The log has only those, in the order of the
 * columns' numbers. The catalog has the numbers, but is ahead of the log, so a rename counts from
 * the first event that shows it.
 */
final class PostgresRenames {
  private PostgresRenames() {}

  static LogPosition.Table follow(
      LogPosition.Table table, SortedMap<Integer, String> latest, List<String> columns) {
    SortedMap<Integer, String> known = new TreeMap<>(table.columns());
    Map<Integer, String> catalog =
        List.copyOf(latest.values()).equals(columns)
            ? latest
            : byPlace(known, latest, columns).orElse(latest);
    boolean exact = List.copyOf(catalog.values()).equals(columns);
    List<SourceNotes.Rename> made = new ArrayList<>();
    known.replaceAll(
        (number, old) -> {
          String now = catalog.getOrDefault(number, old);
          boolean shown =
              !now.equals(old)
                  && columns.contains(now)
                  && (exact || !columns.contains(old) || !table.columns().containsValue(now));
          if (shown) {
            made.add(new SourceNotes.Rename(old, now));
          }
          return shown ? now : old;
        });
    known
        .entrySet()
        .removeIf(
            column ->
                !catalog.containsKey(column.getKey())
                    && (!columns.contains(column.getValue())
                        || made.stream()
                            .anyMatch(rename -> rename.to().equals(column.getValue()))));
    catalog.forEach(
        (number, name) -> {
          if (columns.contains(name) && !known.containsValue(name)) {
            known.putIfAbsent(number, name);
          }
        });
    columns.stream()
        .filter(name -> !known.containsValue(name))
        .forEach(
            name ->
                Notices.warn(
                    "the log has a column '"
                        + name
                        + "' that its table no longer has. If that was renamed and not dropped,"
                        + " start with --fresh."));
    return table.renamed(made, known);
  }

  /**
   * The columns as they were at the event, also under names that they have lost since. A known
   * column that still exists was there, and so were the first of those added after it.
   */
  private static Optional<Map<Integer, String>> byPlace(
      SortedMap<Integer, String> known, Map<Integer, String> latest, List<String> columns) {
    List<Integer> numbers = new ArrayList<>(known.keySet());
    numbers.removeIf(number -> !latest.containsKey(number) && !columns.contains(known.get(number)));
    for (int next = known.isEmpty() ? 1 : known.lastKey() + 1;
        numbers.size() < columns.size() && latest.containsKey(next);
        next++) {
      numbers.add(next);
    }
    Map<Integer, String> then = new TreeMap<>();
    for (int i = 0; i < columns.size() && numbers.size() == columns.size(); i++) {
      String name = columns.get(i);
      int number = numbers.get(i);
      if (name.equals(known.get(number))
          || name.equals(latest.get(number))
          || !(known.containsValue(name) || latest.containsValue(name))) {
        then.put(number, name);
      }
    }
    return then.size() == columns.size() ? Optional.of(then) : Optional.empty();
  }
}
