package io.lancetier.lake.maintenance.worker;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.lancetier.engine.Parallel;
import io.lancetier.engine.store.FaultHook;
import io.lancetier.engine.store.TableLocation;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.maintenance.cycle.CostlyFailure;
import io.lancetier.lake.maintenance.cycle.Task;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.Serializable;
import java.time.Duration;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One child process, which is ended when a task takes too long or too much memory. It is for one
 * task at a time.
 */
final class WorkerProcess implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(WorkerProcess.class);
  private static final long POLL_MILLIS = 50;
  private static final long EXIT_WAIT_SECONDS = 10;

  /** Java reports death by a signal as this plus the signal's number. */
  private static final int SIGNALLED = 128;

  private static final int KILLED = SIGNALLED + 9;
  private static final int MOST_LINES_KEPT = 20;

  private final Process process;
  private final MemoryBudget memory;
  private final boolean optimizes;
  private final BlockingQueue<Serializable> inbox = new LinkedBlockingQueue<>();
  private final Deque<String> output = new ConcurrentLinkedDeque<>();
  private final List<Thread> readers;
  private volatile Map<String, String> secrets = Map.of();
  private String activity = "";

  /** See {@link Task#needsOptimizer}. */
  WorkerProcess(MemoryBudget memory, boolean optimizes) {
    this.optimizes = optimizes;
    this.memory = memory;
    try {
      process = ChildJvm.start(WorkerMain.class, memory.bytes(), optimizes);
    } catch (IOException e) {
      throw new CostlyFailure(
          "Cannot start a worker process: "
              + e.getMessage()
              + ". Allow this JVM to start another, or set 'maintenance.enabled' = false and run"
              + " 'maintain' elsewhere.",
          false);
    }
    readers = List.of(read(process.inputReader(UTF_8)), read(process.errorReader(UTF_8)));
  }

  private Thread read(BufferedReader stream) {
    Thread reader =
        new Thread(
            () -> {
              try (stream) {
                stream
                    .lines()
                    .filter(line -> !line.isBlank())
                    .forEach(
                        line -> Wire.decode(line).ifPresentOrElse(inbox::add, () -> log(line)));
              } catch (IOException | RuntimeException e) {
                LOG.debug("The output of a worker process broke off", e);
                process.destroyForcibly();
              }
            },
            "lance-tier-worker-output");
    reader.setDaemon(true);
    reader.start();
    return reader;
  }

  private void log(String raw) {
    String line = TableLocation.hideSecrets(raw, secrets);
    LOG.info("Worker process: {}", line);
    output.add(line);
    if (output.size() > MOST_LINES_KEPT) {
      output.poll();
    }
  }

  /**
   * Takes the process for a task, unless it has ended. One that does not suit the task is ended.
   */
  boolean reserve(Task<?> task) {
    if (task.needsOptimizer() && !optimizes) {
      close();
      return false;
    }
    memory.setBusy(process, true);
    return process.isAlive();
  }

  /**
   * Returns the task's result or throws its failure. If the process is lost over it, that is a
   * {@link CostlyFailure}.
   */
  Serializable run(TableOptions options, Task<?> task, Duration timeout) {
    secrets = options.location().given();
    output.clear();
    activity = "";
    long start = System.nanoTime();
    memory.setBusy(process, true);
    send(new Wire.Request(options, task));
    try {
      while (true) {
        boolean ended = readers.stream().noneMatch(Thread::isAlive);
        Serializable message = inbox.poll(POLL_MILLIS, TimeUnit.MILLISECONDS);
        if (message instanceof Wire.Reply reply) {
          if (reply.failure() != null) {
            throw reply.failure();
          }
          return requireNonNull(reply.result());
        } else if (message instanceof Wire.Step step) {
          send(pass(options, step));
        } else if (ended) {
          throw death(process.waitFor());
        }
        enforceLimits(Duration.ofNanos(System.nanoTime() - start), timeout);
      }
    } catch (InterruptedException e) {
      close();
      throw Parallel.cancelled(e);
    } finally {
      memory.setBusy(process, false);
    }
  }

  /** Whoever watches the table in this JVM hears of the child's steps too. */
  private Wire.Reply pass(TableOptions options, Wire.Step step) {
    activity = step.done() ? "" : " in the step '" + step.name() + "'";
    try {
      FaultHook.of(options.location().uri()).at(step.name(), step.done());
      return new Wire.Reply(null, null);
    } catch (RuntimeException e) {
      return new Wire.Reply(null, e);
    }
  }

  private void enforceLimits(Duration elapsed, Duration timeout) {
    if (elapsed.compareTo(timeout) > 0) {
      close();
      throw new CostlyFailure(
          "The worker process was ended%s after %,d s. If the work needs longer, raise 'maintenance.task_timeout'."
              .formatted(activity, timeout.toSeconds()),
          true);
    }
    if (memory.isExceededBy(process)) {
      close();
      throw new CostlyFailure(
          "The worker process was ended%s at more than %,d MiB. If the work needs more, raise 'maintenance.task_memory'."
              .formatted(activity, memory.bytes() >> 20),
          false);
    }
  }

  private CostlyFailure death(int status) {
    // A Rust panic gives its position on one line and its message on the next.
    List<String> lines = List.copyOf(output);
    int cause =
        IntStream.range(1, lines.size())
            .filter(i -> lines.get(i - 1).contains("panicked at"))
            .findFirst()
            .orElse(lines.size() - 1);
    String how = status > SIGNALLED ? "signal " + (status - SIGNALLED) : "status " + status;
    String why =
        status == KILLED
            ? "It was killed, as the kernel does when memory runs out."
            : cause < 0 ? "" : "It said: " + lines.get(cause);
    return new CostlyFailure(
        "The worker process died%s, with %s. %s".formatted(activity, how, why).strip(), false);
  }

  private void send(Serializable message) {
    try {
      process.getOutputStream().write(Wire.encode(message).getBytes(UTF_8));
      process.getOutputStream().flush();
    } catch (IOException e) {
      LOG.debug("The worker process is gone, as its output will show", e);
    }
  }

  /**
   * Waits for the process to be gone, so that it commits nothing after its task has been given up.
   */
  @Override
  public void close() {
    process
        .destroyForcibly()
        .onExit()
        .completeOnTimeout(process, EXIT_WAIT_SECONDS, TimeUnit.SECONDS)
        .join();
  }
}
