package io.lancetier.lake.maintenance.btree;

import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.UInt8Vector;

/**
 * The entries of one key range, in their order. The engine reads them from its own threads, so that
 * must not call the engine.
 */
interface SortedEntries extends AutoCloseable {
  int BATCH_ROWS = 4096;

  boolean isEmpty();

  /** Puts the next entries into vectors of {@link #BATCH_ROWS} rows, and returns how many. */
  int fill(FieldVector values, UInt8Vector addresses);

  /** How many entries have passed. */
  long rows();

  byte[] firstKey();

  byte[] lastKey();

  @Override
  void close();
}
