package io.lancetier.lake.maintenance.btree;

import io.lancetier.engine.Scratch;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.schema.KeyCodec;
import io.lancetier.lake.sort.KeyCursor;
import io.lancetier.lake.sort.KeyRange;
import io.lancetier.lake.sort.KeySorter;
import io.lancetier.lake.sort.MergeCursor;
import io.lancetier.lake.sort.RunFile;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.UInt8Vector;

/** Entries of any type, from the table and from the pages of earlier segments. */
final class KeyEntries implements SortedEntries {
  private final KeyCodec codec;
  private final MergeCursor merge = new MergeCursor();
  private final CheckedCursor checked;
  private final KeyCursor entries;
  private final boolean empty;

  KeyEntries(BTreeSource source, Snapshot snapshot, KeyRange range, Scratch scratch, long memory) {
    codec = new KeyCodec(source.field(snapshot));
    checked = new CheckedCursor(merge, range);
    KeySorter sorter = new KeySorter(scratch, memory);
    source.scanKeys(
        snapshot,
        (key, address) -> {
          if (!range.startsAfter(key) && !range.endsBefore(key)) {
            sorter.add(key, address);
          }
        });
    try {
      sorter.drainTo(merge);
      source.openPages(snapshot, merge::add);
      // The engine cannot read pages while it asks for entries, so those go through a file.
      entries = source.segments().isEmpty() ? checked : new RunFile(scratch, checked).open();
    } catch (RuntimeException e) {
      merge.close();
      throw e;
    }
    empty = sorter.isEmpty() && checked.rows() == 0;
  }

  @Override
  public boolean isEmpty() {
    return empty;
  }

  @Override
  public int fill(FieldVector values, UInt8Vector addresses) {
    int rows = 0;
    while (rows < BATCH_ROWS && entries.next()) {
      codec.decode(entries.key(), values, rows);
      addresses.set(rows++, entries.address());
    }
    return rows;
  }

  @Override
  public long rows() {
    return checked.rows();
  }

  @Override
  public byte[] firstKey() {
    return checked.firstKey();
  }

  @Override
  public byte[] lastKey() {
    return checked.key().copy();
  }

  @Override
  public void close() {
    try (merge) {
      entries.close();
    }
  }
}
