package io.lancetier.benchmark;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.engine.StoredJson;
import io.lancetier.engine.table.HistoryEntry;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.formats.support.Events;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.history.Checkpointed;
import io.lancetier.lake.testing.Tables;
import io.lancetier.tests.e2e.FlinkHome;
import io.lancetier.tests.e2e.S3Store;
import io.lancetier.tests.support.Child;
import io.lancetier.tests.support.Cluster;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;

/**
 * What a checkpoint costs the committer, on a Flink cluster of three TaskManagers with S3. A mirror
 * gets one file of updates after the other. Arguments: the study's name, the writers, the tables,
 * the rows that each table starts with, and how many files there are.
 */
final class ScaleStudy {
  private static final int TASK_MANAGERS = 3;
  private static final int EVENTS = 10_000;

  /** A round of the last takes minutes, and making its tables in the job far longer. */
  private static final List<String> CASES =
      List.of(
          "2 1 1000000 4",
          "16 1 1000000 4",
          "128 1 1000000 4",
          "2 1 10000000 4",
          "2 10 0 4",
          "2 100 0 4",
          "2 1000 10 2");

  private static final String FIELDS =
      String.join(
          ",",
          Events.field("id", "int64"),
          Events.field("revision", "int32"),
          Events.field("tag", "string"));

  private final Path folder;
  private final int writers;
  private final int count;
  private final int rows;

  /** The first makes the tables or their lookup files. */
  private final int rounds;

  private ScaleStudy(Path folder, String[] args) {
    this.folder = folder;
    this.writers = Integer.parseInt(args[1]);
    this.count = Integer.parseInt(args[2]);
    this.rows = Integer.parseInt(args[3]);
    this.rounds = Integer.parseInt(args[4]);
  }

  /** The arguments of the cases that a part such as {@code scale} or {@code scale/2/100} names. */
  static String[] select(String part) {
    return CASES.stream()
        .map(arguments -> "scale " + arguments)
        .filter(arguments -> (arguments.replace(' ', '/') + "/").startsWith(part + "/"))
        .toArray(String[]::new);
  }

  public static void main(String[] args) throws Exception {
    Meter.serve(folder -> new ScaleStudy(Files.createDirectories(folder), args).run());
  }

  private Map<String, Double> run() throws Exception {
    FlinkHome flink = new FlinkHome(folder, writers / TASK_MANAGERS + 1);
    List<Child> taskManagers = new ArrayList<>();
    try (S3Store store = new S3Store(Files.createDirectories(folder.resolve("store")));
        Child jobManager = flink.startJobManager()) {
      List<TableOptions> tables =
          IntStream.range(0, count)
              .mapToObj(table -> S3Store.table("public/t" + table + ".lance", store.port()))
              .toList();
      tables.parallelStream()
          .filter(table -> rows > 0)
          .forEach(table -> TableStudies.fill(table, rows));
      for (int i = 0; i < TASK_MANAGERS; i++) {
        taskManagers.add(flink.startTaskManager());
      }
      flink.submit(1, jobFile(store.port()));
      List<Double> millis = new ArrayList<>();
      for (int round = 1; round <= rounds; round++) {
        millis.add(play(round, tables, jobManager));
      }
      Map<String, Double> figures =
          new TreeMap<>(
              Map.of(
                  "first_ms", millis.get(0), "commit_ms", Meter.median(millis.subList(1, rounds))));
      for (Child taskManager : taskManagers) {
        if (taskManager.output().contains("Lance committer (1/1)")) {
          figures.put(
              "committer_peak_rss_mb", Meter.megabytes("" + taskManager.process().pid(), "VmHWM"));
          figures.put("committer_live_heap_mb", liveHeap(taskManager));
        }
      }
      assertThat(Tables.with(tables.get(0), Snapshot::countRows))
          .isEqualTo(rows > 0 ? rows : EVENTS / count);
      return figures;
    } finally {
      for (Child taskManager : taskManagers) {
        taskManager.close();
      }
    }
  }

  private Path jobFile(int port) throws IOException {
    Files.createDirectories(folder.resolve("in"));
    Map<String, String> sink = new HashMap<>(FlinkContestant.access(Map.of("s3", "" + port)));
    sink.putAll(
        Map.of(
            "warehouse",
            "s3://lake",
            "sink.parallelism",
            "" + writers,
            "maintenance.enabled",
            "false"));
    return Files.writeString(
        folder.resolve("job.yaml"),
        """
        flink: {execution.checkpointing.interval: 5s}
        mirrors:
          - source: {connector: filesystem, path: in, format: debezium-json, source.monitor-interval: 200ms}
            primary_keys: {%s}
            sink: %s
        """
            .formatted(
                IntStream.range(0, count)
                    .mapToObj(table -> "public.t" + table + ": id")
                    .collect(joining(", ")),
                StoredJson.MAPPER.writeValueAsString(sink)));
  }

  private long idOf(int event) {
    return rows > 0 ? event / count * 7_368_787L % rows : event / count;
  }

  /**
   * The time from the barriers of the round's checkpoints until the last of their rows can be read.
   */
  private double play(int round, List<TableOptions> tables, Child jobManager) throws Exception {
    Files.move(
        Files.write(
            folder.resolve("next"),
            IntStream.range(0, EVENTS)
                .mapToObj(
                    event ->
                        Events.of(
                            "public",
                            "t" + event % count,
                            FIELDS,
                            "u",
                            "'after':{'id':"
                                + idOf(event)
                                + ",'revision':"
                                + round
                                + ",'tag':'t'}"))
                .toList()),
        folder.resolve("in/events-" + round));
    long start = System.currentTimeMillis();
    Map<Long, Long> waits = new HashMap<>();
    for (TableOptions table : tables) {
      Callable<Boolean> landed =
          () ->
              Cluster.Job.exists(table)
                  && Tables.with(table, latest -> hasLanded(latest, round, start, waits));
      // Most tables have their rows by now, and a wait begins with a pause.
      if (!landed.call()) {
        jobManager.awaitThat(landed);
      }
    }
    return waits.values().stream().mapToLong(wait -> wait).sum();
  }

  /** Also notes the longest wait for each checkpoint since {@code start}. */
  private boolean hasLanded(Snapshot latest, int round, long start, Map<Long, Long> waits) {
    if (latest.time().toEpochMilli() < start
        || Tables.ids(latest, new Scan().filter("revision = " + round), false).size()
            < EVENTS / count) {
      return false;
    }
    for (long version = latest.version(); version > 0; version--) {
      HistoryEntry entry = latest.historyAt(version).orElseThrow();
      if (entry.time().toEpochMilli() < start) {
        break;
      }
      Checkpointed.of(entry)
          .ifPresent(
              commit ->
                  waits.merge(
                      commit.checkpoint(),
                      entry.time().toEpochMilli() - commit.preparedAt(),
                      Math::max));
    }
    return true;
  }

  private double liveHeap(Child taskManager) throws Exception {
    try (Child jcmd =
        Child.start(
            folder,
            Map.of(),
            Path.of(System.getProperty("java.home"), "bin", "jcmd"),
            taskManager.process().pid(),
            "GC.class_histogram")) {
      return Long.parseLong(FlinkHome.extract(jcmd.succeed(), "Total +\\d+ +(\\d+)")) / 1048576.0;
    }
  }
}
