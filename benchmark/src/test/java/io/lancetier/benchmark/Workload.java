package io.lancetier.benchmark;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.testing.Tables;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Schema;

/** The rows of a table as they change, and the queries on them. */
interface Workload {
  /** A table has only some of these columns. */
  record Row(long id, long time, String text, float[] vector) {
    /** The size of its values, before any encoding. */
    long bytes() {
      return Long.BYTES
          + text.length()
          + (vector == null ? Long.BYTES : (long) Float.BYTES * vector.length);
    }
  }

  /** An index by our name of its type and by LanceDB's, which is null if it cannot make one. */
  record Index(String column, String ours, String type, Map<String, Integer> options) {}

  Schema schema();

  List<String> key();

  List<Index> indexes();

  /** The age at which the column {@code time} expires a row. */
  Optional<Duration> expiry();

  /** The rows that the table must hold now. Their ids follow one another. */
  long firstId();

  long size();

  Row row(long id);

  default Stream<Row> rows() {
    return LongStream.range(firstId(), firstId() + size()).mapToObj(this::row);
  }

  /** Makes the changes of the next commit. */
  List<Row> change();

  /** Latencies, whose names end in {@code _ms}, and {@code recall} where there is one. */
  Map<String, Double> query(LanceDb reader, Path table) throws IOException;

  /** Asserts that the table holds each of the rows once, and no other. */
  default void check(Path table) {
    BitSet seen = new BitSet();
    try (Snapshot latest = new LanceTable(Tables.options(table)).latest();
        Batches batches = latest.scan(new Scan().withoutIndexes())) {
      while (batches.next()) {
        for (int i = 0; i < batches.batch().getRowCount(); i++) {
          Row found = ArrowRows.read(batches.batch(), i);
          long place = found.id() - firstId();
          if (place < 0
              || place >= size()
              || seen.get((int) place)
              || !same(found, row(found.id()))) {
            throw new AssertionError("A wrong or repeated row: " + found);
          }
          seen.set((int) place);
        }
      }
    }
    assertThat((long) seen.cardinality()).as("rows").isEqualTo(size());
  }

  private static boolean same(Row one, Row other) {
    return one.time() == other.time()
        && one.text().equals(other.text())
        && Arrays.equals(one.vector(), other.vector());
  }
}
