package io.lancetier.flink.internal.read;

import static java.util.Objects.requireNonNull;

import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.metadata.PrimaryKey;
import io.lancetier.lake.read.ChangeRows;
import io.lancetier.lake.read.RowStream;
import io.lancetier.lake.read.SplitReader;
import io.lancetier.lake.read.VersionMark;
import io.lancetier.lake.schema.ChunkRule;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Function;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.types.RowKind;
import org.jspecify.annotations.Nullable;

/** Reads one split from its position on. After {@link #close} it can go on from where it was. */
final class SplitCursor implements AutoCloseable {
  private final SourceSpec spec;
  private final OpenVersion open;
  private LanceSplit split;
  private boolean finished;
  private boolean idle;
  private @Nullable RowStream<RowData> rows;
  private @Nullable Snapshot following;
  private @Nullable ChangeRows<RowData> changes;
  private long skip;

  SplitCursor(SourceSpec spec, OpenVersion open, LanceSplit split) {
    this.spec = spec;
    this.open = open;
    this.split = split.named();
  }

  String id() {
    return split.splitId();
  }

  boolean isFinished() {
    return finished;
  }

  /** Whether the last call found no new version. */
  boolean isIdle() {
    return idle;
  }

  List<Chunk> next() {
    Snapshot version = open.get(split.version());
    List<Integer> fragments = split.fragments();
    if (fragments == null) {
      return nextChanges(version);
    }
    if (spec.counts()) {
      finished = true;
      return split.position() > 0
          ? List.of()
          : chunks(
              List.<RowData>of(
                  GenericRowData.of(
                      Collections.nCopies(spec.type().getFieldCount(), version.countRows())
                          .toArray())),
              part -> part);
    }
    rows = rows != null ? rows : spec.rows(version, fragments, split.position());
    List<RowData> batch = rows.next();
    finished = batch == null;
    return batch == null ? List.of() : chunks(batch, part -> part);
  }

  private <T> List<Chunk> chunks(List<T> items, Function<List<T>, List<RowData>> asRows) {
    List<Chunk> chunks = new ArrayList<>();
    for (int from = 0; from < items.size(); from += Chunk.MOST_ROWS) {
      List<T> part = items.subList(from, Math.min(items.size(), from + Chunk.MOST_ROWS));
      split = split.after(part.size());
      chunks.add(new Chunk(asRows.apply(part), split));
    }
    return chunks;
  }

  private List<Chunk> nextChanges(Snapshot version) {
    if (changes == null) {
      following = after(version);
      idle = following == null;
      if (following == null) {
        return List.of();
      }
      changes =
          new ChangeRows<>(
              version,
              following,
              spec.selection(),
              ChunkRule.keyOfRows(
                  following.schema(), spec.key().isEmpty() ? PrimaryKey.of(following) : spec.key()),
              split.paired(),
              spec.decoder());
      skip = split.position();
      split =
          new LanceSplit(
              split.version(), null, split.position(), changes.isPaired(), split.reader());
    }
    List<ChangeRows.Change<RowData>> batch = changes.next();
    if (batch == null) {
      Snapshot done = requireNonNull(following);
      following = null;
      close();
      open.set(done);
      split = LanceSplit.changesAfter(VersionMark.of(done), split.reader());
      return List.of(new Chunk(List.of(), split));
    }
    int first = (int) Math.min(skip, batch.size());
    skip -= first;
    return chunks(batch.subList(first, batch.size()), SplitCursor::asRows);
  }

  /**
   * The next version, if there is one. The table is opened anew, which shows whether it is still
   * the same.
   */
  private @Nullable Snapshot after(Snapshot version) {
    try (Snapshot same = split.version().open(version.table())) {
      if (same.latestVersion() == same.version()) {
        return null;
      }
      return SplitReader.open(version.table(), version.version() + 1);
    }
  }

  private static List<RowData> asRows(List<ChangeRows.Change<RowData>> changes) {
    List<RowData> rows = new ArrayList<>();
    for (ChangeRows.Change<RowData> change : changes) {
      if (change.before() != null) {
        change.before().setRowKind(change.after() == null ? RowKind.DELETE : RowKind.UPDATE_BEFORE);
        rows.add(change.before());
      }
      if (change.after() != null) {
        change.after().setRowKind(change.before() == null ? RowKind.INSERT : RowKind.UPDATE_AFTER);
        rows.add(change.after());
      }
    }
    return rows;
  }

  @Override
  public void close() {
    try (Snapshot version = following;
        RowStream<RowData> unread = rows;
        RowStream<?> changed = changes) {
      following = null;
      rows = null;
      changes = null;
    }
  }
}
