package io.lancetier.engine;

import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;
import org.apache.commons.lang3.concurrent.BasicThreadFactory;
import org.apache.commons.lang3.exception.ExceptionUtils;

/** Runs calls side by side that mostly wait, for an object store or for the disk. */
public final class Parallel {
  /** Enough to hide a store's round trips, and few enough for its rate limits. */
  public static final int REQUESTS = 32;

  private static final long IDLE_SECONDS = 2;

  private Parallel() {}

  /** Up to {@code width} threads, which end when they are idle. So it needs no closing. */
  public static Executor pool(String name, int width) {
    ThreadPoolExecutor pool =
        new ThreadPoolExecutor(
            width,
            width,
            IDLE_SECONDS,
            TimeUnit.SECONDS,
            new LinkedBlockingQueue<>(),
            BasicThreadFactory.builder()
                .namingPattern("lance-tier-" + name + "-%d")
                .daemon(true)
                .build());
    pool.allowCoreThreadTimeOut(true);
    return pool;
  }

  /**
   * The results in the order of the items. All calls have ended when it returns or throws, since
   * they may use the caller's native handles.
   */
  public static <T, R> List<R> map(Collection<T> items, int width, Function<T, R> call) {
    if (items.size() < 2 || width < 2) {
      return items.stream().map(call).toList();
    }
    ExecutorService pool =
        Executors.newFixedThreadPool(
            Math.min(items.size(), width),
            BasicThreadFactory.builder().namingPattern("lance-tier-io-%d").daemon(true).build());
    try {
      List<CompletableFuture<R>> calls =
          items.stream()
              .map(item -> CompletableFuture.supplyAsync(() -> call.apply(item), pool))
              .toList();
      CompletableFuture.allOf(calls.toArray(CompletableFuture<?>[]::new)).join();
      return calls.stream().map(CompletableFuture::join).toList();
    } catch (CompletionException e) {
      throw ExceptionUtils.asRuntimeException(Objects.requireNonNullElse(e.getCause(), e));
    } finally {
      pool.shutdown();
    }
  }

  public static <R> R await(Future<R> future) {
    try {
      return future.get();
    } catch (InterruptedException e) {
      throw cancelled(e);
    } catch (ExecutionException e) {
      if (e.getCause() instanceof Error error) {
        throw error;
      }
      throw e.getCause() instanceof RuntimeException cause ? cause : new IllegalStateException(e);
    }
  }

  /**
   * Runs {@code work} where the caller's interrupts do not reach it, and cancels it after {@code
   * wait}.
   */
  public static void uninterrupted(Runnable work, Duration wait) {
    FutureTask<Boolean> task = new FutureTask<>(work, true);
    Thread thread = new Thread(task, "lance-tier-last-step");
    thread.setDaemon(true);
    thread.start();
    boolean interrupted = false;
    long deadline = System.nanoTime() + wait.toNanos();
    while (thread.isAlive() && System.nanoTime() < deadline) {
      try {
        TimeUnit.NANOSECONDS.timedJoin(thread, deadline - System.nanoTime());
      } catch (InterruptedException e) {
        interrupted = true;
      }
    }
    task.cancel(true);
    try {
      await(task);
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  /** Whether it has ended by then, in any way. */
  public static boolean endsWithin(Future<?> future, Duration time) {
    try {
      future.get(time.toMillis(), TimeUnit.MILLISECONDS);
      return true;
    } catch (ExecutionException | TimeoutException e) {
      return future.isDone();
    } catch (InterruptedException e) {
      throw cancelled(e);
    }
  }

  /**
   * Interrupts a pool's threads, and returns whether they end in time. It waits even if the caller
   * has been interrupted before.
   */
  public static boolean stop(ExecutorService pool, Duration wait) {
    pool.shutdownNow();
    return awaitEnd(pool, wait);
  }

  /** The same for a pool that has been told to end. */
  public static boolean awaitEnd(ExecutorService pool, Duration wait) {
    boolean interrupted = Thread.interrupted();
    try {
      return pool.awaitTermination(wait.toMillis(), TimeUnit.MILLISECONDS);
    } catch (InterruptedException e) {
      interrupted = true;
      return false;
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  /** Keeps the interrupt, and returns what ends the caller. */
  public static CancellationException cancelled(InterruptedException cause) {
    Thread.currentThread().interrupt();
    CancellationException cancelled = new CancellationException("Interrupted");
    cancelled.initCause(cause);
    return cancelled;
  }
}
