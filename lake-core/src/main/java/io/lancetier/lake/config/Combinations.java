package io.lancetier.lake.config;

import io.lancetier.engine.ConfigException;
import io.lancetier.engine.store.TableLocation;
import java.util.stream.Stream;

/** Refuses properties that are each right, and do not go together. */
final class Combinations {
  private Combinations() {}

  static void check(TableOptions options) {
    options.embeddings();
    TableLocation location = options.location();
    TableLocation deadLetters = options.deadLetterPath().orElse(null);
    options.indexes();
    boolean hasAge = options.find(Property.EXPIRY_AFTER).filter(age -> !age.isZero()).isPresent();
    if (options.isSet(Property.EXPIRY_COLUMN) ? !options.isSet(Property.EXPIRY_AFTER) : hasAge) {
      throw new ConfigException(
          Property.EXPIRY_AFTER.key(), "Set 'expiry.column' and 'expiry.after' together.");
    }
    if (Stream.of(Property.READ_VERSION, Property.READ_TIMESTAMP, Property.READ_TAG)
            .filter(options::isSet)
            .count()
        > 1) {
      throw new ConfigException(
          Property.READ_VERSION.key(),
          "Set only one of 'read.version', 'read.as-of-timestamp' and 'read.tag'.");
    }
    if (options.isSet(Property.READ_LIMIT) && options.followsChanges()) {
      throw new ConfigException(
          Property.READ_LIMIT.key(), "'read.limit' applies only where 'read.mode' is snapshot.");
    }
    if (options.get(Property.ON_BAD_ROW) == Property.OnBadRow.DEAD_LETTER && deadLetters == null) {
      throw new ConfigException(
          Property.ON_BAD_ROW.key(),
          "'on_bad_row' = dead_letter needs 'dead_letter_path' as well.");
    }
    if (deadLetters != null
        && (deadLetters.equals(location)
            || location.encloses(deadLetters)
            || deadLetters.encloses(location))) {
      throw new ConfigException(
          Property.DEAD_LETTER_PATH.key(),
          "'dead_letter_path' must be a table of its own, neither inside the sink's table nor"
              + " around it.");
    }
    if (!options.isSet(Property.CHUNK_COLUMN)
        && (options.isSet(Property.CHUNK_SIZE) || options.isSet(Property.CHUNK_OVERLAP))) {
      throw new ConfigException(
          Property.CHUNK_COLUMN.key(),
          "'chunk.size' and 'chunk.overlap' need 'chunk.column' as well.");
    }
    if (options.get(Property.CHUNK_OVERLAP) > options.get(Property.CHUNK_SIZE) - 2) {
      throw new ConfigException(
          Property.CHUNK_OVERLAP.key(),
          "'chunk.overlap' is part of 'chunk.size', %d, and must leave two characters of it."
              .formatted(options.get(Property.CHUNK_SIZE)));
    }
  }
}
