package io.lancetier.lake.write;

/** Hears what a writer does, on the thread that writes the rows. */
public interface WriteListener {
  WriteListener NONE = (cause, rows, bytes) -> {};

  /** Why a batch ended. */
  enum FlushCause {
    /** It reached {@code batch_size}. */
    ROWS,
    /** It reached {@code max_bytes_per_batch}. */
    BYTES,
    /** It reached its share of {@code max_writer_memory}. */
    MEMORY,
    /** Its file is full. */
    FILE,
    /** A checkpoint or the end of the input came. */
    CHECKPOINT
  }

  void flushed(FlushCause cause, int rows, long bytes);
}
