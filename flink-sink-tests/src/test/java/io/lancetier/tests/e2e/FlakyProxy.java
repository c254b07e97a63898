package io.lancetier.tests.e2e;

import io.lancetier.engine.store.Retry;
import io.lancetier.tests.support.Ports;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/** Stands between a client and a local server, and can slow it, cut it off or drop an answer. */
public final class FlakyProxy implements AutoCloseable {
  private final ServerSocket listener;
  private final int target;
  private final ExecutorService threads = Executors.newCachedThreadPool();
  private final Set<Socket> open = ConcurrentHashMap.newKeySet();
  private final AtomicInteger refused = new AtomicInteger();
  private final AtomicReference<Pattern> dropAnswerTo = new AtomicReference<>();
  private volatile boolean down;
  private volatile Predicate<String> allowed = request -> true;
  private volatile Duration delay = Duration.ZERO;

  public FlakyProxy(int target) throws IOException {
    this.target = target;
    listener = new ServerSocket(0, 50, InetAddress.getByName(Ports.LOOPBACK));
    threads.submit(this::accept);
  }

  public int port() {
    return listener.getLocalPort();
  }

  int refused() {
    return refused.get();
  }

  void setDown(boolean value) throws IOException {
    down = value;
    for (Socket socket : open) {
      socket.close();
    }
  }

  /**
   * Lets the next such request reach the server, and closes the connection in place of its answer.
   */
  void dropAnswerTo(String request) {
    dropAnswerTo.set(Pattern.compile(request));
  }

  /** Holds each later request back for this long. */
  public void setDelay(Duration value) {
    delay = value;
  }

  /** Closes the connection in place of any other request. */
  void passOnly(Predicate<String> requests) {
    allowed = requests;
  }

  boolean hasDropped() {
    return dropAnswerTo.get() == null;
  }

  private Void accept() throws IOException {
    while (true) {
      Socket client = listener.accept();
      if (down) {
        refused.incrementAndGet();
        client.close();
        continue;
      }
      Socket server = new Socket(Ports.LOOPBACK, target);
      AtomicBoolean drop = new AtomicBoolean();
      threads.submit(
          () ->
              pump(
                  client,
                  server,
                  text -> {
                    if (text.matches("(?s)(GET|HEAD|PUT|POST|DELETE) /.*")) {
                      Retry.pause(delay);
                    }
                    Pattern request = dropAnswerTo.get();
                    drop.compareAndSet(
                        false,
                        request != null
                            && request.matcher(text).find()
                            && dropAnswerTo.compareAndSet(request, null));
                    return allowed.test(text);
                  }));
      threads.submit(() -> pump(server, client, text -> !drop.get()));
    }
  }

  private Void pump(Socket from, Socket to, Predicate<String> pass) throws IOException {
    open.add(from);
    try (from;
        to) {
      to.setTcpNoDelay(true);
      byte[] buffer = new byte[1 << 16];
      for (int count;
          (count = from.getInputStream().read(buffer)) > 0
              && pass.test(
                  new String(buffer, 0, Math.min(count, 1500), StandardCharsets.ISO_8859_1)); ) {
        to.getOutputStream().write(buffer, 0, count);
      }
    } finally {
      open.remove(from);
    }
    return null;
  }

  @Override
  public void close() throws IOException {
    listener.close();
    setDown(true);
    threads.shutdownNow();
  }
}
