package io.lancetier.lake.embed;

import io.lancetier.engine.Spelling;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.EmbedSpec;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.evolve.VectorColumns;
import io.lancetier.lake.metadata.EmbedRules;
import io.lancetier.lake.schema.EmbeddedColumn;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.arrow.vector.types.pojo.Schema;

/** What a {@link Filler} would do. It changes nothing. */
public final class FillPlan {
  private FillPlan() {}

  /** A line for each column that these properties would let it work on. */
  public static List<String> describe(Snapshot latest, TableOptions options) {
    Map<String, EmbeddedColumn.Source> rules = EmbedRules.of(latest);
    options
        .embeddings()
        .forEach(
            spec ->
                rules.compute(
                    spec.column(),
                    (name, stored) ->
                        spec.withdraws() ? null : EmbedRules.with(latest, spec).orElse(null)));
    return rules.entrySet().stream()
        .flatMap(
            rule ->
                describe(latest, new VectorColumns(options, rule.getKey(), rule.getValue(), ""))
                    .stream())
        .toList();
  }

  private static Optional<String> describe(Snapshot latest, VectorColumns columns) {
    Schema schema = latest.schema();
    String name = columns.name();
    Optional<EmbedSpec> spec = columns.options().reachableModel(name);
    if (spec.isPresent() && columns.lostSource(schema).isPresent()) {
      return columns.lostSource(schema);
    }
    long rows = latest.countRows();
    boolean stale = false;
    boolean refusing = false;
    for (EmbeddedColumn column : VectorColumns.of(schema, name)) {
      Backlog backlog = new Backlog(latest.table(), column);
      stale |= backlog.survey(latest).stream().anyMatch(part -> part.stale);
      if (column.source().equals(columns.source())) {
        VectorReport report = backlog.report();
        refusing = Filler.isMostlyRefused(report, latest.countRows());
        rows =
            report.waitingRows()
                + (spec.filter(EmbedSpec::retryRefused).isPresent() ? report.refusedRows() : 0);
      }
    }
    if (spec.isEmpty() || (rows == 0 && !refusing && columns.isSettled(schema))) {
      return stale
          ? Optional.of("empty '" + name + "' where another tool has changed the text")
          : Optional.empty();
    }
    boolean replaces =
        Fields.named(schema.getFields(), name).isPresent()
            && EmbeddedColumn.named(schema, name)
                .filter(column -> column.source().equals(columns.source()))
                .isEmpty();
    return Optional.of(
        "fill '%s' for %s with the model '%s'%s"
            .formatted(
                name,
                Spelling.count(rows, "row", "rows"),
                columns.source().model(),
                replaces ? ", in the place of the vectors that it has" : ""));
  }
}
