package io.lancetier.lake.upsert;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.lancetier.engine.schema.Fields;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.ingest.AdmittedRows;
import io.lancetier.lake.ingest.RowFormat;
import io.lancetier.lake.ingest.TableWriter;
import io.lancetier.lake.ingest.WriteBudget;
import io.lancetier.lake.metadata.SequenceRule;
import io.lancetier.lake.testing.Faults;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.testing.TestSink;
import io.lancetier.lake.write.BadRowException;
import io.lancetier.lake.write.ColumnBuilder;
import io.lancetier.lake.write.TableTarget;
import io.lancetier.lake.write.WriteListener;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SequenceTest {
  private record Event(long id, int sequence, RowFormat.Kind kind) {}

  /** A delete with a sequence of -1 has none. */
  private record Format() implements RowFormat<Event> {
    @Override
    public List<String> columns() {
      return Fields.names(Tables.SCHEMA.getFields());
    }

    @Override
    public List<String> key() {
      return List.of("id");
    }

    @Override
    public Kind kind(Event event) {
      return event.kind;
    }

    @Override
    public String json(Event event) {
      return event.toString();
    }

    @Override
    public Consumer<Event> copier(List<ColumnBuilder> targets) {
      return event ->
          targets.forEach(
              column -> {
                if (event.sequence < 0 && column.field().getName().equals("revision")) {
                  column.appendNull(true);
                } else {
                  Tables.fill(List.of(column), event.id, event.sequence);
                }
              });
    }
  }

  @TempDir Path dir;
  private TableOptions options;
  private TestSink sink;

  @BeforeEach
  void start() {
    options = Tables.options(dir);
    TestSink.start(Tables.options(dir, "sequence_column", "revision"), "id");
    // This one goes by the rule that the table has stored.
    sink = TestSink.start(options, "id");
  }

  private static Event put(long id, int sequence) {
    return new Event(id, sequence, RowFormat.Kind.UPDATE_AFTER);
  }

  private static Event delete(long id, int sequence) {
    return new Event(id, sequence, RowFormat.Kind.DELETE);
  }

  private TestSink write(List<Event> events) {
    TableTarget target = TableTarget.open(options, Tables.SCHEMA, false);
    try (TableWriter<Event> writer =
        new TableWriter<>(
            new TableWriter.Place("", 0, columns -> target),
            new WriteBudget(options),
            WriteListener.NONE,
            (row, kind, bad) -> {
              throw bad;
            })) {
      AdmittedRows<Event> rows = AdmittedRows.only(new Format());
      events.forEach(event -> writer.write(rows, event));
      writer.finish().forEach(sink::collect);
    }
    return sink;
  }

  private Map<Long, Integer> commit(Event... events) {
    write(List.of(events)).checkpoint();
    return Tables.revisions(options);
  }

  @Test
  void theNewestEventOfEachKeyWinsInAnyOrderAndThroughRestartsAndCompaction() {
    Random random = new Random(7);
    Map<Long, Event> newest = new HashMap<>();
    for (int round = 0; round < 16; round++) {
      List<Event> events =
          IntStream.range(0, 30)
              .mapToObj(
                  i ->
                      random.nextInt(3) == 0
                          ? delete(random.nextInt(60), random.nextInt(40))
                          : put(random.nextInt(60), random.nextInt(40)))
              .toList();
      events.forEach(
          event ->
              newest.merge(
                  event.id, event, (old, next) -> next.sequence >= old.sequence ? next : old));
      String state = write(events).snapshot();
      if (round % 3 == 0) {
        try (Faults faults = new Faults(options)) {
          faults.before("commit rows", faults::crash);
          assertThat(faults.crashes(sink::complete)).isTrue();
        }
        sink = TestSink.restore(options, state, "id");
      }
      sink.complete();
      if (round == 10) {
        Tables.maintain(options);
      }
      assertThat(Tables.revisions(options))
          .as("round %d", round)
          .isEqualTo(
              newest.values().stream()
                  .filter(event -> event.kind != RowFormat.Kind.DELETE)
                  .collect(Collectors.toMap(Event::id, Event::sequence)));
    }
  }

  @Test
  void aDeleteWithoutAValueAppliesAndIsRememberedWithThatOfItsRow() {
    commit(put(1, 5));
    assertThat(commit(delete(1, -1))).isEmpty();
    assertThat(commit(put(1, 4))).isEmpty();
    assertThat(commit(put(1, 5))).containsExactly(Map.entry(1L, 5));
  }

  @Test
  void anUpdateThatGoesBackwardsLeavesTheRowAlsoIfABarrierCutsIt() {
    Event before = new Event(1, 5, RowFormat.Kind.UPDATE_BEFORE);
    commit(put(1, 5));
    assertThat(commit(before, put(1, 4))).containsExactly(Map.entry(1L, 5));
    commit(before);
    assertThat(commit(put(1, 4))).containsExactly(Map.entry(1L, 5));
  }

  @Test
  void aRowWithoutAValueIsBad() {
    assertThatThrownBy(() -> commit(put(1, -1)))
        .isInstanceOf(BadRowException.class)
        .hasMessageContaining("revision");
  }

  @Test
  void aRollbackForgetsTheDeletesThatItUndoes() {
    String state = write(List.of(put(2, 1))).stopWithSavepoint();
    commit(delete(1, 9));
    sink =
        TestSink.restore(
            Tables.options(
                dir,
                "on_rewind",
                "rollback",
                "rollback_from_version",
                "" + Tables.version(options)),
            state,
            "id");
    assertThat(commit(put(1, 3))).containsKey(1L);
  }

  @Test
  void maintenanceForgetsADeleteAfterItsRetention() {
    commit(delete(1, 9));
    Tables.maintain(options);
    assertThat(commit(put(1, 3))).isEmpty();
    SequenceRule.store(Tables.options(dir, "sequence_retention", "1s"));
    await()
        .until(
            () -> {
              Tables.maintain(options);
              return commit(put(1, 3)).containsKey(1L);
            });
  }
}
