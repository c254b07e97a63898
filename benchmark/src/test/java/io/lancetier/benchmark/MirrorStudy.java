package io.lancetier.benchmark;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.engine.store.Retry;
import io.lancetier.formats.support.Events;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.history.CommitNote;
import io.lancetier.lake.testing.Tables;
import io.lancetier.tests.support.Child;
import io.lancetier.tests.support.Cluster;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * The launcher mirrors files of Debezium's events into many tables, and then idles. Arguments: the
 * study's name, and the number of tables.
 */
final class MirrorStudy {
  private static final int ROUNDS = 16;
  private static final int EVENTS_PER_ROUND = 10_000;
  private static final int KEYS = 200;
  private static final Duration ROUND = Duration.ofSeconds(5);
  private static final Duration IDLE = Duration.ofSeconds(21);
  private static final Duration SAMPLE = Duration.ofMillis(100);
  private static final String FIELDS =
      String.join(
          ",",
          Events.field("id", "int64"),
          Events.field("revision", "int32"),
          Events.field("text", "string"),
          Events.field("x", "double"));

  private final Path folder;
  private final int count;
  private final Map<String, Double> most = new TreeMap<>();

  private MirrorStudy(Path folder, int count) {
    this.folder = folder;
    this.count = count;
  }

  public static void main(String[] args) throws Exception {
    Meter.serve(folder -> new MirrorStudy(folder, Integer.parseInt(args[1])).run());
  }

  private Map<String, Double> run() throws Exception {
    Path input = Files.createDirectories(folder.resolve("in"));
    Path job =
        Files.writeString(
            folder.resolve("job.yaml"),
            """
            mirrors:
              - source: {connector: filesystem, path: in, format: debezium-json, source.monitor-interval: 1s}
                primary_keys: {%s}
                sink: {warehouse: out}
            """
                .formatted(
                    IntStream.range(0, count)
                        .mapToObj(table -> "public.t" + table + ": id")
                        .collect(Collectors.joining(", "))));
    try (Child mirror =
        Child.start(folder, Map.of(), Path.of("bin/lance-tier").toAbsolutePath(), "run", job)) {
      for (int round = 0; round < ROUNDS; round++) {
        int first = round * EVENTS_PER_ROUND;
        Files.move(
            Files.write(
                folder.resolve("next"),
                IntStream.range(first, first + EVENTS_PER_ROUND).mapToObj(this::event).toList()),
            input.resolve("events-" + round));
        watch(mirror, ROUND);
      }
      while (!holdsAll()) {
        watch(mirror, ROUND);
      }
      long commits = commits();
      watch(mirror, IDLE);
      most.put("idle_commits", (double) (commits() - commits));
      mirror.terminate();
    }
    return most;
  }

  private String event(int number) {
    return Events.of(
        "public",
        "t" + number % count,
        FIELDS,
        "u",
        "'after':{'id':"
            + number / count % KEYS
            + ",'revision':"
            + number
            + ",'text':'row "
            + number
            + "','x':0.5}");
  }

  private Stream<TableOptions> tables() {
    return IntStream.range(0, count)
        .mapToObj(table -> Tables.options(folder.resolve("out/public/t" + table + ".lance")));
  }

  private boolean holdsAll() {
    return tables()
        .allMatch(
            table ->
                Cluster.Job.exists(table)
                    && Tables.revisions(table).values().stream()
                            .filter(
                                revision -> revision >= ROUNDS * EVENTS_PER_ROUND - count * KEYS)
                            .count()
                        == KEYS);
  }

  private long commits() {
    return tables()
        .mapToLong(
            table ->
                Tables.with(
                    table,
                    latest ->
                        LongStream.rangeClosed(1, latest.version())
                            .filter(
                                version ->
                                    latest.historyAt(version).flatMap(CommitNote::of).isPresent())
                            .count()))
        .sum();
  }

  /** Memory counts the maintenance workers too. */
  private void watch(Child mirror, Duration time) throws IOException {
    for (Instant end = Instant.now().plus(time); Instant.now().isBefore(end); Retry.pause(SAMPLE)) {
      assertThat(mirror.process().isAlive()).as(mirror.output()).isTrue();
      most.merge("threads_max", status(mirror.process().toHandle(), "Threads"), Math::max);
      most.merge(
          "rss_mb_max",
          Stream.concat(Stream.of(mirror.process().toHandle()), mirror.process().descendants())
                  .mapToDouble(process -> status(process, "VmRSS"))
                  .sum()
              / 1024,
          Math::max);
    }
  }

  private static double status(ProcessHandle process, String field) {
    try (Stream<String> lines = Files.lines(Path.of("/proc/" + process.pid() + "/status"))) {
      return lines
          .filter(line -> line.startsWith(field))
          .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
          .sum();
    } catch (IOException | UncheckedIOException ended) {
      return 0;
    }
  }
}
