package io.lancetier.flink.internal;

import static java.util.Objects.requireNonNull;

import java.util.concurrent.atomic.AtomicReference;

/** Lets the command line watch a job that runs in its own JVM. On a cluster nobody listens. */
public interface LocalEvents {
  LocalEvents NONE = new LocalEvents() {};

  AtomicReference<LocalEvents> LISTENER = new AtomicReference<>(NONE);

  static LocalEvents get() {
    return requireNonNull(LISTENER.get());
  }

  default void written(long rows) {}

  default void committed(String table, long rows, long deletedRows) {}

  default void badRow(String table) {}

  default void maintenance(String table, String message) {}
}
