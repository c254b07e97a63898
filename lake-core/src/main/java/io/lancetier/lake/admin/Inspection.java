package io.lancetier.lake.admin;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.lancetier.engine.Spelling;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.IndexSpec;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.embed.FillPlan;
import io.lancetier.lake.maintenance.MaintenancePlan;
import io.lancetier.lake.maintenance.TableReport;
import io.lancetier.lake.read.Versions;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A table's health, where its bytes are, and what maintenance will do next. The last two are told
 * of the latest version alone.
 */
public record Inspection(TableReport report, @Nullable Storage storage, List<String> next)
    implements Report {
  public static Inspection of(Snapshot version, TableOptions options) {
    TableReport report = TableReport.of(version, options, true);
    return Versions.isPinned(options)
        ? new Inspection(report, null, List.of())
        : new Inspection(report, Storage.of(version), plan(version, options));
  }

  /** A line for each thing that {@code maintain} would do. */
  public static List<String> plan(Snapshot latest, TableOptions options) {
    return Stream.concat(
            FillPlan.describe(latest, options).stream(),
            MaintenancePlan.of(latest, options, true, true, Instant.now()).describe().stream())
        .toList();
  }

  @Override
  public Object json() {
    return StoredJson.MAPPER
        .<ObjectNode>valueToTree(report)
        .putPOJO("storage", storage)
        .putPOJO("next", next);
  }

  @Override
  public List<String> lines() {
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
        "Fragments: %,d, of which %,d under half of the target size"
            .formatted(report.fragments(), report.smallFragments()),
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
    maintenance.lastGroups().forEach(group -> status.add(group.describe()));
    section(lines, "Maintenance", status, line -> line);
    if (storage != null) {
      section(
          lines,
          "Storage: %,d bytes".formatted(storage.total()),
          List.copyOf(storage.parts().entrySet()),
          part -> "%,15d %s".formatted(part.getValue(), part.getKey().replace('_', ' ')));
      section(lines, "Next in maintenance", next, line -> line);
    }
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
