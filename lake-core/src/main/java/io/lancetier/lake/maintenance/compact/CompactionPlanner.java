package io.lancetier.lake.maintenance.compact;

import static java.util.stream.Collectors.groupingBy;

import io.lancetier.engine.table.FragmentInfo;
import io.lancetier.engine.table.IndexSegment;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * A size-tiered planner, and a pure function of a table's shape.
 *
 * <p>Small fragments are merged only when the result is several times the largest of them, or is
 * full. Each rewrite of a row therefore multiplies the size of its fragment, and a row is rewritten
 * a logarithmic number of times.
 */
public final class CompactionPlanner {
  /** A fragment counts as full from this share of the target, by rows or by bytes. */
  private static final double FULL = 0.5;

  private final TableOptions options;
  private final TableShape shape;
  private final long targetRows;
  private final long targetBytes;
  private final int minFragments;
  private final double deletedRatio;
  private final double growth;

  public CompactionPlanner(TableOptions options, TableShape shape) {
    this.options = options;
    this.shape = shape;
    this.targetRows = Math.min(targetRows(options), shape.mostRowsPerFile());
    this.targetBytes = options.get(Property.MAX_BYTES_PER_FILE);
    this.minFragments = options.get(Property.MIN_FRAGMENTS);
    this.deletedRatio = options.get(Property.DELETED_RATIO);
    // Below the count, so that fragments of somewhat unequal sizes still merge.
    this.growth = Math.max(1.5, 0.6 * minFragments);
  }

  static long targetRows(TableOptions options) {
    return options.find(Property.TARGET_ROWS).orElse(options.get(Property.MAX_ROWS_PER_FILE));
  }

  static long liveBytes(FragmentInfo fragment) {
    return (long)
        (fragment.bytes() * (double) fragment.rows() / Math.max(1, fragment.physicalRows()));
  }

  public boolean isSmall(FragmentInfo fragment) {
    return fill(fragment) < FULL;
  }

  public CompactionPlan plan() {
    if (shape.objection() != null) {
      return new CompactionPlan(shape.version(), List.of(), false);
    }
    List<IndexSegment> segments =
        shape.indexes().stream().flatMap(index -> index.segments().stream()).toList();
    Map<List<Boolean>, List<FragmentInfo>> byCoverage =
        shape.fragments().stream()
            .collect(
                groupingBy(
                    fragment ->
                        segments.stream()
                            .map(segment -> segment.fragments().contains(fragment.id()))
                            .toList(),
                    LinkedHashMap::new,
                    Collectors.toList()));
    List<CompactionPlan.Group> groups = new ArrayList<>();
    for (List<FragmentInfo> peers : byCoverage.values()) {
      for (List<FragmentInfo> bin : pack(choose(peers))) {
        RemapChoice.of(
                bin.stream().map(FragmentInfo::id).toList(),
                shape.indexes(),
                shape.stableRowIds(),
                options)
            .ifPresent(choice -> groups.add(new CompactionPlan.Group(bin, choice)));
      }
    }
    // When not all can run, those that remove the most fragments and deleted rows for each byte go
    // first.
    groups.sort(Comparator.comparingDouble(CompactionPlanner::gain).reversed());
    long budget = options.get(Property.MAX_BYTES_PER_RUN);
    int count = 0;
    while (count < groups.size() && (count == 0 || groups.get(count).bytes() <= budget)) {
      budget -= groups.get(count++).bytes();
    }
    return new CompactionPlan(
        shape.version(), List.copyOf(groups.subList(0, count)), count < groups.size());
  }

  private static double gain(CompactionPlan.Group group) {
    double deletedShares =
        group.fragments().stream()
            .mapToDouble(
                fragment -> fragment.deletedRows() / (double) Math.max(1, fragment.physicalRows()))
            .sum();
    return (group.fragments().size() - 1 + deletedShares) / Math.max(1, group.bytes());
  }

  /**
   * The fragments with too many deleted rows, and the longest run of the smallest ones that is
   * worth merging.
   */
  private List<FragmentInfo> choose(List<FragmentInfo> peers) {
    List<FragmentInfo> small =
        peers.stream()
            .filter(this::isSmall)
            .sorted(Comparator.comparingDouble(this::fill))
            .toList();
    int chosen = 0;
    double total = 0;
    for (int i = 0; i < small.size(); i++) {
      total += fill(small.get(i));
      if (i + 1 >= minFragments && (total >= growth * fill(small.get(i)) || total >= 1)) {
        chosen = i + 1;
      }
    }
    Set<FragmentInfo> merged = new HashSet<>(small.subList(0, chosen));
    return peers.stream()
        .filter(fragment -> merged.contains(fragment) || isDirty(fragment))
        .toList();
  }

  private List<List<FragmentInfo>> pack(List<FragmentInfo> fragments) {
    List<List<FragmentInfo>> bins = new ArrayList<>();
    long rows = 0;
    long bytes = 0;
    for (FragmentInfo fragment : fragments) {
      rows += fragment.rows();
      bytes += liveBytes(fragment);
      if (bins.isEmpty() || rows > targetRows || bytes > targetBytes) {
        bins.add(new ArrayList<>());
        rows = fragment.rows();
        bytes = liveBytes(fragment);
      }
      bins.get(bins.size() - 1).add(fragment);
    }
    return bins.stream().filter(bin -> bin.size() > 1 || isDirty(bin.get(0))).toList();
  }

  private boolean isDirty(FragmentInfo fragment) {
    return fragment.deletedRows() > deletedRatio * fragment.physicalRows();
  }

  private double fill(FragmentInfo fragment) {
    return Math.max(
        (double) fragment.rows() / targetRows, (double) liveBytes(fragment) / targetBytes);
  }
}
