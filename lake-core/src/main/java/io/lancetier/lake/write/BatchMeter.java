package io.lancetier.lake.write;

/** Counts the bits of the rows in a batch, nested values included, as they are added. */
final class BatchMeter {
  /**
   * The largest row. With a batch of at most this size before it, 32-bit offsets cannot overflow.
   */
  static final long MAX_ROW_BYTES = 512L << 20;

  private long bits;
  private long rowStart;

  void startRow(long fixedBits) {
    rowStart = bits;
    bits += fixedBits;
  }

  /** Counts data whose size depends on the value, before memory is taken for it. */
  void add(long moreBits, String column) {
    bits += moreBits;
    if (bits - rowStart > MAX_ROW_BYTES * Byte.SIZE) {
      throw new BadRowException(
          column, "the row is larger than the limit of " + (MAX_ROW_BYTES >> 20) + " MiB");
    }
  }

  void dropRow() {
    bits = rowStart;
  }

  void reset() {
    bits = 0;
  }

  long bytes() {
    return (bits + Byte.SIZE - 1) / Byte.SIZE;
  }
}
