package io.lancetier.lake.commit;

import java.time.Duration;

/** Hears what a committer does. */
public interface CommitListener {
  CommitListener NONE = new CommitListener() {};

  /** Some commits have landed in one version, through this committer's efforts. */
  default void committed(int commits, long rows, int fragments, long deletedRows, Duration took) {}

  /** A commit turned out to have landed before this committer was asked. */
  default void alreadyCommitted() {}

  default void retried() {}

  /** What keeps completed commits from landing, as a clause; empty once nothing does. */
  default void waiting(String reason) {}

  /** A commit has stored nulls for this many values that were marked as unchanged. */
  default void unresolved(long values) {}
}
