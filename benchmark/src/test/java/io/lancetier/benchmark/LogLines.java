package io.lancetier.benchmark;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.benchmark.LanceDb.Answers;
import io.lancetier.benchmark.LanceDb.Query;
import io.lancetier.lake.testing.Tables;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.stream.LongStream;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.flink.types.Row;
import org.lance.index.Index;

/** A log that begins with one day's rows, grows at a steady rate, and expires after a week. */
final class LogLines implements Workload {
  private static final Duration AGE = Duration.ofDays(7);
  private static final int PASSES = 20;

  private final long origin;
  private final long period;
  private final int rowsInACommit;
  private long commits;

  /** {@code period} is the time between two commits, and divides a day. */
  LogLines(Instant start, Duration period, int rowsInACommit) {
    this.origin = start.minus(Duration.ofDays(1)).toEpochMilli();
    this.period = period.toMillis();
    this.rowsInACommit = rowsInACommit;
    this.commits = Duration.ofDays(1).dividedBy(period);
  }

  static String filter(String comparison, Instant time) {
    return "time %s timestamp '%s'"
        .formatted(comparison, time.toString().replace('T', ' ').replace("Z", ""));
  }

  @Override
  public Schema schema() {
    return new Schema(
        List.of(
            Tables.SCHEMA.findField("id"),
            Field.nullable("time", new ArrowType.Timestamp(TimeUnit.MILLISECOND, null)),
            Tables.SCHEMA.findField("text")));
  }

  @Override
  public List<String> key() {
    return List.of();
  }

  @Override
  public List<Index> indexes() {
    return List.of(new Index("time", "zonemap", null, Map.of()));
  }

  @Override
  public Optional<Duration> expiry() {
    return Optional.of(AGE);
  }

  @Override
  public long firstId() {
    return Math.max(0, commits - AGE.toMillis() / period) * rowsInACommit;
  }

  @Override
  public long size() {
    return commits * rowsInACommit - firstId();
  }

  /**
   * A commit's rows lie in the second half of its period. The wall clock also runs by itself, and
   * so which rows have expired does not depend on how long the run takes.
   */
  @Override
  public Row row(long id) {
    long time =
        origin
            + id / rowsInACommit * period
            + period / 2
            + id % rowsInACommit * (period / 2) / rowsInACommit;
    SplittableRandom random = new SplittableRandom(id);
    String text =
        "GET /items/"
            + random.nextInt(100_000)
            + " took "
            + random.nextInt(500)
            + " ms, trace "
            + Long.toHexString(random.nextLong());
    return new Row(id, time, text, null);
  }

  @Override
  public List<Row> change() {
    long first = commits++ * rowsInACommit;
    return LongStream.range(first, first + rowsInACommit).mapToObj(this::row).toList();
  }

  @Override
  public Map<String, Double> query(LanceDb reader, Path table) throws IOException {
    Instant from = Instant.ofEpochMilli(origin + commits * period).minus(Duration.ofHours(1));
    Query lastHour = new Query(null, null, filter(">=", from), Integer.MAX_VALUE);
    Answers answers = reader.query(List.of(lastHour), PASSES, table).get(0);
    List<Long> expected =
        LongStream.iterate(
                commits * rowsInACommit - 1,
                id -> row(id).time() >= from.toEpochMilli(),
                id -> id - 1)
            .sorted()
            .boxed()
            .toList();
    assertThat(answers.ids().get(0).stream().sorted().toList()).isEqualTo(expected);
    return Map.of("last_hour_ms", answers.medianMillis());
  }
}
