package io.lancetier.flink.internal.maintain;

import io.lancetier.lake.maintenance.cycle.Task;
import java.io.IOException;
import java.io.ObjectStreamException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.flink.util.InstantiationUtil;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** The messages between the maintenance operators. */
final class Exchange {
  /**
   * The tasks whose results the planners in this JVM await. It closes the loop from the workers
   * back to the planner, which a Flink graph cannot.
   *
   * <p>It works only if a job's {@link PlannerOperator} and {@link ResultOperator} see the same
   * copy of this class. {@link MaintenanceTopology} ensures that: both have parallelism 1 and one
   * co-location group, so Flink runs them in one slot, and the tasks of one job in one TaskManager
   * share a class loader. They also fail over together, since pipelined edges join them. Ids are
   * random, so neither another job nor a later attempt takes a result for its own.
   */
  static final Map<UUID, CompletableFuture<Serializable>> AWAITED = new ConcurrentHashMap<>();

  /**
   * A task for the table with this id. The properties stay out of it, since they can hold secrets.
   */
  record Request(UUID id, String table, Task<?> task, Duration timeout) implements Serializable {}

  record Response(UUID id, @Nullable Serializable result, @Nullable RuntimeException failure)
      implements Serializable {}

  private Exchange() {}

  static byte[] encode(Serializable message) {
    try {
      return InstantiationUtil.serializeObject(message);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /**
   * Nothing for a message whose classes are another release's, which an unaligned checkpoint can
   * hold. No cycle awaits a restored message.
   */
  static <T> Optional<T> decode(byte[] bytes, Class<T> type) throws IOException {
    try {
      return Optional.of(
          type.cast(InstantiationUtil.deserializeObject(bytes, Exchange.class.getClassLoader())));
    } catch (ClassNotFoundException | ObjectStreamException e) {
      LoggerFactory.getLogger(Exchange.class)
          .warn("Dropping a maintenance message of another release: {}", e.toString());
      return Optional.empty();
    }
  }
}
