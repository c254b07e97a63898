package io.lancetier.lake.read;

import io.lancetier.engine.ConfigException;
import io.lancetier.engine.LakeException;
import io.lancetier.engine.Spelling;
import io.lancetier.engine.change.OldVersions;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.metadata.Thinned;
import java.time.Duration;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.format.DateTimeParseException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;

/** Finds the version that a table's {@code read.*} properties name. */
public final class Versions {
  private static final Duration CLOCK_SKEW = Duration.ofMinutes(1);

  private Versions() {}

  public static boolean isPinned(TableOptions options) {
    return Stream.of(Property.READ_VERSION, Property.READ_TAG, Property.READ_TIMESTAMP)
        .anyMatch(options::isSet);
  }

  /** Opens that version, or the latest if they name none. */
  public static Snapshot open(TableOptions options) {
    LanceTable table = new LanceTable(options);
    if (!isPinned(options)) {
      return table.retry(table::latest);
    }
    return table.withLatest(
        latest -> {
          long version =
              options
                  .find(Property.READ_VERSION)
                  .or(() -> options.find(Property.READ_TAG).map(tag -> tagged(latest, tag)))
                  .orElseGet(() -> latest.versionAt(options.get(Property.READ_TIMESTAMP)));
          if (version == 0) {
            throw new LakeException(
                "The table "
                    + table
                    + " did not exist at "
                    + options.get(Property.READ_TIMESTAMP)
                    + ".");
          }
          if (version > latest.version()) {
            throw new LakeException(
                "The table "
                    + table
                    + " has no version "
                    + version
                    + ". Its latest is "
                    + latest.version()
                    + ".");
          }
          return Thinned.open(latest, version)
              .orElseThrow(
                  () ->
                      new LakeException(
                          "Version "
                              + version
                              + " of "
                              + table
                              + " has been cleaned up."
                              + Thinned.of(table).around(version)));
        });
  }

  /**
   * Opens the version that a person has named by its number, a tag or a time.
   *
   * @throws ConfigException if there is none, or it cannot be read any more
   */
  public static Snapshot open(TableOptions options, String name) {
    try {
      return open(options.with(Map.of(propertyFor(options, name.strip()).key(), name)));
    } catch (LakeException e) {
      throw new ConfigException("version", String.valueOf(e.getMessage()));
    }
  }

  private static Property<?> propertyFor(TableOptions options, String name) {
    Set<String> tags =
        new LanceTable(options).withLatest(latest -> new OldVersions(latest).tags().keySet());
    if (name.matches("[1-9][0-9]{0,17}")) {
      return Property.READ_VERSION;
    }
    if (tags.contains(name)) {
      return Property.READ_TAG;
    }
    try {
      if (OffsetDateTime.parse(name.replace(' ', 'T'))
          .toInstant()
          .isAfter(Instant.now().plus(CLOCK_SKEW))) {
        throw new LakeException("The time " + name + " is still to come. Check its offset.");
      }
      return Property.READ_TIMESTAMP;
    } catch (DateTimeParseException e) {
      throw new LakeException(
          "The table %s has no tag '%s'.%s A version is a number from 1, a tag, or a time with its offset such as 2026-01-31T12:00:00Z."
              .formatted(
                  options.location(), name, name.contains(":") ? "" : Spelling.suggest(name, tags)),
          e);
    }
  }

  private static long tagged(Snapshot latest, String tag) {
    return Optional.ofNullable(new OldVersions(latest).tags().get(tag))
        .orElseThrow(
            () -> new LakeException("The table " + latest.table() + " has no tag '" + tag + "'."));
  }

  /**
   * A version's columns, with the type of its values for each dictionary, which still shows as one.
   */
  public static List<Field> columns(Snapshot snapshot) {
    List<Field> fields = snapshot.schema().getFields();
    if (fields.stream().noneMatch(Versions::hasDictionary)) {
      return fields;
    }
    try (Batches first = snapshot.scan(new Scan().limit(1))) {
      return first.batch().getSchema().getFields().stream()
          .map(field -> decoded(field, first.dictionaries()))
          .toList();
    }
  }

  private static boolean hasDictionary(Field field) {
    return field.getDictionary() != null
        || field.getChildren().stream().anyMatch(Versions::hasDictionary);
  }

  private static Field decoded(Field field, DictionaryProvider dictionaries) {
    Field values =
        field.getDictionary() == null
            ? field
            : dictionaries.lookup(field.getDictionary().getId()).getVector().getField();
    return new Field(
        field.getName(),
        new FieldType(field.isNullable(), values.getType(), field.getDictionary()),
        values.getChildren().stream().map(child -> decoded(child, dictionaries)).toList());
  }
}
