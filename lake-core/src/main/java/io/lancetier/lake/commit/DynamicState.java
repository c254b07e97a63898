package io.lancetier.lake.commit;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.StoredJson;
import java.util.List;

/**
 * All that a sink of many tables keeps in checkpoints and savepoints. It holds no rows, schemas or
 * credentials.
 *
 * @param root the sink's id and when it first started; each table's sink id follows from it
 */
public record DynamicState(
    @JsonProperty("root") BatchId root, @JsonProperty("tables") List<Entry> tables) {
  public static final StoredJson<DynamicState> JSON =
      new StoredJson<>("saved state of the dynamic Lance sink", DynamicState.class, 1);

  /**
   * The state for the table with this id in its {@link Warehouse}.
   *
   * @param heldSince see {@link Hold#since}
   */
  public record Entry(
      @JsonProperty("table") String table,
      @JsonProperty("key") List<String> key,
      @JsonProperty("state") TableState state,
      @JsonProperty("held_since") @JsonInclude(JsonInclude.Include.NON_DEFAULT) long heldSince) {}
}
