package io.lancetier.engine.store;

import io.lancetier.engine.schema.Compression;
import java.time.Duration;

/** What the engine's side needs to know of a table's properties. */
public interface TableSettings {
  TableLocation location();

  /** For how long a transient failure is tried again. */
  Duration retryTimeout();

  Compression compression();
}
