package io.lancetier.lake.maintenance.worker;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lancetier.engine.Parallel;
import io.lancetier.engine.store.FaultHook;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.lake.config.TableOptions;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.io.Serializable;
import java.util.Objects;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import org.apache.commons.lang3.SerializationException;

/**
 * The entry point of a child process. It runs the tasks that it is sent, one at a time, for as long
 * as its parent holds its standard input open.
 */
public final class WorkerMain {
  private final BlockingQueue<Serializable> inbox = new LinkedBlockingQueue<>();
  private final PrintStream parent = System.out;

  private WorkerMain() {}

  public static void main(String[] args) {
    WorkerMain worker = new WorkerMain();
    System.setOut(System.err);
    // Ctrl-C reaches the whole process group, and would look like a crash. A hook that never ends
    // leaves it to the parent to end this process.
    Runtime.getRuntime().addShutdownHook(new Thread(new CompletableFuture<Void>()::join));
    new Thread(worker::serve, "lance-tier-task").start();
    try {
      new BufferedReader(new InputStreamReader(System.in, UTF_8))
          .lines()
          .forEach(line -> Wire.decode(line).ifPresent(worker.inbox::add));
    } catch (RuntimeException | Error e) {
      System.err.println(e);
    }
    // The kernel closes the pipe however the parent ends, and halting does not wait for a native
    // call.
    Runtime.getRuntime().halt(0);
  }

  private void serve() {
    while (true) {
      Wire.Reply reply = run((Wire.Request) receive());
      try {
        send(reply);
      } catch (SerializationException e) {
        send(
            new Wire.Reply(
                null, new IllegalStateException(Objects.toString(reply.failure(), e.toString()))));
      }
    }
  }

  private Wire.Reply run(Wire.Request request) {
    TableOptions options = request.options();
    try (AutoCloseable reported = FaultHook.install(options.location().uri(), this::report)) {
      return new Wire.Reply(request.task().run(new LanceTable(options), options), null);
    } catch (RuntimeException e) {
      return new Wire.Reply(null, e);
    } catch (Exception | Error e) {
      return new Wire.Reply(null, new IllegalStateException(e.toString()));
    }
  }

  private synchronized void report(String step, boolean done) {
    send(new Wire.Step(step, done));
    RuntimeException failure = ((Wire.Reply) receive()).failure();
    if (failure != null) {
      throw failure;
    }
  }

  private void send(Serializable message) {
    parent.print(Wire.encode(message));
    parent.flush();
  }

  private Serializable receive() {
    try {
      return inbox.take();
    } catch (InterruptedException e) {
      throw Parallel.cancelled(e);
    }
  }
}
