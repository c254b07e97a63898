package io.lancetier.lake.ingest;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.OptionalInt;
import java.util.function.Function;

/**
 * The keys whose last change is the first half of an update, each with the number of the delete
 * that it made. If the second half is a bad row, that delete must not cost the key its old row.
 */
final class OpenUpdates<R> {
  /**
   * The halves follow each other closely. An entry that lingers is of an update that changed its
   * key.
   */
  private static final int MOST_KEYS = 10_000;

  private final Function<R, Object> keys;
  private final Map<Object, Integer> deletes = new LinkedHashMap<>();

  OpenUpdates(Function<R, Object> keys) {
    this.keys = keys;
  }

  void open(R row, int delete) {
    deletes.put(keys.apply(row), delete);
    if (deletes.size() > MOST_KEYS) {
      deletes.remove(deletes.keySet().iterator().next());
    }
  }

  /** Forgets the row's key, and returns its delete if it had one. */
  OptionalInt close(R row) {
    Integer delete = deletes.isEmpty() ? null : deletes.remove(keys.apply(row));
    return delete == null ? OptionalInt.empty() : OptionalInt.of(delete);
  }
}
