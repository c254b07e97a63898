package io.lancetier.lake.metadata;

import io.lancetier.engine.StoredJson;
import io.lancetier.engine.table.Snapshot;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** One record in a table's metadata, which properties set or withdraw. */
record MetadataEntry<T>(String key, StoredJson<T> json) {
  /**
   * Commits only a change. It fails on a record of a newer release, which must not be written over.
   */
  long store(String step, Snapshot latest, Optional<T> value) {
    return json.find(latest.metadata(), key).equals(value)
        ? latest.version()
        : latest
            .table()
            .updateMetadata(
                step,
                latest.version(),
                value.map(given -> Map.of(key, json.write(given))).orElse(Map.of()),
                value.isEmpty() ? Set.of(key) : Set.of());
  }
}
