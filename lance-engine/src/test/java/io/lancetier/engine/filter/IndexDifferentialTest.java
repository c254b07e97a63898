package io.lancetier.engine.filter;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.engine.Allocators;
import io.lancetier.engine.change.RowUpdate;
import io.lancetier.engine.file.FileAppender;
import io.lancetier.engine.filter.Predicates.Column;
import io.lancetier.engine.schema.FileFormat;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.engine.testing.Raw;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.Stream;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.lance.index.IndexType;

/**
 * Generated filters through each kind of index, against the same without one, and both against a
 * model. {@code -Dfilters} and {@code -Dseed} give more and other ones.
 */
class IndexDifferentialTest {
  private static final int ROWS = 120;

  @ParameterizedTest
  @EnumSource(names = {"BTREE", "BITMAP", "ZONEMAP", "BLOOM_FILTER", "NGRAM", "LABEL_LIST"})
  void anIndexChangesNoAnswer(IndexType kind, @TempDir Path dir) {
    List<Column> indexed = Predicates.COLUMNS.stream().filter(each -> suits(kind, each)).toList();
    Predicates predicates =
        new Predicates(new SplittableRandom(Long.getLong("seed", 5) + kind.getValue()), ROWS);
    Raw table = new Raw(dir);
    append(table, predicates, 0, 50);
    append(table, predicates, 50, 100);
    indexed.forEach(column -> table.index(column.name(), kind));
    append(table, predicates, 100, ROWS);
    table.delete("id % 17 = 0");

    List<String> wrong = new ArrayList<>();
    int throughIndex = 0;
    try (Snapshot latest = table.guarded().latest()) {
      for (int i = Integer.getInteger("filters", 150); i > 0; i--) {
        Predicates.Predicate predicate = predicates.next(indexed);
        String filter = FilterSql.of(predicate.sql(), latest.schema());
        List<Integer> expected =
            Raw.range(0, ROWS).stream()
                .filter(id -> id % 17 != 0 && predicate.holdsFor(id))
                .toList();
        if (!Raw.ids(latest, new Scan().filter(filter).withoutIndexes()).equals(expected)) {
          wrong.add("by a scan: " + predicate.sql());
        } else if (!Raw.ids(latest, new Scan().filter(filter)).equals(expected)) {
          wrong.add("by the index: " + predicate.sql());
        }
        throughIndex += throughIndex < 2 && usesIndex(table, filter) ? 1 : 0;
      }
    }
    assertThat(wrong).isEmpty();
    assertThat(throughIndex).as("filters that used an index").isEqualTo(2);
  }

  private static boolean suits(IndexType kind, Column column) {
    ArrowType type = column.field().getType();
    return switch (kind) {
      case LABEL_LIST -> type instanceof ArrowType.List;
      case NGRAM -> type instanceof ArrowType.Utf8;
      case BLOOM_FILTER ->
          !type.isComplex()
              && !(type instanceof ArrowType.Bool || type instanceof ArrowType.Decimal);
      default -> !type.isComplex();
    };
  }

  /** On a new handle, whose caches are empty, the statistics show an index being loaded. */
  private static boolean usesIndex(Raw table, String filter) {
    return table
        .guarded()
        .withLatest(
            fresh -> {
              try (Batches batches = fresh.scan(new Scan().filter(filter).columns(List.of("id")))) {
                boolean more = true;
                while (more) {
                  more = batches.next();
                }
                return batches.usedIndex();
              }
            });
  }

  private static void append(Raw table, Predicates predicates, int from, int to) {
    Schema schema =
        new Schema(
            Stream.concat(
                    Stream.of(Field.notNullable("id", new ArrowType.Int(64, true))),
                    Predicates.COLUMNS.stream().map(Column::field))
                .toList());

    FileAppender file = new FileAppender(table.guarded(), FileFormat.V2_1, Allocators.SHARED);
    try (Snapshot latest = table.guarded().openOrCreate(schema, FileFormat.V2_1);
        VectorSchemaRoot batch = VectorSchemaRoot.create(schema, Allocators.SHARED)) {
      batch.allocateNew();
      for (int id = from; id < to; id++) {
        ((BigIntVector) batch.getVector("id")).setSafe(id - from, id);
        predicates.fill(batch, id - from, id);
      }
      batch.setRowCount(to - from);
      file.append(batch, 1);
      RowUpdate update = new RowUpdate(latest);
      update.add(file.finish());
      update.commit(Map.of());
    }
  }
}
