package io.lancetier.lake.metadata;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import java.time.Duration;
import java.util.Optional;
import org.apache.commons.lang3.ObjectUtils;

/**
 * How long a table's replaced versions stay.
 *
 * @param all every version can be read for this long
 * @param some from then on they thin out, and after this long none is left
 */
public record Retention(Duration all, Duration some) {
  public static final StoredJson<Stored> JSON =
      new StoredJson<>("record of retention", Stored.class, 1);
  static final Duration FOR_EVER = Duration.ofDays(100_000);

  private static final String KEY = "lance_tier.retention";
  private static final Retention OF_OWN_TABLES =
      new Retention(Duration.ofHours(1), Duration.ofDays(7));

  /** The table's {@code cleanup.retain_all_for}, in ISO 8601. */
  public record Stored(@JsonProperty("all_for") String allFor) {}

  /** Someone else's table keeps its history unless the properties say otherwise. */
  public static Optional<Retention> of(Snapshot snapshot, TableOptions options) {
    Optional<Duration> some = Declarations.of(snapshot).retention(options);
    Optional<Duration> all =
        JSON.newer(snapshot.metadata(), KEY).isPresent()
            ? Optional.of(FOR_EVER)
            : options.find(Property.RETAIN_ALL_FOR).or(() -> stored(snapshot).map(Duration::parse));
    boolean own = snapshot.createdBySink();
    if (some.isEmpty() && all.isEmpty()) {
      return own ? Optional.of(OF_OWN_TABLES) : Optional.empty();
    }
    // Whoever names one period alone gets every version for that long.
    Duration longest =
        some.orElseGet(
            () -> ObjectUtils.max(own ? OF_OWN_TABLES.some : FOR_EVER, all.orElseThrow()));
    return Optional.of(new Retention(ObjectUtils.min(all.orElse(longest), longest), longest));
  }

  public boolean thins() {
    return all.compareTo(some) < 0;
  }

  public static Optional<String> stored(Snapshot snapshot) {
    return JSON.findUnlessNewer(snapshot.metadata(), KEY).map(Stored::allFor);
  }

  /** Makes the table's {@code cleanup.retain_all_for} that of the properties, or none. */
  public static void store(TableOptions options) {
    Optional<Stored> given =
        options.find(Property.RETAIN_ALL_FOR).map(time -> new Stored(time.toString()));
    new LanceTable(options)
        .withLatest(
            latest -> new MetadataEntry<>(KEY, JSON).store("store retention", latest, given));
  }
}
