package io.lancetier.lake.admin.replay;

import io.lancetier.engine.Spelling;
import io.lancetier.lake.admin.Report;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** What a replay has done with the letters of each table, or would do. */
public record Replayed(List<Table> tables, boolean dryRun) implements Report {
  private static final int MOST_REASONS = 5;

  /**
   * One table's.
   *
   * @param superseded those that go without landing, since their keys have had newer changes
   * @param reasons why the first few of those that stay do
   */
  public record Table(
      String table, long landed, long superseded, long staying, List<String> reasons) {
    Table plus(Table more) {
      return new Table(
          table,
          landed + more.landed,
          superseded + more.superseded,
          staying + more.staying,
          Stream.concat(reasons.stream(), more.reasons.stream())
              .distinct()
              .limit(MOST_REASONS)
              .toList());
    }
  }

  @Override
  public List<String> lines() {
    List<String> lines = new ArrayList<>();
    for (Table table : tables) {
      lines.add(
          "%s: %s %s, %,d %s superseded by newer rows, and %,d %s"
              .formatted(
                  table.table,
                  Spelling.count(table.landed, "letter", "letters"),
                  dryRun ? "would land" : "landed",
                  table.superseded,
                  dryRun ? "would be dropped as" : "dropped as",
                  table.staying,
                  dryRun ? "would stay" : "left"));
      table.reasons.forEach(reason -> lines.add("  " + reason));
      if (table.reasons.size() == MOST_REASONS && table.staying > MOST_REASONS) {
        lines.add("  These are the first reasons; there may be more.");
      }
    }
    return lines.isEmpty() ? List.of("There are no dead letters.") : lines;
  }
}
