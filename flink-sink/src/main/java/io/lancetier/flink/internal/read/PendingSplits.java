package io.lancetier.flink.internal.read;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.table.FragmentInfo;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.read.VersionMark;
import java.util.ArrayList;
import java.util.List;

/** The enumerator's state: the splits that no reader has yet. */
public record PendingSplits(@JsonProperty("splits") List<LanceSplit> splits) {
  public static final StoredJson<PendingSplits> JSON =
      new StoredJson<>("state of a source", PendingSplits.class, 1);
  private static final int SPLITS_PER_READER = 4;
  private static final long MOST_SPLIT_ROWS = 1 << 20;

  /** Plans a source's start. Small fragments share a split, since each costs a round trip. */
  public static PendingSplits plan(SourceSpec spec, int readers) {
    List<LanceSplit> splits = new ArrayList<>();
    try (Snapshot start = spec.open()) {
      VersionMark version = VersionMark.of(start);
      if (spec.counts()) {
        return new PendingSplits(List.of(new LanceSplit(version, List.of(), 0, null)));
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
          splits.add(new LanceSplit(version, List.copyOf(group), 0, null));
          group.clear();
          rows = 0;
        }
      }
      if (spec.options().followsChanges()) {
        splits.add(LanceSplit.changesAfter(version));
      }
    }
    return new PendingSplits(splits);
  }
}
