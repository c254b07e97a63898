package io.lancetier.cli.run;

import java.lang.reflect.Proxy;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Turns Ctrl-C and SIGTERM into a request to stop. A second signal ends the process at once.
 *
 * <p>A shutdown hook would not do: Flink's own hooks run beside it, and take the cluster apart
 * under the savepoint.
 */
public final class StopSignal implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(StopSignal.class);
  private static final int INTERRUPTED_STATUS = 130;

  private final AtomicBoolean requested = new AtomicBoolean();
  private final Map<String, Object> previous = new HashMap<>();

  public StopSignal() {
    for (String name : List.of("INT", "TERM")) {
      handle(
              name,
              handlerType ->
                  Proxy.newProxyInstance(
                      StopSignal.class.getClassLoader(),
                      new Class<?>[] {handlerType},
                      (proxy, method, args) -> {
                        if (method.getDeclaringClass() == Object.class) {
                          return method.invoke(this, args);
                        }
                        if (requested.getAndSet(true)) {
                          System.exit(INTERRUPTED_STATUS);
                        }
                        return null;
                      }))
          .ifPresent(handler -> previous.put(name, handler));
    }
  }

  boolean isRequested() {
    return requested.get();
  }

  /**
   * Through reflection, since the compiler warns of every use of this class and has no way to be
   * told that it is meant.
   */
  private static Optional<Object> handle(String name, Function<Class<?>, Object> handler) {
    try {
      Class<?> signal = Class.forName("sun.misc.Signal");
      Class<?> handlerType = Class.forName("sun.misc.SignalHandler");
      return Optional.of(
          signal
              .getMethod("handle", signal, handlerType)
              .invoke(
                  null,
                  signal.getConstructor(String.class).newInstance(name),
                  handler.apply(handlerType)));
    } catch (ReflectiveOperationException e) {
      LOG.warn("SIG{} will end the process without a savepoint", name, e);
      return Optional.empty();
    }
  }

  @Override
  public void close() {
    previous.forEach((name, handler) -> handle(name, type -> handler));
  }
}
