package io.lancetier.lake.maintenance.compact;

import io.lancetier.engine.table.FragmentInfo;
import io.lancetier.lake.maintenance.cycle.CycleListener;
import java.util.List;

/**
 * The groups of fragments to rewrite, as of one version.
 *
 * @param truncated whether {@code compaction.max_bytes_per_run} left groups out
 */
public record CompactionPlan(long version, List<Group> groups, boolean truncated) {
  /** Fragments with the same index coverage that become one, in the order of their ids. */
  public record Group(List<FragmentInfo> fragments, RemapChoice choice) {
    public List<Integer> ids() {
      return fragments.stream().map(FragmentInfo::id).toList();
    }

    public long rows() {
      return fragments.stream().mapToLong(FragmentInfo::rows).sum();
    }

    public long bytes() {
      return fragments.stream().mapToLong(CompactionPlanner::liveBytes).sum();
    }
  }

  public boolean has(CycleListener.Remap remap) {
    return groups.stream().anyMatch(group -> group.choice.remap() == remap);
  }

  boolean hasDeletions() {
    return groups.stream()
        .flatMap(group -> group.fragments.stream())
        .anyMatch(fragment -> fragment.deletedRows() > 0);
  }
}
