package io.lancetier.lake.maintenance.compact;

import static java.util.stream.Collectors.groupingBy;

import io.lancetier.engine.table.FragmentInfo;
import io.lancetier.engine.table.IndexSegment;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.maintenance.cycle.SizeTiers;
import io.lancetier.lake.maintenance.expire.TimeWindows;
import java.util.ArrayList;
import java.util.Comparator;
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
 * a logarithmic number of times. A rewrite also writes each index segment that covers it, so it
 * waits until it saves enough for that too.
 */
public final class CompactionPlanner {
  /** A fragment counts as full from this share of the target, by rows or by bytes. */
  private static final double FULL = 0.5;

  /**
   * How many bytes of index are worth writing to have one fragment fewer. Less than this is not
   * weighed at all.
   */
  private static final long FRAGMENT_WORTH = 16L << 20;

  /** A segment of unknown size counts as this share of the data that it covers. */
  private static final double INDEX_SHARE = 0.25;

  /**
   * Fragments that can be rewritten together: the same segments cover them, and they expire at
   * about the same time.
   */
  private record Peers(List<IndexSegment> segments, long window) {}

  private final TableOptions options;
  private final TableShape shape;
  private final long targetRows;
  private final long targetBytes;
  private final int minFragments;
  private final double deletedRatio;

  public CompactionPlanner(TableOptions options, TableShape shape) {
    this.options = options;
    this.shape = shape;
    this.targetRows = Math.min(targetRows(options), shape.mostRowsPerFile());
    this.targetBytes = options.get(Property.MAX_BYTES_PER_FILE);
    this.minFragments = options.get(Property.MIN_FRAGMENTS);
    this.deletedRatio = options.get(Property.DELETED_RATIO);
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

  public CompactionPlan plan(TimeWindows windows) {
    return plan(windows, false);
  }

  /**
   * With {@code beforeIndexing}, even two new fragments are merged, unless the properties ask for
   * more. Once an index has taken them in, that would cost a remap.
   */
  public CompactionPlan plan(TimeWindows windows, boolean beforeIndexing) {
    boolean lastChance = beforeIndexing && !options.isSet(Property.MIN_FRAGMENTS);
    if (shape.objection() != null) {
      return new CompactionPlan(shape.version(), List.of(), false);
    }
    List<IndexSegment> segments =
        shape.indexes().stream().flatMap(index -> index.segments().stream()).toList();
    Map<Peers, List<FragmentInfo>> byPeers =
        shape.fragments().stream()
            .filter(fragment -> !windows.ending().contains(fragment.id()))
            .collect(
                groupingBy(
                    fragment ->
                        new Peers(
                            segments.stream()
                                .filter(segment -> segment.fragments().contains(fragment.id()))
                                .toList(),
                            windows.of(fragment.id())),
                    LinkedHashMap::new,
                    Collectors.toList()));
    List<CompactionPlan.Group> groups = new ArrayList<>();
    for (Map.Entry<Peers, List<FragmentInfo>> peers : byPeers.entrySet()) {
      // No more fragments will come to a window that has ended.
      int least =
          peers.getKey().window < windows.current()
                  || (lastChance && peers.getKey().segments.isEmpty())
              ? 2
              : minFragments;
      for (List<FragmentInfo> bin : choose(peers.getValue(), least, peers.getKey().segments)) {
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
  private List<List<FragmentInfo>> choose(
      List<FragmentInfo> peers, int least, List<IndexSegment> covering) {
    Set<FragmentInfo> merged =
        Set.copyOf(
            SizeTiers.toMerge(peers.stream().filter(this::isSmall).toList(), this::fill, least, 1));
    List<List<FragmentInfo>> bins = pack(peers, merged, deletedRatio);
    long indexBytes = bins.isEmpty() ? 0 : covering.stream().mapToLong(this::bytesOf).sum();
    if (indexBytes <= FRAGMENT_WORTH) {
      return bins;
    }
    // Once the segments are written anyway, fragments that would soon have them written again go
    // along.
    return pays(bins, indexBytes) ? pack(peers, merged, deletedRatio / 2) : List.of();
  }

  private long bytesOf(IndexSegment segment) {
    Long known = shape.segmentBytes().get(segment.uuid());
    return known != null
        ? known
        : (long)
            (INDEX_SHARE
                * shape.fragments().stream()
                    .filter(fragment -> segment.fragments().contains(fragment.id()))
                    .mapToLong(FragmentInfo::bytes)
                    .sum());
  }

  /**
   * Whether the fragments or the deleted rows that these rewrites remove are worth writing the
   * index, or the table as a whole has too many of those rows.
   */
  private boolean pays(List<List<FragmentInfo>> bins, long indexBytes) {
    long removed = bins.stream().mapToLong(bin -> bin.size() - 1L).sum();
    List<FragmentInfo> dirty =
        bins.stream()
            .flatMap(List::stream)
            .filter(fragment -> isDirty(fragment, deletedRatio))
            .toList();
    return removed * FRAGMENT_WORTH >= indexBytes
        || (!dirty.isEmpty()
            && (hasTooMuchWaste(dirty, indexBytes) || hasTooMuchWaste(shape.fragments(), 0)));
  }

  private boolean hasTooMuchWaste(List<FragmentInfo> fragments, long otherBytes) {
    long all = fragments.stream().mapToLong(FragmentInfo::bytes).sum();
    return all - fragments.stream().mapToLong(CompactionPlanner::liveBytes).sum()
        > deletedRatio * (all + otherBytes);
  }

  private List<List<FragmentInfo>> pack(
      List<FragmentInfo> peers, Set<FragmentInfo> merged, double ratio) {
    List<FragmentInfo> fragments =
        peers.stream()
            .filter(fragment -> merged.contains(fragment) || isDirty(fragment, ratio))
            .toList();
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
    return bins.stream().filter(bin -> bin.size() > 1 || isDirty(bin.get(0), ratio)).toList();
  }

  private static boolean isDirty(FragmentInfo fragment, double ratio) {
    return fragment.deletedRows() > ratio * fragment.physicalRows();
  }

  private double fill(FragmentInfo fragment) {
    return Math.max(
        (double) fragment.rows() / targetRows, (double) liveBytes(fragment) / targetBytes);
  }
}
