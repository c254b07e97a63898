package io.lancetier.formats.change;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.LakeException;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.formats.input.NamedFormat;
import io.lancetier.lake.config.TableOptions;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Pattern;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the events of one upstream table, where a topic or a file has those of several.
 *
 * <p>The first that no filter has chosen is noted in the Lance table's metadata. There every
 * subtask and every later run finds it, and refuses another.
 */
public final class SourceTable {
  /** An upstream table. A part that a filter chooses, or that the event lacks, is empty. */
  public record Name(
      @JsonProperty("database") String database, @JsonProperty("table") String table) {
    @Override
    public String toString() {
      return StringUtils.strip(database + "." + table, ".");
    }
  }

  public static final StoredJson<Name> JSON =
      new StoredJson<>("note of the table whose changes it holds", Name.class, 1);

  private static final String KEY = "lance_tier.changes_of.";
  private static final int MOST_NAMES = 10_000;

  private final ChangeOptions options;
  private final @Nullable LanceTable lance;
  private final String key;
  private final Pattern databases;
  private final Pattern tables;
  private final Map<Name, Boolean> known = new HashMap<>();

  /** Without a Lance table, the first is noted here. */
  private @Nullable Name first;

  /** {@code uid} tells apart the sources of one job that write to the same table. */
  public SourceTable(ChangeOptions options, @Nullable TableOptions sink, String uid) {
    this.options = options;
    lance = sink == null ? null : new LanceTable(sink);
    key = KEY + uid;
    databases = Pattern.compile(options.get(ChangeOptions.DATABASES));
    tables = Pattern.compile(options.get(ChangeOptions.TABLES));
  }

  /** Whether the filters take this table. */
  private boolean matches(String database, String table) {
    return databases.matcher(database).matches() && tables.matcher(table).matches();
  }

  /** The same for an event that changes rows. It throws if that would mix two tables unasked. */
  public boolean takes(String database, String table) {
    if (known.size() > MOST_NAMES) {
      known.clear();
    }
    return known.computeIfAbsent(
        new Name(database, table),
        name -> {
          boolean taken = matches(database, table);
          Name unchosen =
              new Name(
                  options.values().contains(ChangeOptions.DATABASES) ? "" : database,
                  options.values().contains(ChangeOptions.TABLES) ? "" : table);
          if (taken && !(unchosen.database.isEmpty() && unchosen.table.isEmpty())) {
            if (lance == null) {
              first = Objects.requireNonNullElse(first, unchosen);
              requireSame(first, unchosen, name);
            } else {
              lance.retry(() -> claim(lance, unchosen, name));
            }
          }
          return taken;
        });
  }

  private boolean claim(LanceTable lance, Name unchosen, Name whole) {
    // The sink creates the table as it starts, which may be after the first event.
    try (Snapshot latest =
        lance
            .find()
            .orElseThrow(
                () ->
                    new EngineException(
                        EngineException.Kind.NOT_FOUND,
                        "There is no table at " + lance + " yet."))) {
      Name kept = JSON.find(latest.metadata(), key).orElse(null);
      if (kept == null) {
        lance.updateMetadata(
            "store source table", latest.version(), Map.of(key, JSON.write(unchosen)), Set.of());
      } else {
        requireSame(kept, unchosen, whole);
      }
      return true;
    }
  }

  private void requireSame(Name kept, Name unchosen, Name whole) {
    if (differ(kept.table, unchosen.table) || differ(kept.database, unchosen.database)) {
      throw new LakeException(
          "The source of %s has the changes of %s and of %s, which would overwrite each other's rows. Set '%4$s.table.include' and '%4$s.database.include' to regular expressions for those that belong there."
              .formatted(
                  target(),
                  kept,
                  whole,
                  (lance == null ? NamedFormat.PREFIX : "") + options.format()));
    }
  }

  /** Where the events go, for people. */
  public String target() {
    return Objects.toString(lance, "a SQL table");
  }

  private static boolean differ(String one, String other) {
    return !one.isEmpty() && !other.isEmpty() && !one.equals(other);
  }
}
