package io.lancetier.lake.commit;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.StoredJson;
import io.lancetier.lake.config.SinkTables;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * All that a sink keeps in checkpoints and savepoints. It holds no rows, schemas or credentials.
 *
 * @param root the sink's id and when it first started; the sink id of each table that comes with
 *     its rows follows from it
 */
public record SinkState(
    @JsonProperty("root") BatchId root, @JsonProperty("tables") List<Entry> tables) {
  public static final StoredJson<SinkState> JSON =
      new StoredJson<>("saved state of the Lance sink", SinkState.class, 2);

  private static final StoredJson<Format1> FORMAT_1 =
      new StoredJson<>(JSON.what(), Format1.class, 1);

  /**
   * The state for the table with this id among the {@link SinkTables}.
   *
   * @param heldSince see {@link Hold#since}
   */
  public record Entry(
      @JsonProperty("table") String table,
      @JsonProperty("key") List<String> key,
      @JsonProperty("state") TableState state,
      @JsonProperty("held_since") @JsonInclude(JsonInclude.Include.NON_DEFAULT) long heldSince) {}

  /** A sink of many tables wrote the first two fields, and a sink of one the others. */
  private record Format1(
      @JsonProperty("root") @Nullable BatchId root,
      @JsonProperty("tables") @Nullable List<Entry> tables,
      @JsonProperty("table") @Nullable TableState table,
      @JsonProperty("dead_letters") @Nullable Letters letters) {
    private record Letters(
        @JsonProperty("uri") String uri, @JsonProperty("state") TableState state) {}

    SinkState migrate() {
      if (table == null) {
        return new SinkState(requireNonNull(root), requireNonNull(tables));
      }
      List<Entry> entries =
          new ArrayList<>(List.of(new Entry(SinkTables.OWN, List.of(), table, 0)));
      if (letters != null) {
        entries.add(new Entry(SinkTables.DEAD_LETTERS + letters.uri, List.of(), letters.state, 0));
      }
      return new SinkState(new BatchId(table.landed().sink(), 0), entries);
    }
  }

  /** Reads any format so far. */
  public static SinkState read(String json) {
    return isFormat1(json) ? FORMAT_1.read(json).migrate() : JSON.read(json);
  }

  public static boolean isFormat1(String json) {
    return FORMAT_1.newer(Map.of("", json), "").isEmpty();
  }
}
