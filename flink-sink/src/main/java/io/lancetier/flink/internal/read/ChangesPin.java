package io.lancetier.flink.internal.read;

import static java.util.Objects.requireNonNull;

import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.read.ReaderPin;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Moves a changelog's pin on, and never past the version that a restore would go back to. It is for
 * the task's thread.
 */
final class ChangesPin {
  /** Without checkpoints, a query that ends sooner writes nothing to the store. */
  private static final Duration FIRST_AFTER = Duration.ofMinutes(1);

  private final TableOptions options;
  private final Instant first = Instant.now().plus(FIRST_AFTER);
  private final NavigableMap<Long, Long> versionByCheckpoint = new TreeMap<>();
  private @Nullable ReaderPin pin;
  private long restorable;
  private boolean checkpoints;

  ChangesPin(TableOptions options) {
    this.options = options;
  }

  void begin(LanceSplit changes) {
    restorable = changes.version().version();
    pin = new ReaderPin(options, requireNonNull(changes.named().reader()));
  }

  /** The pin is there before any checkpoint completes, since the job may stop with that one. */
  void checkpointBegins(long checkpoint, List<LanceSplit> splits) {
    checkpoints = true;
    splits.stream()
        .filter(split -> split.fragments() == null)
        .forEach(split -> versionByCheckpoint.put(checkpoint, split.version().version()));
    moveTo(restorable);
  }

  void checkpointCompletes(long checkpoint) {
    Map<Long, Long> done = versionByCheckpoint.headMap(checkpoint, true);
    done.values().forEach(version -> restorable = version);
    done.clear();
  }

  void reached(long version) {
    if (!checkpoints && Instant.now().isAfter(first)) {
      moveTo(version);
    }
  }

  private void moveTo(long version) {
    Optional.ofNullable(pin).ifPresent(known -> known.moveTo(version));
  }
}
