package io.lancetier.lake.embed;

import static java.util.stream.Collectors.joining;

import io.lancetier.engine.file.RowAccess;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.metadata.PrimaryKey;
import io.lancetier.lake.schema.ChunkRule;
import io.lancetier.lake.schema.EmbeddedColumn;
import io.lancetier.lake.schema.KeyCodec;
import java.util.ArrayList;
import java.util.List;
import java.util.SortedMap;
import java.util.stream.IntStream;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.pojo.Field;

/** Names the rows whose texts a model has refused. */
final class Refusals {
  private Refusals() {}

  /** A line for each of the rows at these addresses of {@code version}. */
  static List<String> describe(
      LanceTable table, long version, EmbeddedColumn column, SortedMap<Long, String> reasons) {
    if (reasons.isEmpty()) {
      return List.of();
    }
    List<Long> addresses = List.copyOf(reasons.keySet());
    List<String> rows =
        table
            .withLatest(
                latest -> latest.withVersion(version, then -> keys(then, column, addresses)))
            .orElse(List.of());
    return IntStream.range(0, addresses.size())
        .mapToObj(
            i ->
                "The model '%s' refuses the text of %s, as %s. Its '%s' stays null until the text changes."
                    .formatted(
                        column.source().model(),
                        i < rows.size() ? "the row with " + rows.get(i) : "a row",
                        reasons.get(addresses.get(i)),
                        column.finalName()))
        .toList();
  }

  /** Without a key, the first other column has to do. */
  private static List<String> keys(Snapshot version, EmbeddedColumn column, List<Long> addresses) {
    List<String> key = ChunkRule.keyOfRows(version.schema(), PrimaryKey.of(version));
    List<String> names =
        !key.isEmpty()
            ? key
            : version.schema().getFields().stream()
                .filter(KeyCodec::supports)
                .map(Field::getName)
                .filter(name -> !name.equals(column.source().from()))
                .limit(1)
                .toList();
    List<String> keys = new ArrayList<>();
    try (Snapshot all = new RowAccess(version).withDeleted();
        Batches rows = new RowAccess(all).take(addresses, names)) {
      while (rows.next()) {
        VectorSchemaRoot batch = rows.batch();
        IntStream.range(0, batch.getRowCount())
            .forEach(
                row ->
                    keys.add(
                        names.stream()
                            .map(name -> name + " = " + batch.getVector(name).getObject(row))
                            .collect(joining(", "))));
      }
    }
    return keys;
  }
}
