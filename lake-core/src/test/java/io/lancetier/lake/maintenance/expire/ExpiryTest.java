package io.lancetier.lake.maintenance.expire;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lancetier.engine.ConfigException;
import io.lancetier.engine.file.WrittenFile;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.commit.CommitListener;
import io.lancetier.lake.commit.SinkCommits;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.evolve.SchemaEvolution;
import io.lancetier.lake.evolve.TableRules;
import io.lancetier.lake.maintenance.MaintenancePlan;
import io.lancetier.lake.testing.Faults;
import io.lancetier.lake.testing.Outside;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.testing.TestSink;
import io.lancetier.lake.write.FixedColumn;
import io.lancetier.lake.write.WriterOutput;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.LongUnaryOperator;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.DateUnit;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class ExpiryTest {
  private static final ArrowType MICROS = new ArrowType.Timestamp(TimeUnit.MICROSECOND, "UTC");

  @TempDir Path dir;
  private final Instant now = Instant.now();
  private Schema schema = schemaWith(MICROS);

  private static Schema schemaWith(ArrowType time) {
    return new Schema(List.of(Tables.SCHEMA.findField("id"), Field.nullable("at", time)));
  }

  private TableOptions plain(String... more) {
    return Tables.options(dir, more);
  }

  private TableOptions ruled(String... more) {
    return plain(more).with(Map.of("expiry.column", "at", "expiry.after", "30d"));
  }

  /**
   * Each row is as many hours old as {@code hours} says of its id. It has no time for a negative
   * number.
   */
  private List<WrittenFile> write(long from, long to, LongUnaryOperator hours) {
    return Tables.write(
        plain(),
        schema,
        Tables.range(from, to),
        (columns, id) -> {
          ((FixedColumn) columns.get(0)).append(id);
          long age = hours.applyAsLong(id);
          Instant time = now.minus(Duration.ofHours(age));
          ArrowType type = columns.get(1).field().getType();
          if (age < 0) {
            columns.get(1).appendNull(true);
          } else if (type instanceof ArrowType.Timestamp stamp) {
            ((FixedColumn) columns.get(1))
                .append(
                    time.getEpochSecond() * (long) Math.pow(10, Fields.digits(stamp.getUnit())));
          } else {
            long day = time.getEpochSecond() / 86_400;
            ((FixedColumn) columns.get(1))
                .append(((ArrowType.Date) type).getUnit() == DateUnit.DAY ? day : day * 86_400_000);
          }
        });
  }

  private void append(long from, long to, LongUnaryOperator hours) {
    Tables.commit(plain(), write(from, to, hours));
  }

  /** As the command does. */
  private static void maintain(TableOptions options) {
    TableRules.store(options, false);
    Tables.maintain(options);
  }

  private List<String> planFor(TableOptions options) {
    return Tables.with(
        options, latest -> MaintenancePlan.of(latest, options, true, true, now).describe());
  }

  static Stream<ArrowType> types() {
    return Stream.of(
        MICROS,
        new ArrowType.Timestamp(TimeUnit.SECOND, null),
        new ArrowType.Timestamp(TimeUnit.NANOSECOND, null),
        new ArrowType.Date(DateUnit.DAY),
        new ArrowType.Date(DateUnit.MILLISECOND));
  }

  @ParameterizedTest
  @MethodSource("types")
  void aStoredRuleDeletesTheOldRowsAndKeepsNulls(ArrowType type) {
    schema = schemaWith(type);
    append(0, 10, id -> 32 * 24);
    append(10, 20, id -> id % 2 == 0 ? 32 * 24 : 29 * 24);
    append(20, 30, id -> id == 25 ? -1 : 32 * 24);
    append(30, 32, id -> 0);
    long version = Tables.version(plain());
    assertThat(planFor(ruled()))
        .anyMatch(
            line ->
                line.matches(
                    "expire 24 rows and about [1-9][0-9,]* bytes by 'at': drop 1 fragment whole,"
                        + " and delete from 2"));
    assertThat(Tables.version(plain())).isEqualTo(version);
    assertThat(dir.resolve("_lance_tier/time-ranges.lance")).doesNotExist();

    TableRules.store(ruled(), false);
    Tables.maintain(plain());

    assertThat(Tables.ids(plain())).containsExactly(11L, 13L, 15L, 17L, 19L, 25L, 30L, 31L);
    assertThat(planFor(plain())).isEmpty();

    TableRules.store(plain("expiry.after", "none"), false);
    append(40, 41, id -> 99 * 24);
    Tables.maintain(plain());
    assertThat(Tables.ids(plain())).contains(40L);
  }

  @Test
  void aWholeFragmentGoesWithoutBeingReadAndLeavesTheIndexes() throws IOException {
    append(0, 10, id -> 20 * 24);
    Set<String> old = Tables.files(plain(), "data");
    append(10, 20, id -> 0);
    maintain(ruled("index.id.type", "btree", "index.at.type", "zonemap"));
    for (String file : old) {
      Files.write(dir.resolve("data").resolve(file), new byte[0]);
    }

    maintain(plain("expiry.column", "at", "expiry.after", "10d"));

    assertThat(Tables.ids(plain())).isEqualTo(Tables.range(10, 20));
    assertThat(Tables.report(plain()).indexes())
        .hasSize(2)
        .allMatch(index -> index.deadFragments() == 0 && index.indexedRows() == 10);
  }

  @Test
  void compactionKeepsEachStretchOfTimeInFragmentsOfItsOwn() {
    for (long day = 0; day < 24; day++) {
      long hours = (24 - day) * 24;
      append(day * 20, day * 20 + 10, id -> hours);
      append(day * 20 + 10, day * 20 + 20, id -> hours - 12);
    }
    maintain(ruled());

    // A window is three days, and so holds at most 60 of these rows.
    assertThat(Tables.with(plain(), Snapshot::fragments))
        .hasSizeLessThan(16)
        .allMatch(fragment -> fragment.rows() <= 60);
    assertThat(planFor(plain("expiry.column", "at", "expiry.after", "13d")).get(0))
        .matches(".*delete from [01]");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void anUpsertThatRacesItKeepsItsNewerRow(boolean expiryFirst) {
    append(0, 4, id -> 40 * 24);
    append(4, 8, id -> id < 6 ? 40 * 24 : 0);
    TestSink sink =
        TestSink.start(
            TestSink.setup(
                plain(), schema, List.of("id"), CommitListener.NONE, InstantSource.system()),
            null);
    sink.collect(
            new WriterOutput(
                0,
                Stream.of(write(1, 2, id -> 0), write(5, 7, id -> 0))
                    .flatMap(List::stream)
                    .toList(),
                List.of()))
        .snapshot();
    TableRules.store(ruled(), false);
    Runnable expire = () -> Tables.cycle(plain());

    try (Faults faults =
        new Faults(plain()).before("commit rows", expiryFirst ? expire : sink::complete)) {
      (expiryFirst ? (Runnable) sink::complete : expire).run();
      assertThat(faults.allFired()).isTrue();
    }

    assertThat(Tables.ids(plain())).containsExactly(1L, 5L, 6L, 7L);
  }

  @Test
  void aRuleThatIsWithdrawnMeanwhileDeletesNothing() {
    append(0, 4, id -> 40 * 24);
    TableRules.store(ruled(), false);
    try (Faults faults =
        new Faults(plain())
            .before(
                "commit rows",
                () -> {
                  TableRules.store(plain("expiry.after", "none"), false);
                  Faults.storeFails();
                })) {
      // A job's own properties still have the rule.
      Tables.cycle(ruled());
      assertThat(faults.allFired()).isTrue();
    }
    assertThat(Tables.ids(plain())).hasSize(4);
  }

  @Test
  void rowsThatARestoreBringsBackAreJudgedByTheirOwnTimes() {
    append(0, 6, id -> id == 0 ? 0 : id == 1 ? 40 * 24 : 20 * 24);
    long before = Tables.version(plain());
    new Outside(plain()).delete("id = 0");
    maintain(ruled("compaction.deleted_ratio", "1"));
    new Outside(plain()).restore(before);

    maintain(ruled("compaction.deleted_ratio", "1"));
    assertThat(Tables.ids(plain())).containsExactly(0L, 2L, 3L, 4L, 5L);
    maintain(plain("expiry.column", "at", "expiry.after", "10d"));
    assertThat(Tables.ids(plain())).containsExactly(0L);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "att|30d|Did you mean 'at'",
        "id|30d|but column 'id' is BIGINT",
        "at|30|an age of at least 1s",
        "at|6m|in s, min, h or d",
        "at|0d|an age",
        "at|-1d|an age",
        "at|1 month|an age",
        "at||together",
        "|30d|together"
      })
  void aWrongRuleIsRefusedBeforeAnythingIsDeleted(String column, String after, String message) {
    append(0, 4, id -> 400 * 24);
    Map<String, String> rule = new HashMap<>();
    Optional.ofNullable(column).ifPresent(given -> rule.put("expiry.column", given));
    Optional.ofNullable(after).ifPresent(given -> rule.put("expiry.after", given));

    assertThatThrownBy(() -> TableRules.store(plain().with(rule), false))
        .isInstanceOf(ConfigException.class)
        .hasMessageContaining(message);
    Tables.maintain(plain());
    assertThat(Tables.ids(plain())).hasSize(4);
  }

  @Test
  void aRuleWhoseColumnIsGoneFailsAloneAndSaysWhy() {
    Tables.range(0, 8).forEach(id -> append(id, id + 1, same -> 40 * 24));
    TableRules.store(ruled(), false);
    new SchemaEvolution(plain()).rename("at", "seen");

    assertThatThrownBy(() -> Tables.maintain(plain()))
        .hasMessageContaining("'expiry.column' is 'at', which is not a top-level column");
    assertThat(Tables.ids(plain())).hasSize(8);
    assertThat(Tables.report(plain()).fragments()).isOne();
  }

  @Test
  void expiryKeepsNoSinkFromARollback() {
    append(0, 2, id -> 40 * 24);
    Function<TableOptions, SinkCommits.Setup> setup =
        options ->
            TestSink.setup(options, schema, List.of(), CommitListener.NONE, InstantSource.system());
    TestSink sink = TestSink.start(setup.apply(ruled()), null);
    String savepoint =
        sink.collect(new WriterOutput(0, write(2, 3, id -> 0), List.of())).checkpoint();
    sink.collect(new WriterOutput(0, write(3, 4, id -> 0), List.of())).checkpoint();
    Tables.maintain(plain());

    TestSink.restore(
        setup.apply(
            ruled("on_rewind", "rollback", "rollback_from_version", "" + Tables.version(plain()))),
        savepoint);
    Tables.maintain(plain());

    assertThat(Tables.ids(plain())).containsExactly(2L);
  }

  /** The log is in order of time, with a row for each ten seconds. */
  @Test
  void aZoneMapFindsTheLastHoursThroughDeletesAndCompactionAndReadsLittleElse() {
    TableOptions options = plain("index.at.type", "zonemap", "compaction.min_fragments", "3");
    LongUnaryOperator hours = id -> (240_000 - id) / 360;
    String recent =
        "at > TIMESTAMP '"
            + LocalDateTime.ofInstant(now.minusSeconds(5400), ZoneOffset.UTC)
                .withNano(0)
                .format(DateTimeFormatter.ISO_LOCAL_DATE_TIME)
            + "'";
    for (long from = 0; from < 240_000; from += 40_000) {
      append(from, from + 40_000, hours);
      new Outside(options).delete("id % 101 = " + from / 40_000);
      Tables.maintain(options);
      Tables.with(
          options,
          latest -> {
            for (String filter : List.of(recent, recent.replace('>', '<') + " AND id % 997 = 0")) {
              assertThat(Tables.ids(latest, new Scan().filter(filter), false))
                  .isEqualTo(Tables.ids(latest, new Scan().filter(filter).withoutIndexes(), false));
            }
            return true;
          });
    }

    assertThat(Tables.report(options).maintenance().rowsRewritten()).isPositive();
    assertThat(Tables.report(options).indexes())
        .singleElement()
        .matches(index -> index.unindexedRows() == 0);
    assertThat(bytesRead(new Scan().filter(recent)))
        .isLessThan(bytesRead(new Scan().filter(recent).withoutIndexes()) / 4);
  }

  private long bytesRead(Scan scan) {
    return Tables.with(
        plain(),
        latest -> {
          try (Batches batches = latest.scan(scan.columns(List.of("at")))) {
            long rows = 0;
            while (batches.next()) {
              rows += batches.batch().getRowCount();
            }
            assertThat(rows).isBetween(600L, 720L);
            return batches.bytesRead();
          }
        });
  }
}
