package io.lancetier.lake.ingest;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.engine.file.WrittenFile;
import io.lancetier.engine.schema.Fields;
import io.lancetier.lake.config.SinkTables;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.testing.TestSink;
import io.lancetier.lake.write.BadRowException;
import io.lancetier.lake.write.ColumnBuilder;
import io.lancetier.lake.write.TableTarget;
import io.lancetier.lake.write.WriteListener;
import io.lancetier.lake.write.WriterOutput;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class TableWriterTest {
  @TempDir Path dir;
  private final List<String> rejected = new ArrayList<>();

  /** A negative revision does not fit. */
  private record Change(RowFormat.Kind kind, long id, int revision) {}

  private record Changes(List<String> columns, List<String> key) implements RowFormat<Change> {
    @Override
    public Kind kind(Change row) {
      return row.kind;
    }

    @Override
    public Consumer<Change> copier(List<ColumnBuilder> targets) {
      return row -> {
        if (row.revision < 0) {
          throw new BadRowException("revision", "it is negative");
        }
        Tables.fill(targets, row.id, row.revision);
      };
    }

    @Override
    public String json(Change row) {
      return "" + row.id;
    }

    @Override
    public Optional<Function<Change, Object>> keyValues() {
      return Optional.of(Change::id);
    }
  }

  private static AdmittedRows<Change> rows(Schema schema, String... key) {
    return AdmittedRows.only(new Changes(Fields.names(schema.getFields()), List.of(key)));
  }

  private TableWriter<Change> writer(TableOptions options, Schema schema, WriteBudget budget) {
    TableTarget target = TableTarget.open(options, schema, true);
    return new TableWriter<>(
        new TableWriter.Place(SinkTables.OWN, 0, columns -> target),
        budget,
        WriteListener.NONE,
        (row, kind, bad) -> rejected.add(kind + " " + row.get()));
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aFileEndsEarlyOnlyWhereWritersShareTheBudget(boolean shared) {
    TableOptions options = Tables.options(dir, "max_writer_memory", "1mb");
    WriteBudget budget = new WriteBudget(options);
    AdmittedRows<Change> rows = rows(Tables.SCHEMA);
    try (TableWriter<Change> writer = writer(options, Tables.SCHEMA, budget);
        TableWriter<Change> other = shared ? writer(options, Tables.SCHEMA, budget) : null) {
      Tables.range(0, 20_000)
          .forEach(id -> writer.write(rows, new Change(RowFormat.Kind.INSERT, id, 0)));

      List<WrittenFile> files = WriterOutput.rowsOf(writer.finish());
      assertThat(files.size() > 1).isEqualTo(shared);
      Tables.commit(options, files);
    }
    assertThat(Tables.ids(options)).isEqualTo(Tables.range(0, 20_000));
  }

  @ParameterizedTest
  @EnumSource(names = {"UPDATE_AFTER", "INSERT"})
  void afterABarrierOnlyTheSecondHalfOfAnUpdateKeepsTheColumnsThatItLacks(RowFormat.Kind next) {
    TableOptions options = Tables.options(dir);
    Tables.append(options, 0, 2);
    String text = Tables.rows(options).get(1).get("text").asText();
    Schema narrow = new Schema(Tables.SCHEMA.getFields().subList(0, 2));
    TestSink sink = TestSink.start(options, "id");
    AdmittedRows<Change> rows = rows(narrow, "id");
    try (TableWriter<Change> writer = writer(options, narrow, new WriteBudget(options))) {
      for (RowFormat.Kind half : List.of(RowFormat.Kind.UPDATE_BEFORE, next)) {
        writer.write(rows, new Change(half, 1, 5));
        writer.finish().forEach(sink::collect);
        sink.checkpoint();
      }
    }

    assertThat(Tables.revisions(options)).isEqualTo(Map.of(0L, 0, 1L, 5));
    assertThat(Tables.rows(options).stream().anyMatch(row -> row.get("text").asText().equals(text)))
        .isEqualTo(next == RowFormat.Kind.UPDATE_AFTER);
  }

  @Test
  void aBadSecondHalfLeavesTheOldRowAndATruncateDropsTheRowsBeforeIt() {
    TableOptions options = Tables.options(dir, "on_bad_row", "skip");
    Tables.append(options, 0, 2);
    TestSink sink = TestSink.start(options, "id");
    AdmittedRows<Change> rows = rows(Tables.SCHEMA, "id");
    try (TableWriter<Change> writer = writer(options, Tables.SCHEMA, new WriteBudget(options))) {
      writer.write(rows, new Change(RowFormat.Kind.UPDATE_BEFORE, 1, 0));
      writer.write(rows, new Change(RowFormat.Kind.UPDATE_AFTER, 1, -1));
      writer.finish().forEach(sink::collect);
      sink.checkpoint();
      assertThat(rejected).containsExactly("update_after 1");
      assertThat(Tables.ids(options)).containsExactly(0L, 1L);

      writer.write(rows, new Change(RowFormat.Kind.INSERT, 2, 0));
      writer.truncate(true);
      writer.write(rows, new Change(RowFormat.Kind.INSERT, 3, 0));
      writer.finish().forEach(sink::collect);
      sink.checkpoint();
    }
    assertThat(Tables.ids(options)).containsExactly(3L);
  }
}
