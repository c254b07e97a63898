package io.lancetier.flink.internal.read;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.StoredJson;
import io.lancetier.lake.read.VersionMark;
import java.util.List;
import org.apache.flink.api.connector.source.SourceSplit;
import org.jspecify.annotations.Nullable;

/**
 * Some fragments of a version or, if {@code fragments} is null, all changes after it.
 *
 * @param position how many of the fragments' rows, or of the next version's changes, have been
 *     emitted
 * @param paired whether those changes have paired old and new rows, once that is settled
 */
public record LanceSplit(
    @JsonProperty("version") VersionMark version,
    @JsonProperty("fragments") @Nullable List<Integer> fragments,
    @JsonProperty("position") long position,
    @JsonProperty("paired") @Nullable Boolean paired)
    implements SourceSplit {
  public static final StoredJson<LanceSplit> JSON =
      new StoredJson<>("split of a source", LanceSplit.class, 1);

  static LanceSplit changesAfter(VersionMark version) {
    return new LanceSplit(version, null, 0, null);
  }

  @Override
  public String splitId() {
    return fragments == null
        ? "changes"
        : "fragments from " + fragments.stream().findFirst().orElse(0);
  }

  LanceSplit after(int more) {
    return new LanceSplit(version, fragments, position + more, paired);
  }
}
