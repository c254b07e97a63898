package io.lancetier.lake.embed;

import io.lancetier.engine.Spelling;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.evolve.VectorColumns;
import io.lancetier.lake.metadata.EmbedRules;
import io.lancetier.lake.schema.EmbeddedColumn;
import java.util.ArrayList;
import java.util.List;

/**
 * How one model is getting on with one column. Its fields are part of {@code inspect --json}.
 *
 * @param length 0 until the model has told it
 * @param next whether it fills a second column, which takes the other's place once it is full
 */
public record VectorReport(
    String column,
    String from,
    String model,
    int length,
    boolean next,
    long waitingRows,
    long refusedRows,
    long calls,
    long texts,
    long reused,
    long failures) {
  public static List<VectorReport> of(Snapshot version) {
    List<VectorReport> reports = new ArrayList<>();
    EmbedRules.of(version)
        .forEach(
            (name, source) -> {
              List<EmbeddedColumn> columns = VectorColumns.of(version.schema(), name);
              for (EmbeddedColumn column : columns) {
                Backlog backlog = new Backlog(version.table(), column);
                backlog.survey(version);
                reports.add(backlog.report());
              }
              if (columns.stream().noneMatch(column -> column.source().equals(source))) {
                reports.add(
                    new VectorReport(
                        name,
                        source.from(),
                        source.model(),
                        0,
                        !columns.isEmpty(),
                        version.countRows(),
                        0,
                        0,
                        0,
                        0,
                        0));
              }
            });
    return reports;
  }

  /** The state, without the counts. */
  public String describe() {
    return "%s: %s%s from %s, %s; %s waiting, %,d refused"
        .formatted(
            column,
            next ? "switching to " : "",
            model,
            from,
            length == 0 ? "not filled" : length + " values",
            Spelling.count(waitingRows, "row", "rows"),
            refusedRows);
  }

  public String describeCounts() {
    return "in all %s for %s, %,d failed; %s reused"
        .formatted(
            Spelling.count(calls, "call", "calls"),
            Spelling.count(texts, "text", "texts"),
            failures,
            Spelling.count(reused, "vector", "vectors"));
  }
}
