package io.lancetier.lake.ingest;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.StoredJson;
import io.lancetier.lake.write.WriterOutput;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What one writer hands to the committer for one table.
 *
 * @param table the table's id among the {@link SinkTables}
 * @param key the primary key, which is empty for appends; null if the output only truncates
 */
public record WriteResult(
    @JsonProperty("table") String table,
    @JsonProperty("key") @Nullable List<String> key,
    @JsonProperty("output") WriterOutput output) {
  public static final StoredJson<WriteResult> JSON =
      new StoredJson<>("write result", WriteResult.class, 1);
}
