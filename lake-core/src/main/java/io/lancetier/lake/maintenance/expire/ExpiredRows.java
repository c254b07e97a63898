package io.lancetier.lake.maintenance.expire;

import io.lancetier.engine.change.RowUpdate;
import io.lancetier.engine.file.RowAccess;
import io.lancetier.engine.file.WrittenFile;
import io.lancetier.engine.table.FragmentInfo;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.fence.FencedCommit;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import org.roaringbitmap.RoaringBitmap;

/**
 * Rows that were too old in one version, as the changes of a commit on that version or a later one.
 * They are not read again after a conflict, so each further attempt is short beside a busy writer.
 */
final class ExpiredRows implements FencedCommit.Changes {
  private final List<String> column;
  private final Map<Integer, String> contents;
  private final Set<Integer> whole;
  private final Map<Integer, RoaringBitmap> partial;
  private long count;

  /** It takes over the fragments to drop, and the offsets to delete from others. */
  ExpiredRows(
      Snapshot read, String column, Set<Integer> whole, Map<Integer, RoaringBitmap> partial) {
    this.column = List.of(column);
    this.contents = new RowAccess(read).contentsOf(this.column);
    this.whole = whole;
    this.partial = partial;
  }

  /**
   * Forgets the fragments that are gone or whose times another tool has written anew. Returns
   * whether any are left.
   */
  boolean remainIn(Snapshot latest) {
    Map<Integer, String> now = new RowAccess(latest).contentsOf(column);
    Predicate<Integer> changed = id -> !Objects.equals(contents.get(id), now.get(id));
    whole.removeIf(changed);
    partial.keySet().removeIf(changed);
    count = 0;
    return !whole.isEmpty() || !partial.isEmpty();
  }

  @Override
  public FencedCommit.Effect applyTo(Snapshot base, RowUpdate update) {
    update.drop(whole);
    update.delete(partial);
    count =
        base.fragments().stream()
                .filter(fragment -> whole.contains(fragment.id()))
                .mapToLong(FragmentInfo::rows)
                .sum()
            + partial.values().stream().mapToLong(RoaringBitmap::getLongCardinality).sum();
    return new FencedCommit.Effect(List.of(), count, 0, List.of());
  }

  @Override
  public List<WrittenFile> files() {
    return List.of();
  }

  /** How many rows the last attempt deletes. */
  long count() {
    return count;
  }
}
