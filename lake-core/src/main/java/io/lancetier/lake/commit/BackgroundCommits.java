package io.lancetier.lake.commit;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Lands one table's commits on a pool's threads, one round at a time, so that a slow commit holds
 * up no barrier. Commits that complete during a round land together in the next.
 */
public final class BackgroundCommits {
  /** How often held commits look whether the compaction has ended. */
  private static final Duration PAUSE_POLL = Duration.ofSeconds(1);

  private final TableCommits commits;
  private final ScheduledExecutorService pool;
  private final Consumer<Throwable> onFailure;
  private long checkpoint = Long.MIN_VALUE;
  private boolean urgent;
  private boolean running;
  private boolean polling;

  /** Completes after a round that started after the last request. Null if there is no request. */
  private @Nullable CompletableFuture<Void> requested;

  private @Nullable Throwable failure;

  /** {@code onFailure} is called once, on the pool. Nothing is committed afterwards. */
  public BackgroundCommits(
      TableCommits commits, ScheduledExecutorService pool, Consumer<Throwable> onFailure) {
    this.commits = commits;
    this.pool = pool;
    this.onFailure = onFailure;
  }

  /**
   * Asks for {@link TableCommits#commitThrough}. If {@code urgently}, the commits have landed when
   * the result completes.
   */
  public synchronized CompletableFuture<Void> request(long completed, boolean urgently) {
    if (failure != null) {
      return CompletableFuture.failedFuture(failure);
    }
    checkpoint = Math.max(checkpoint, completed);
    urgent |= urgently;
    CompletableFuture<Void> result = requested != null ? requested : new CompletableFuture<>();
    requested = result;
    if (!running) {
      running = true;
      pool.execute(this::round);
    }
    return result;
  }

  private void round() {
    CompletableFuture<Void> result;
    long through;
    boolean now;
    synchronized (this) {
      result = requireNonNull(requested);
      through = checkpoint;
      now = urgent;
      requested = null;
      urgent = false;
    }
    try {
      int before = commits.pendingCommits();
      boolean done = commits.commitThrough(through, now);
      result.complete(null);
      if (done && !isRequested() && (before > 0 || through == Long.MIN_VALUE)) {
        commits.prefetchKeys();
      }
      endRound(done);
    } catch (Throwable e) {
      fail(result, e);
    }
  }

  private synchronized boolean isRequested() {
    return requested != null;
  }

  @SuppressWarnings("FutureReturnValueIgnored") // Rounds report their own failures.
  private synchronized void endRound(boolean done) {
    running = requested != null;
    if (running) {
      pool.execute(this::round);
    } else if (!done && !polling) {
      polling = true;
      pool.schedule(this::poll, PAUSE_POLL.toMillis(), TimeUnit.MILLISECONDS);
    }
  }

  private synchronized CompletableFuture<Void> poll() {
    polling = false;
    return request(Long.MIN_VALUE, false);
  }

  private void fail(CompletableFuture<Void> result, Throwable cause) {
    synchronized (this) {
      failure = cause;
      if (requested != null) {
        requested.completeExceptionally(cause);
      }
    }
    result.completeExceptionally(cause);
    if (!pool.isShutdown()) {
      onFailure.accept(cause);
    }
  }
}
