package io.lancetier.flink.internal.read;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.table.FragmentInfo;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.read.VersionMark;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * The enumerator's state: the splits that no reader has yet.
 *
 * @param reader names the source to the table
 */
public record PendingSplits(
    @JsonProperty("splits") List<LanceSplit> splits,
    @JsonProperty("reader") @Nullable String reader) {
  public static final StoredJson<PendingSplits> JSON =
      new StoredJson<>("state of a source", PendingSplits.class, 1);
  private static final int SPLITS_PER_READER = 4;
  private static final long MOST_SPLIT_ROWS = 1 << 20;

  /** Plans a source's start. Small fragments share a split, since each costs a round trip. */
  public static PendingSplits plan(SourceSpec spec, int readers) {
    List<LanceSplit> splits = new ArrayList<>();
    String reader = UUID.randomUUID().toString();
    try (Snapshot start = spec.open()) {
      VersionMark version = VersionMark.of(start);
      if (spec.counts()) {
        return new PendingSplits(List.of(LanceSplit.rowsOf(version, List.of())), reader);
      }
      List<FragmentInfo> fragments =
          spec.options().get(Property.READ_MODE) == Property.ReadMode.CHANGES
              ? List.of()
              : start.fragments();
      // One reader counts a limit.
      long target =
          spec.limit() >= 0
              ? Long.MAX_VALUE
              : Math.min(
                  MOST_SPLIT_ROWS,
                  fragments.stream().mapToLong(FragmentInfo::rows).sum()
                      / readers
                      / SPLITS_PER_READER);
      List<Integer> group = new ArrayList<>();
      long rows = 0;
      for (int i = 0; i < fragments.size(); i++) {
        group.add(fragments.get(i).id());
        rows += fragments.get(i).rows();
        if (rows >= target || i == fragments.size() - 1) {
          splits.add(LanceSplit.rowsOf(version, List.copyOf(group)));
          group.clear();
          rows = 0;
        }
      }
      if (spec.options().followsChanges()) {
        splits.add(LanceSplit.changesAfter(version, reader));
      }
    }
    return new PendingSplits(splits, reader);
  }
}
