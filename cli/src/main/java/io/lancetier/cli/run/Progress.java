package io.lancetier.cli.run;

import static io.lancetier.engine.Spelling.count;

import io.lancetier.cli.console.Console;
import io.lancetier.cli.job.JobFile;
import io.lancetier.engine.Spelling;
import io.lancetier.engine.store.Retry;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.lake.config.EmbedSpec;
import io.lancetier.lake.config.SinkTables;
import io.lancetier.lake.config.TableName;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.config.Warehouse;
import io.lancetier.lake.maintenance.TableReport;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.flink.metrics.reporter.MetricReporter;
import org.jspecify.annotations.Nullable;

/** Follows the job in this JVM, for the progress line and the summary. */
public final class Progress {
  private static final Duration TERMINAL_INTERVAL = Duration.ofMillis(500);
  private static final Duration LOG_INTERVAL = Duration.ofSeconds(10);

  private static final int TABLES_SHOWN = 3;

  private final Console console;
  private final List<Warehouse> warehouses;
  private final Map<String, Long> committedByTable = new HashMap<>();
  private final Duration interval;
  private final JobMetrics metrics = new JobMetrics(this::onStep);
  private final List<MetricReporter> reporters = new ArrayList<>(List.of(metrics));
  private @Nullable Instant lastCommit;
  private long committed;
  private volatile Instant lastStep = Instant.now();
  private Instant lastTick = Instant.now();
  private long writtenAtLastTick;

  public Progress(Console console, List<Warehouse> warehouses) {
    this.warehouses = warehouses;
    this.console = console;
    this.interval = console.isTerminal() ? TERMINAL_INTERVAL : LOG_INTERVAL;
  }

  /** The reporters that the job's clusters must have. */
  List<MetricReporter> reporters() {
    return reporters;
  }

  Progress alsoTo(List<MetricReporter> others) {
    reporters.addAll(others);
    return this;
  }

  /** How many rows have been committed or deleted, over all attempts. */
  long committedRows() {
    return metrics.total("committedRows") + metrics.total("deletedRows");
  }

  private void onStep(String table, String message) {
    lastStep = Instant.now();
    console.note(table.isEmpty() ? message : shortName(table) + ": " + message);
  }

  private String shortName(String table) {
    return warehouses.stream()
        .flatMap(warehouse -> warehouse.nameAt(table).stream())
        .findFirst()
        .map(TableName::toString)
        .orElse(table.substring(table.lastIndexOf('/') + 1));
  }

  /** The ids of the tables that a mirror has had, in this run or in its saved state. */
  List<String> tablesOf(Warehouse warehouse) {
    return metrics.byTable("committedRows").keySet().stream()
        .sorted()
        .flatMap(
            table ->
                warehouse
                    .shared()
                    .deadLetterPath()
                    .filter(place -> place.uri().equals(table))
                    .map(SinkTables::idOfDeadLetters)
                    .or(() -> warehouse.nameAt(table).map(TableName::id))
                    .stream())
        .toList();
  }

  /** With many tables, the few that have gained the most rows since the last line. */
  private String busiestTables() {
    Map<String, Long> gains = new HashMap<>();
    if (!warehouses.isEmpty()) {
      metrics
          .byTable("committedRows")
          .forEach(
              (table, rows) ->
                  gains.put(
                      table,
                      rows - Objects.requireNonNullElse(committedByTable.put(table, rows), 0L)));
    }
    return gains.isEmpty()
        ? ""
        : "; "
            + count(gains.size(), "table", "tables")
            + gains.entrySet().stream()
                .filter(table -> table.getValue() > 0)
                .sorted(Map.Entry.<String, Long>comparingByValue().reversed())
                .limit(TABLES_SHOWN)
                .map(table -> ", %s +%,d".formatted(shortName(table.getKey()), table.getValue()))
                .collect(Collectors.joining());
  }

  private String waitingTables() {
    return metrics.waiting().stream()
        .limit(TABLES_SHOWN)
        .map(table -> "; " + shortName(table.getKey()) + " waits: " + table.getValue())
        .collect(Collectors.joining());
  }

  private static String outage() {
    return Retry.outage().map(cause -> "; trying again: " + cause).orElse("");
  }

  void tick() {
    long now = metrics.total("committedRows");
    if (now != committed) {
      committed = now;
      lastCommit = Instant.now();
    }
    whenDue(
        elapsed -> {
          long rows = metrics.total("numRecordsSend");
          Instant commit = lastCommit;
          String line =
              "%,d rows, %,d rows/s, %,d committed, %s"
                  .formatted(
                      rows,
                      (rows - writtenAtLastTick) * 1000 / elapsed.toMillis(),
                      committed,
                      commit == null
                          ? "no commit yet"
                          : "last commit " + secondsSince(commit) + "s ago");
          writtenAtLastTick = rows;
          String waiting = waitingTables();
          return line + busiestTables() + (waiting.isEmpty() ? outage() : waiting);
        });
  }

  void startMaintenance() {
    console.note("Compacting and building indexes.");
    lastStep = Instant.now();
    lastTick = lastStep;
  }

  void tickMaintenance() {
    whenDue(
        elapsed ->
            "still compacting or indexing; the last step ended "
                + secondsSince(lastStep)
                + "s ago");
  }

  private void whenDue(Function<Duration, String> line) {
    Duration elapsed = Duration.between(lastTick, Instant.now());
    if (elapsed.compareTo(interval) >= 0) {
      lastTick = Instant.now();
      console.status(line.apply(elapsed));
    }
  }

  private static long secondsSince(Instant time) {
    return Duration.between(time, Instant.now()).toSeconds();
  }

  /** What this run did to each table of a mirror, and what its job file names in vain. */
  List<String> summary(JobFile.Mirror mirror) {
    Warehouse warehouse = mirror.warehouse();
    List<String> ids =
        tablesOf(warehouse).stream().filter(id -> Warehouse.nameOf(id).isPresent()).toList();
    List<String> names = ids.stream().map(id -> TableName.ofId(id).toString()).toList();
    List<String> lines =
        new ArrayList<>(ids.stream().map(id -> summary(warehouse.byId(id))).toList());
    metrics
        .byTable("badRows")
        .forEach(
            (table, rows) -> {
              if (rows > 0
                  && (table.equals(warehouse.uri())
                      || warehouse
                          .nameAt(table)
                          .filter(name -> !ids.contains(name.id()))
                          .isPresent())) {
                lines.add(
                    badRows(
                                rows,
                                warehouse
                                    .nameAt(table)
                                    .map(warehouse::table)
                                    .orElse(warehouse.shared()))
                            .strip()
                        + (table.equals(warehouse.uri()) ? "" : ", of " + shortName(table)));
              }
            });
    if (ids.isEmpty()) {
      lines.add("Wrote no table to " + warehouse);
    }
    Stream.concat(
            warehouse.overriddenKeys().keySet().stream(),
            mirror.selection().keys().keySet().stream())
        .distinct()
        .filter(name -> !names.contains(name))
        .forEach(
            name ->
                console.note(
                    "warning: the job file names the table "
                        + name
                        + ", which has had no rows."
                        + Spelling.suggest(name, names)));
    return lines;
  }

  private static String badRows(long rows, TableOptions options) {
    return rows == 0
        ? ""
        : "\n  %s %s"
            .formatted(
                count(rows, "bad row", "bad rows"),
                options.deadLetters().map(place -> "went to " + place).orElse("skipped"));
  }

  /** What this run did to a table. */
  String summary(TableOptions options) {
    String table = options.location().uri();
    long deleted = metrics.of(table, "deletedRows");

    String replaced = deleted == 0 ? "" : ", replacing or deleting %,d,".formatted(deleted);
    String bad = badRows(metrics.of(table, "badRows"), options);
    return "Wrote %s%s to %s%s"
        .formatted(
            count(metrics.of(table, "committedRows"), "row", "rows"),
            replaced,
            describe(options),
            bad);
  }

  public static String describe(TableOptions options) {
    TableReport report =
        new LanceTable(options).withLatest(latest -> TableReport.of(latest, options, false));
    return "%s (version %d: %s, %s, %s)%s"
        .formatted(
            report.path(),
            report.version(),
            count(report.rows(), "row", "rows"),
            count(report.fragments(), "fragment", "fragments"),
            count(report.indexes().size(), "index", "indexes"),
            report.embeddings().stream()
                .map(
                    column ->
                        "\n  "
                            + column.describe()
                            + (column.waitingRows() > 0
                                    && options.reachableModel(column.column()).isEmpty()
                                ? "\n  To fill them, run maintain with -o "
                                    + EmbedSpec.key(column.column(), "endpoint")
                                    + "=URL"
                                : ""))
                .collect(Collectors.joining()));
  }
}
