package io.lancetier.lake.maintenance.btree;

import io.lancetier.engine.index.UnusableIndexException;
import io.lancetier.lake.schema.KeyBuffer;
import io.lancetier.lake.sort.KeyCursor;
import io.lancetier.lake.sort.KeyRange;

/**
 * The entries of one key range. It checks their order: the engine would index unsorted input
 * without a word.
 */
final class CheckedCursor implements KeyCursor {
  private final KeyCursor sorted;
  private final KeyRange range;
  private final KeyBuffer last = new KeyBuffer();
  private byte[] first = new byte[0];
  private long rows;
  private boolean ended;

  CheckedCursor(KeyCursor sorted, KeyRange range) {
    this.sorted = sorted;
    this.range = range;
  }

  @Override
  public boolean next() {
    while (!ended && sorted.next() && !range.endsBefore(sorted.key())) {
      KeyBuffer key = sorted.key();
      if (!range.startsAfter(key)) {
        if (key.compareTo(last.bytes(), last.length()) < 0) {
          throw new UnusableIndexException("its entries are not sorted");
        }
        first = rows++ == 0 ? key.copy() : first;
        last.set(key.bytes(), 0, key.length());
        return true;
      }
    }
    ended = true;
    return false;
  }

  @Override
  public KeyBuffer key() {
    return last;
  }

  @Override
  public long address() {
    return sorted.address();
  }

  /** How many entries have passed. */
  long rows() {
    return rows;
  }

  byte[] firstKey() {
    return first;
  }

  /** Whoever made the sorted cursor closes it. */
  @Override
  public void close() {}
}
