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
 * @param reader names the source to the table, for the split of changes
 */
public record LanceSplit(
    @JsonProperty("version") VersionMark version,
    @JsonProperty("fragments") @Nullable List<Integer> fragments,
    @JsonProperty("position") long position,
    @JsonProperty("paired") @Nullable Boolean paired,
    @JsonProperty("reader") @Nullable String reader)
    implements SourceSplit {
  public static final StoredJson<LanceSplit> JSON =
      new StoredJson<>("split of a source", LanceSplit.class, 1);

  static LanceSplit rowsOf(VersionMark version, List<Integer> fragments) {
    return new LanceSplit(version, fragments, 0, null, null);
  }

  static LanceSplit changesAfter(VersionMark version, @Nullable String reader) {
    return new LanceSplit(version, null, 0, null, reader);
  }

  /** Gives a name to the changes of a state that has none. It is the same at each restore. */
  LanceSplit named() {
    return fragments != null || reader != null
        ? this
        : new LanceSplit(
            version, null, position, paired, version.version() + "-" + version.madeAt());
  }

  @Override
  public String splitId() {
    return fragments == null
        ? "changes"
        : "fragments from " + fragments.stream().findFirst().orElse(0);
  }

  LanceSplit after(int more) {
    return new LanceSplit(version, fragments, position + more, paired, reader);
  }
}
