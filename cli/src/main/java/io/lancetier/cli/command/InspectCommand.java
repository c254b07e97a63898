package io.lancetier.cli.command;

import com.fasterxml.jackson.core.JsonProcessingException;
import io.lancetier.engine.Spelling;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.IndexSpec;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.maintenance.TableReport;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.function.Function;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParentCommand;

/** Prints a table's health. */
@Command(
    name = "inspect",
    description =
        "Show a table's health: schema, fragments, indexes, maintenance and each sink's last"
            + " commit.")
public final class InspectCommand implements Callable<Integer> {
  @SuppressWarnings("NullAway.Init") // picocli sets it.
  @ParentCommand
  private Invocation main;

  @Mixin private TableArguments table = new TableArguments();

  @Option(names = "--json", description = "Print one JSON object.")
  private boolean json;

  @Override
  public Integer call() throws JsonProcessingException {
    TableOptions options = table.options(main.console());
    try (Snapshot latest = TableArguments.open(options)) {
      TableReport report = TableReport.of(latest, options, true);
      main.console()
          .result(
              json
                  ? StoredJson.MAPPER.writerWithDefaultPrettyPrinter().writeValueAsString(report)
                  : String.join("\n", lines(report)));
    }
    return 0;
  }

  private static List<String> lines(TableReport report) {
    List<String> lines = new ArrayList<>();
    lines.add(report.path());
    lines.add(
        "  version %d, file format %s".formatted(report.version(), report.fileFormatVersion()));
    lines.add(
        "  %,d rows, %,d deleted, about %,d bytes"
            .formatted(report.rows(), report.deletedRows(), report.bytes()));
    section(
        lines,
        "Schema",
        report.schema(),
        column -> column.name() + " " + column.type() + (column.nullable() ? "" : " NOT NULL"));
    if (!report.primaryKey().isEmpty()) {
      lines.add("  PRIMARY KEY (" + String.join(", ", report.primaryKey()) + ")");
    }
    section(
        lines,
        "Fragments: %,d, of which %,d small".formatted(report.fragments(), report.smallFragments()),
        report.fragmentRows(),
        bucket ->
            "%,12d to %,d rows: %,d"
                .formatted(bucket.from(), bucket.from() * 10 - 1, bucket.fragments()));
    section(
        lines,
        "Indexes, with "
            + Spelling.count(
                report.reuseIndexEntries(), "fragment reuse entry", "fragment reuse entries"),
        report.indexes(),
        index ->
            "%s: %s on %s, %,d rows indexed, %,d unindexed, %d dead fragments, %s%s%s"
                .formatted(
                    index.name(),
                    index.type(),
                    index.column(),
                    index.indexedRows(),
                    index.unindexedRows(),
                    index.deadFragments(),
                    Spelling.count(index.segments(), "segment", "segments"),
                    index.awaitsRepair() ? "; may lack rows until maintenance has checked it" : "",
                    index.maintained() ? "" : "; not maintained, as " + index.reason()));
    addRules(lines, report);
    section(
        lines,
        "Sinks",
        report.sinks(),
        sink ->
            "%s: commit %d in version %d at %s"
                .formatted(sink.id(), sink.sequence(), sink.version(), sink.time()));
    TableReport.Maintenance maintenance = report.maintenance();
    List<String> status = new ArrayList<>();
    status.add(
        "last successful cycle with work: "
            + Objects.toString(maintenance.lastSuccess(), "never")
            + (maintenance.running() ? "; one is running now" : ""));
    status.add(
        "%,d bytes rewritten, %d conflicts, %d failures"
            .formatted(
                maintenance.bytesRewritten(), maintenance.conflicts(), maintenance.failures()));
    Optional.ofNullable(maintenance.notCompacted())
        .ifPresent(why -> status.add("never compacted, as " + why));
    Optional.ofNullable(maintenance.lastFailure())
        .ifPresent(failure -> status.add("last failure: " + failure));
    maintenance
        .backoff()
        .forEach(
            step ->
                status.add(
                    "failed to %s %s, and will try again after %s: %s"
                        .formatted(
                            step.step(),
                            Spelling.count(step.failures(), "time", "times"),
                            step.retryAt(),
                            step.reason())));
    maintenance
        .lastGroups()
        .forEach(
            group ->
                status.add(
                    "compacted %d fragments; index remap %s: %s"
                        .formatted(group.fragments(), group.remap().label(), group.reason())));
    section(lines, "Maintenance", status, line -> line);
    return lines;
  }

  private static <T> void section(
      List<String> lines, String heading, List<T> items, Function<T, String> line) {
    lines.add("\n" + heading);
    lines.addAll(
        items.isEmpty()
            ? List.of("  none")
            : items.stream().map(item -> "  " + line.apply(item)).toList());
  }

  private static void addRules(List<String> lines, TableReport report) {
    List<String> declared = new ArrayList<>();
    report
        .declared()
        .indexes()
        .forEach(
            (column, settings) ->
                settings.forEach(
                    (setting, value) ->
                        declared.add(IndexSpec.key(column, setting) + " = " + value)));
    Optional.ofNullable(report.declared().retainFor())
        .ifPresent(time -> declared.add("cleanup.retain_for = " + time));
    Optional.ofNullable(report.history().retainAllFor())
        .ifPresent(time -> declared.add("cleanup.retain_all_for = " + time));
    Optional.ofNullable(report.expiry())
        .ifPresent(
            rule -> rule.properties().forEach((key, value) -> declared.add(key + " = " + value)));
    Optional.ofNullable(report.chunks())
        .ifPresent(
            rule -> rule.properties().forEach((key, value) -> declared.add(key + " = " + value)));
    if (!report.embeddings().isEmpty()) {
      section(
          lines,
          "Embeddings",
          report.embeddings(),
          column -> column.describe() + "; " + column.describeCounts());
    }
    section(lines, "Declared in the table", declared, line -> line);
    List<String> history = new ArrayList<>();
    if (report.history().thinnedBelow() > 0) {
      history.add(
          "thinned out below version %d, but for %s and tags"
              .formatted(report.history().thinnedBelow(), report.history().kept()));
    }
    report
        .history()
        .readers()
        .forEach(
            (reader, pin) ->
                history.add(
                    "the reader %s keeps version %d%s"
                        .formatted(
                            reader, pin.version(), pin.follows() ? " and all later ones" : "")));
    if (!history.isEmpty()) {
      section(lines, "History", history, line -> line);
    }
  }
}
