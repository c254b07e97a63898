package io.lancetier.formats.grow;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * The columns that a source has had beyond its first, kept in a keyed table's metadata.
 *
 * <p>A record without such a field sets it to null, as it does any of the first. A column of anyone
 * else keeps its value, and only this record tells the two apart after a restart.
 */
public record FedColumns(@JsonProperty("columns") List<String> columns) {
  public static final StoredJson<FedColumns> JSON =
      new StoredJson<>("record of a source's later columns", FedColumns.class, 1);
  private static final String KEY = "lance_tier.fed_by.";

  static List<String> of(Snapshot table, String source) {
    return JSON.find(table.metadata(), KEY + source).map(FedColumns::columns).orElse(List.of());
  }

  static void add(LanceTable table, String source, List<String> names) {
    table.withLatest(
        latest -> {
          List<String> before = of(latest, source);
          return before.containsAll(names)
              ? 0
              : table.updateMetadata(
                  "note columns",
                  latest.version(),
                  Map.of(
                      KEY + source,
                      JSON.write(
                          new FedColumns(
                              Stream.concat(before.stream(), names.stream()).distinct().toList()))),
                  Set.of());
        });
  }
}
