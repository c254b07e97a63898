package io.lancetier.lake.maintenance.btree;

import static java.util.Objects.requireNonNull;

import io.lancetier.engine.Scratch;
import io.lancetier.engine.file.RowAccess;
import io.lancetier.engine.index.IndexBuilds;
import io.lancetier.engine.index.IndexRecipe;
import io.lancetier.engine.index.UnusableIndexException;
import io.lancetier.engine.table.IndexSegment;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.maintenance.cycle.Task;
import io.lancetier.lake.sort.KeyRange;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;

/** The work of a BTree build that runs on the workers. */
public final class BTreeTasks {
  private BTreeTasks() {}

  /** Reads every key once, and keeps some. */
  public record Sample(BTreeSource source, int parts, int ranges, boolean needsOptimizer)
      implements Task<KeySample> {
    @Override
    public KeySample run(LanceTable table, TableOptions options) {
      return table.withVersion(
          source.version(),
          snapshot -> {
            KeySample sample = new KeySample(options.get(Property.MAX_KEY_MEMORY), parts, ranges);
            source.openPages(
                snapshot, pages -> BTreeSource.drain(pages, (key, address) -> sample.offer(key)));
            source.scanBatches(snapshot, batch -> sample.offer(batch.getVector(0)));
            return sample;
          });
    }
  }

  /** Whether the BTree finds every live row of each fragment that it claims. */
  public record Count(BTreeSource source) implements Task<Boolean> {
    @Override
    public boolean needsOptimizer() {
      return true;
    }

    @Override
    public Boolean run(LanceTable table, TableOptions options) {
      return table.withVersion(source.version(), this::isComplete);
    }

    private boolean isComplete(Snapshot snapshot) {
      Map<Integer, RoaringBitmap> missing = new HashMap<>();
      Set<Integer> claimed = source.coverage(snapshot);
      snapshot.fragments().stream()
          .filter(fragment -> claimed.contains(fragment.id()))
          .forEach(
              fragment ->
                  missing.put(
                      fragment.id(), RoaringBitmap.bitmapOfRange(0, fragment.physicalRows())));
      source.openPages(
          snapshot,
          pages ->
              BTreeSource.drain(
                  pages,
                  (key, address) ->
                      requireNonNull(missing.get(RowAccess.fragment(address)))
                          .remove((int) address)));
      missing.values().removeIf(RoaringBitmap::isEmpty);
      return new RowAccess(snapshot)
          .deletedRows(missing.keySet()).entrySet().stream()
              .allMatch(
                  deleted ->
                      deleted.getValue().contains(requireNonNull(missing.get(deleted.getKey()))));
    }
  }

  /**
   * Sorts the entries of one key range and has the engine write them.
   *
   * @param number the range's place, or null if the BTree has no ranges
   */
  public record Shard(
      IndexRecipe recipe,
      BTreeSource source,
      UUID folder,
      @Nullable Integer number,
      KeyRange range,
      boolean needsOptimizer)
      implements Task<ShardManifest> {
    @Override
    public ShardManifest run(LanceTable table, TableOptions options) {
      try (Scratch scratch = new Scratch(options.find(Property.SPILL_DIR).orElse(null))) {
        return table.withVersion(
            source.version(),
            snapshot -> build(snapshot, scratch, options.get(Property.MAX_KEY_MEMORY)));
      }
    }

    private ShardManifest build(Snapshot snapshot, Scratch scratch, long memory) {
      try (SortedEntries entries =
          source.scansNumbers(snapshot)
              ? new NumberEntries(source, snapshot, range, scratch, memory)
              : new KeyEntries(source, snapshot, range, scratch, memory)) {
        if (entries.isEmpty()) {
          throw new UnusableIndexException("it has no entries for the rows that it covers");
        }
        IndexSegment segment =
            new IndexBuilds(snapshot)
                .buildSortedShard(
                    recipe,
                    folder,
                    number,
                    List.copyOf(source.coverage(snapshot)),
                    new SortedBatches(entries, source.field(snapshot).getType()));
        return new ShardManifest(
            number == null ? 0 : number,
            entries.rows(),
            HexFormat.of().formatHex(entries.firstKey()),
            HexFormat.of().formatHex(entries.lastKey()),
            segment);
      }
    }
  }
}
