package io.lancetier.flink.internal.commit;

import io.lancetier.engine.Parallel;
import io.lancetier.lake.commit.BackgroundCommits;
import io.lancetier.lake.commit.TableCommits;
import java.time.Duration;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import org.apache.commons.lang3.concurrent.BasicThreadFactory;
import org.apache.flink.api.common.operators.MailboxExecutor;
import org.apache.flink.streaming.runtime.tasks.StreamTask;
import org.apache.flink.util.ExceptionUtils;

/** The threads on which a committer lands its commits. A failure there fails the task. */
final class CommitThreads {
  /**
   * An engine call cannot be interrupted. A commit that outlasts its task is fenced like any other.
   */
  private static final Duration CLOSE_WAIT = Duration.ofSeconds(5);

  private final ScheduledExecutorService pool;
  private final MailboxExecutor mailbox;

  CommitThreads(StreamTask<?, ?> task, int threads) {
    pool =
        Executors.newScheduledThreadPool(
            threads,
            BasicThreadFactory.builder()
                .namingPattern("lance-tier-commit-%d")
                .daemon(true)
                .build());
    mailbox = task.getMailboxExecutorFactory().createExecutor(0);
  }

  BackgroundCommits forTable(TableCommits commits) {
    return new BackgroundCommits(
        commits,
        pool,
        failure ->
            mailbox.execute(
                () -> ExceptionUtils.rethrowException(failure), "Fail after a Lance commit"));
  }

  /** Returns whether the threads have ended, so that what they used can be closed. */
  boolean stop() {
    return Parallel.stop(pool, CLOSE_WAIT);
  }
}
