package io.lancetier.lake.commit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.schema.SchemaException;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.engine.table.UnwritableException;
import io.lancetier.lake.config.TableName;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.config.Warehouse;
import io.lancetier.lake.evolve.EvolvingTarget;
import io.lancetier.lake.evolve.SchemaEvolution;
import io.lancetier.lake.ingest.WriteResult;
import io.lancetier.lake.lease.Lease;
import io.lancetier.lake.metadata.Origin;
import io.lancetier.lake.schema.SchemaChange;
import io.lancetier.lake.schema.SourceNotes;
import io.lancetier.lake.testing.Outside;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.write.Appenders;
import io.lancetier.lake.write.ColumnBuilder;
import io.lancetier.lake.write.FixedColumn;
import io.lancetier.lake.write.RowWriter;
import io.lancetier.lake.write.WriteListener;
import io.lancetier.lake.write.WriterOutput;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The commits of a sink of many tables, driven step by step. */
class ManyTablesTest {
  @TempDir Path dir;
  private final Map<String, TableCommits> opened = new TreeMap<>();
  private final Map<String, String> waiting = new ConcurrentHashMap<>();
  private Warehouse warehouse;
  private SinkCommits commits;
  private long checkpoint;

  private final SinkCommits.Observer observer =
      new SinkCommits.Observer() {
        @Override
        public CommitListener listenerFor(String table, TableOptions options) {
          return new CommitListener() {
            @Override
            public void waiting(String reason) {
              waiting.put(table, reason);
            }
          };
        }

        @Override
        public void opened(String table, TableCommits its) {
          synchronized (opened) {
            opened.put(table, its);
          }
        }
      };

  @BeforeEach
  void start() {
    warehouse = new Warehouse(Map.of("warehouse", dir.toString(), "retry_timeout", "0s"));
    commits = SinkCommits.start(setup(), null);
  }

  private SinkCommits.Setup setup() {
    return new SinkCommits.Setup(
        TableOpener.discovering(warehouse), observer, InstantSource.system());
  }

  private TableOptions table(String name) {
    return warehouse.table(new TableName("db", name));
  }

  /** A writer of its own sends one row, whose every column holds {@code value}. */
  private void write(int writer, String name, long value, Field... columns) {
    EvolvingTarget target = new EvolvingTarget(table(name));
    Schema schema = new Schema(List.of(columns));
    target.admit(schema, List.of(), Optional.of(new Origin(name, "")), SourceNotes.NONE);
    try (RowWriter rows =
        target.of(Fields.names(schema.getFields())).newWriter(WriteListener.NONE)) {
      rows.write(
          value,
          same -> {
            for (ColumnBuilder column : rows.columns()) {
              if (column.field().getType() instanceof ArrowType.Decimal) {
                new Appenders.Decimals((FixedColumn) column).append(BigDecimal.valueOf(value));
              } else {
                ((FixedColumn) column).append(value);
              }
            }
          });
      commits.collect(
          new WriteResult(
              "db/" + name, List.of(), new WriterOutput(writer, rows.finish(), List.of())));
    }
  }

  private SinkState checkpoint() {
    String state = SinkState.JSON.write(commits.prepare(++checkpoint));
    opened.values().forEach(table -> table.commitThrough(checkpoint, false));
    return SinkState.read(state);
  }

  private static Field number(String name) {
    return Field.nullable(name, new ArrowType.Int(64, true));
  }

  private static Field price(int precision, int scale) {
    return Field.nullable("price", new ArrowType.Decimal(precision, scale, 128));
  }

  private SinkState troubleInOneOfTwo() {
    List.of("a", "b").forEach(name -> write(0, name, 1, number("id")));
    checkpoint();
    new Outside(table("a")).setWriterFlags(1L << 15);
    List.of("a", "b").forEach(name -> write(0, name, 2, number("id"), number("added")));
    checkpoint();
    return checkpoint();
  }

  @Test
  void aTableThatCannotCommitHoldsItsRowsThroughARestartWhileTheOthersGoOn() {
    commits = SinkCommits.restore(setup(), troubleInOneOfTwo());
    List.of("a", "b").forEach(name -> write(0, name, 3, number("id")));
    checkpoint();
    assertThat(Tables.ids(table("a"))).containsExactly(1L);
    assertThat(Tables.ids(table("b"))).containsExactly(1L, 2L, 3L);
    assertThat(waiting.get("db/a")).contains("writer feature flags");

    new Outside(table("a")).setWriterFlags(0);
    checkpoint();
    assertThat(Tables.rows(table("a"))).isEqualTo(Tables.rows(table("b")));
    assertThat(waiting.get("db/a")).isEmpty();
    assertThat(checkpoint().tables()).allMatch(table -> table.heldSince() == 0);
  }

  @Test
  void rowsAreHeldNeitherPastADayNorPastTheEndOfTheInput() {
    SinkState state = troubleInOneOfTwo();
    commits.endInput();
    assertThatThrownBy(this::checkpoint).isInstanceOf(UnwritableException.class);

    SinkState.Entry held = state.tables().get(0);
    commits =
        SinkCommits.restore(
            setup(),
            new SinkState(
                state.root(),
                List.of(
                    new SinkState.Entry(
                        held.table(),
                        held.key(),
                        held.state(),
                        held.heldSince() - Hold.LONGEST.toMillis()))));
    assertThatThrownBy(this::checkpoint)
        .hasMessageContainingAll("no commit for a day", "writer feature flags");
  }

  @Test
  void ofTwoWideningsThatNoDecimalHoldsTheLaterIsRefusedBeforeItIsWritten() {
    write(0, "t", 1, number("id"), price(10, 2));
    checkpoint();
    write(0, "t", 2, number("id"), price(30, 2));
    write(1, "t", 3, number("id"), price(14, 6));
    assertThatThrownBy(() -> write(2, "t", 4, number("id"), price(20, 12)))
        .isInstanceOf(SchemaException.class)
        .hasMessageContainingAll("DECIMAL(34, 6)", "DECIMAL(20, 12)");
    checkpoint();
    assertThat(Tables.rows(table("t")))
        .extracting(row -> row.get("price").asInt())
        .containsExactly(1, 2, 3);
  }

  @Test
  void rowsThatAdoptTheTablesKeyLeaveItNotNull() {
    Field id = Fields.withNullable(number("id"), false);
    new EvolvingTarget(table("t"))
        .admit(
            new Schema(List.of(id, number("n"))),
            List.of("id"),
            Optional.of(new Origin("t", "")),
            SourceNotes.NONE);
    new SchemaEvolution(table("t")).adoptKey(List.of("id"));

    write(0, "t", 1, number("id"), number("n"));
    checkpoint();

    assertThat(Tables.ids(table("t"))).containsExactly(1L);
    assertThat(Tables.with(table("t"), Snapshot::schema).findField("id").isNullable()).isFalse();
    assertThatThrownBy(
            () ->
                new SchemaEvolution(table("t"))
                    .apply(latest -> SchemaChange.loosening(latest.schema(), "id")))
        .hasMessageContaining("primary key");
    assertThat(Tables.ids(table("t"))).containsExactly(1L);
  }

  @Test
  void aWideningWaitsForTheLeaseWhateverTheRetryTimeout() {
    write(0, "t", 1, number("id"), price(10, 2));
    checkpoint();
    write(0, "t", 2, number("id"), price(12, 2));
    CompletableFuture<Boolean> urgent;
    try (Lease maintenance =
        Lease.acquire(new LanceTable(table("t")), "a long build").orElseThrow()) {
      assertThat(checkpoint().tables().get(0).state().pending()).hasSize(1);
      assertThat(waiting.remove("db/t")).contains("once maintenance has ended");
      assertThat(checkpoint().tables().get(0).heldSince()).isZero();

      commits.endInput();
      commits.prepare(++checkpoint);
      waiting.clear();
      urgent =
          CompletableFuture.supplyAsync(() -> opened.get("db/t").commitThrough(checkpoint, true));
      await().until(() -> waiting.containsKey("db/t"));
    }
    assertThat(urgent.join()).isTrue();
    assertThat(Tables.ids(table("t"))).containsExactly(1L, 2L);
  }
}
