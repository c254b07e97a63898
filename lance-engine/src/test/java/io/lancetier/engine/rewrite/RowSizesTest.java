package io.lancetier.engine.rewrite;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.engine.Allocators;
import io.lancetier.engine.change.RowUpdate;
import io.lancetier.engine.file.FileAppender;
import io.lancetier.engine.schema.FileFormat;
import io.lancetier.engine.store.TableLocation;
import io.lancetier.engine.table.LanceTable;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RowSizesTest {
  private static final Schema SCHEMA =
      new Schema(List.of(Field.nullable("text", ArrowType.Utf8.INSTANCE)));
  private LanceTable table;

  @BeforeEach
  void create(@TempDir Path dir) {
    table = new LanceTable(TableLocation.local(dir), Duration.ZERO);
    table.openOrCreate(SCHEMA, FileFormat.V2_2).close();
  }

  /** Commits two batches of short texts, with some longer ones at the end of the first. */
  private void append(int longer, int length) {
    FileAppender file = new FileAppender(table, FileFormat.V2_2, Allocators.SHARED);
    for (int count : List.of(longer, 0)) {
      try (VectorSchemaRoot batch = VectorSchemaRoot.create(SCHEMA, Allocators.SHARED)) {
        for (int row = 0; row < 1024; row++) {
          ((VarCharVector) batch.getVector(0))
              .setSafe(
                  row,
                  ("" + row + "x".repeat(row < 1024 - count ? 0 : length - 4)).getBytes(UTF_8));
        }
        batch.setRowCount(1024);
        file.append(batch, batch.getVector(0).getBufferSize());
      }
    }
    table.withLatest(
        latest -> {
          RowUpdate update = new RowUpdate(latest);
          update.add(file.finish());
          return update.commit(Map.of());
        });
  }

  private double widest() {
    return table.withLatest(latest -> RowSizes.widest(latest, List.copyOf(latest.fragmentIds())));
  }

  @Test
  void shortValuesAreKnownFromTheirFile() {
    append(1, 3000);
    assertThat(widest()).isEqualTo(3000 + Integer.BYTES);
  }

  @Test
  void oneLongValueCountsWithItsNeighbours() {
    append(1, 64_000);
    assertThat(widest()).isBetween(1000.0, 1100.0);
  }

  @Test
  void aCopyOfPagesDoesNotInheritTheNoteOfItsFirstFile() {
    append(0, 0);
    append(64, 3000);
    table.withLatest(
        latest -> {
          Rewritten copy = Rewritten.run(latest, latest.fragmentIds(), 1 << 20, 1 << 30, 1 << 10);
          assertThat(copy.copiedPages()).isTrue();
          return Rewritten.commit(latest, List.of(copy), false);
        });
    assertThat(widest()).isBetween(2990.0, 3010.0);
  }
}
