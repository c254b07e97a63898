package io.lancetier.lake.commit;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.StoredJson;
import io.lancetier.lake.write.WriterOutput;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What one writer of a sink of many tables hands to the committer for one of them.
 *
 * @param table the table's id in its {@link Warehouse}
 * @param key the primary key, which is empty for appends; null if the output only truncates
 */
public record DynamicResult(
    @JsonProperty("table") String table,
    @JsonProperty("key") @Nullable List<String> key,
    @JsonProperty("output") WriterOutput output) {
  public static final StoredJson<DynamicResult> JSON =
      new StoredJson<>("write result for one of many tables", DynamicResult.class, 1);
}
