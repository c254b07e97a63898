package io.lancetier.benchmark;

import static java.util.function.Predicate.not;
import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.benchmark.FileLedger.Bytes;
import io.lancetier.benchmark.FileLedger.Kind;
import io.lancetier.benchmark.Workload.Row;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.testing.Tables;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * Plays the days of one table. The arguments are {@code soak}, {@code search} or {@code log}, the
 * multiple of the usual size, and {@code ours} or {@code lancedb}. A figure's name is its day, a
 * slash and what it measures.
 */
final class SoakRun {
  private static final int DAYS = Integer.getInteger("soak.days", 30);
  private static final int STEPS = Integer.getInteger("soak.steps", 2);
  private static final int COMMITS = Integer.getInteger("soak.commits", 4);
  private static final int DOCUMENTS = Integer.getInteger("soak.documents", 50_000);
  private static final int LINES_A_DAY = Integer.getInteger("soak.lines", 32_000);
  private static final int SKEW = 5;
  private static final Duration PERIOD = Duration.ofDays(1).dividedBy((long) STEPS * COMMITS);

  private final DrivenClock clock = new DrivenClock();
  private final Path table;
  private final Workload workload;
  private final FileLedger ledger;

  private SoakRun(Path table, boolean log, int scale) {
    if (Duration.ofDays(1).toSeconds() % ((long) STEPS * COMMITS) != 0) {
      throw new IllegalArgumentException(
          "soak.steps times soak.commits must divide a day's seconds");
    }
    this.table = table;
    ledger = new FileLedger(table);
    workload =
        log
            ? new LogLines(clock.played(), PERIOD, scale * (LINES_A_DAY / STEPS / COMMITS))
            : new Documents(scale * DOCUMENTS, DOCUMENTS / 100 / COMMITS, SKEW);
  }

  public static void main(String[] args) throws Exception {
    Meter.serve(
        folder ->
            new SoakRun(
                    Files.createDirectories(folder).resolve("t.lance"),
                    args[1].equals("log"),
                    Integer.parseInt(args[2]))
                .run(args[3].equals("ours")));
  }

  private Map<String, Double> run(boolean ours) throws IOException {
    Map<String, Double> figures = new TreeMap<>();
    try (Keeper keeper =
            ours ? new SinkKeeper(table, workload) : new LanceDbKeeper(table, workload);
        LanceDb reader = new LanceDb()) {
      Bytes load = ledger.takeWritten();
      double liveBytesOfARow = (load.all() - load.of(Kind.REST)) / workload.size();
      for (int day = 1; day <= DAYS; day++) {
        Map<String, Double> today = play(keeper, reader);
        today.put(
            "stored_per_live_byte", ledger.storedBytes() / (liveBytesOfARow * workload.size()));
        today.putAll(workload.query(reader, table));
        String prefix = day + "/";
        today.forEach((name, value) -> figures.put(prefix + name, value));
      }
      // A job lets expired rows stay for a while, and the check allows none.
      if (keeper instanceof SinkKeeper sink && workload.expiry().isPresent()) {
        sink.maintainWhole();
      }
    }
    workload.check(table);
    return figures;
  }

  private Map<String, Double> play(Keeper keeper, LanceDb reader) throws IOException {
    List<Double> commits = new ArrayList<>();
    double maintenance = 0;
    double rows = 0;
    double bytes = 0;
    double memory = 0;
    for (int step = 0; step < STEPS; step++) {
      for (int commit = 0; commit < COMMITS; commit++) {
        clock.advance(PERIOD);
        List<Row> changes = workload.change();
        rows += changes.size();
        bytes += changes.stream().mapToLong(Row::bytes).sum();
        commits.add(keeper.commit(changes));
        ledger.look();
      }
      maintenance += keeper.maintain();
      ledger.look();
      memory =
          Math.max(
              memory,
              keeper
                  .processes()
                  .filter(not(reader.process()::equals))
                  .mapToDouble(SoakRun::megabytes)
                  .sum());
    }
    assertThat(Tables.with(Tables.options(table), Snapshot::time))
        .as("the time of the latest version")
        .isBetween(clock.played(), Instant.now());
    Bytes written = ledger.takeWritten();
    Map<String, Double> figures = new TreeMap<>();
    figures.put("written_per_changed_byte", written.all() / bytes);
    figures.put("data_written_mb", written.of(Kind.DATA) / 1e6);
    figures.put("index_written_mb", written.of(Kind.INDEXES) / 1e6);
    figures.put("rest_written_mb", written.of(Kind.REST) / 1e6);
    figures.put("files", (double) ledger.files());
    figures.put("versions", (double) ledger.versions());
    figures.put("commit_ms", Meter.median(commits));
    figures.put(
        "ms_per_1000_changed_rows",
        1000 * (commits.stream().reduce(0.0, Double::sum) + maintenance) / rows);
    figures.put("rss_mb", memory);
    return figures;
  }

  private static double megabytes(ProcessHandle process) {
    try {
      return Meter.megabytes(Long.toString(process.pid()), "VmRSS");
    } catch (UncheckedIOException e) {
      // An idle worker may end at any moment.
      return 0;
    }
  }
}
