package io.lancetier.lake.maintenance.compact;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.engine.Allocators;
import io.lancetier.engine.file.FileAppender;
import io.lancetier.engine.rewrite.Rewritten;
import io.lancetier.engine.schema.FileFormat;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.testing.Tables;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.LongUnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Compaction by page copy in the default file format. */
class PageCopyTest {
  /** More than the engine puts into one page. */
  private static final int PAGE_OF_LONGS = 1_100_000;

  private static final Schema SCHEMA =
      new Schema(
          Stream.of("n", "beside")
              .map(name -> Field.nullable(name, new ArrowType.Int(64, true)))
              .toList());

  @TempDir Path dir;
  private final List<Object> written = new ArrayList<>();

  private TableOptions options() {
    return Tables.options(dir, "max_rows_per_file", "4000000");
  }

  /** Commits one file, which is given these batches. */
  private void append(List<?>... batches) {
    LanceTable table = new LanceTable(options());
    table.openOrCreate(SCHEMA, FileFormat.V2_2).close();
    FileAppender file = new FileAppender(table, FileFormat.V2_2, Allocators.SHARED);
    for (List<?> values : batches) {
      try (VectorSchemaRoot batch = VectorSchemaRoot.create(SCHEMA, Allocators.SHARED)) {
        for (int row = 0; row < values.size(); row++) {
          ((BigIntVector) batch.getVector(1)).setSafe(row, row);
          if (values.get(row) instanceof Long value) {
            ((BigIntVector) batch.getVector(0)).setSafe(row, value);
          }
        }
        batch.setRowCount(values.size());
        file.append(batch, 16L * values.size());
        written.addAll(values);
      }
    }
    Tables.commit(options(), file.finish());
  }

  private static List<Long> amongNulls(int count, LongUnaryOperator value) {
    return LongStream.range(0, count)
        .mapToObj(row -> row % 3 == 0 ? null : value.applyAsLong(row))
        .toList();
  }

  /** Has a worker rewrite all fragments, and returns whether it copied their pages. */
  private boolean compact() {
    boolean copied =
        Tables.with(
            options(),
            latest -> {
              Rewritten rewrite =
                  new CompactionTasks.Rewrite(
                          latest.version(), List.copyOf(latest.fragmentIds()), 1 << 10)
                      .run(latest.table(), options());
              Rewritten.commit(latest, List.of(rewrite), false);
              return rewrite.copiedPages();
            });
    List<Object> found = new ArrayList<>();
    try (Snapshot latest = new LanceTable(options()).latest();
        Batches batches = latest.scan(new Scan())) {
      while (batches.next()) {
        FieldVector values = batches.batch().getVector(0);
        IntStream.range(0, values.getValueCount()).forEach(row -> found.add(values.getObject(row)));
      }
    }
    assertThat(found.equals(written)).as("the same values").isTrue();
    return copied;
  }

  @Test
  void pagesWithNullsOrOfOneValueAreCopied() {
    append(amongNulls(1000, row -> row));
    append(Collections.nCopies(1000, 7L));
    append(Collections.nCopies(1000, null));
    assertThat(compact()).isTrue();
  }

  @Test
  void aPageOfOneValueAmongNullsIsEncodedAgain() {
    append(amongNulls(PAGE_OF_LONGS, row -> 7), amongNulls(1000, row -> row));
    append(amongNulls(1000, row -> row));
    assertThat(compact()).isFalse();
  }

  @Test
  void soIsAShortOneThatOnlyTheCheckFinds() {
    append(amongNulls(PAGE_OF_LONGS, row -> row), amongNulls(2, row -> 7));
    append(amongNulls(1000, row -> row));
    assertThat(compact()).isFalse();
  }
}
