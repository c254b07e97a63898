package io.lancetier.lake.commit;

import java.time.Duration;

/** Hears what a committer does. */
public interface CommitListener {
  CommitListener NONE = new CommitListener() {};

  /** A commit has landed through this committer's efforts. */
  default void committed(long rows, int fragments, long deletedRows, Duration took) {}

  /** A commit turned out to have landed before this committer was asked. */
  default void alreadyCommitted() {}

  default void retried() {}
}
