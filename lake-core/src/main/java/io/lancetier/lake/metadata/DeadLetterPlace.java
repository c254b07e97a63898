package io.lancetier.lake.metadata;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.TableOptions;
import java.util.Map;
import java.util.Optional;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.UUID;

/** Where a table's bad rows have gone, kept in its metadata so that an erasure can look there. */
public record DeadLetterPlace(@JsonProperty("uri") String uri) {
  public static final StoredJson<DeadLetterPlace> JSON =
      new StoredJson<>("place of dead letters", DeadLetterPlace.class, 1);
  private static final String KEY_PREFIX = "lance_tier.dead_letters.";

  /** Those of the table, and that of the properties. */
  public static SortedSet<String> all(Snapshot table, TableOptions options) {
    Map<String, String> metadata = table.metadata();
    SortedSet<String> places = new TreeSet<>();
    metadata.keySet().stream()
        .filter(key -> key.startsWith(KEY_PREFIX))
        .forEach(
            key -> JSON.findUnlessNewer(metadata, key).ifPresent(place -> places.add(place.uri)));
    options.deadLetterPath().ifPresent(place -> places.add(place.uri()));
    return places;
  }

  /** Adds that of a sink, if it has one. */
  public static void store(TableOptions options) {
    options
        .deadLetters()
        .ifPresent(
            place ->
                new LanceTable(options)
                    .withLatest(
                        latest ->
                            new MetadataEntry<>(
                                    KEY_PREFIX
                                        + UUID.nameUUIDFromBytes(place.uri().getBytes(UTF_8)),
                                    JSON)
                                .store(
                                    "store dead letters",
                                    latest,
                                    Optional.of(new DeadLetterPlace(place.uri())))));
  }
}
