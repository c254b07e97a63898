package io.lancetier.lake.metadata;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.ConfigException;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.table.IndexKind;
import io.lancetier.engine.table.IndexSummary;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.engine.table.TableIndex;
import io.lancetier.lake.config.IndexSpec;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The declared indexes and retention, kept in the table's metadata so that every maintainer goes by
 * them. A maintainer's own properties win.
 *
 * @param indexes each column's settings, such as {@code type}
 */
public record Declarations(
    @JsonProperty("indexes") Map<String, Map<String, String>> indexes,
    @JsonProperty("retain_for") @Nullable String retainFor) {
  public static final String KEY = "lance_tier.declared";
  public static final StoredJson<Declarations> JSON =
      new StoredJson<>("record of declared indexes and retention", Declarations.class, 1);

  private static final Logger LOG = LoggerFactory.getLogger(Declarations.class);

  /** A record of a newer format declares no index to this release, and keeps every version. */
  public static Declarations of(Snapshot snapshot) {
    return isNewer(snapshot)
        ? new Declarations(Map.of(), Retention.FOR_EVER.toString())
        : JSON.find(snapshot.metadata(), KEY).orElse(new Declarations(Map.of(), null));
  }

  private static boolean isNewer(Snapshot snapshot) {
    return JSON.newer(snapshot.metadata(), KEY).isPresent();
  }

  /** Stores the indexes of {@code options}, and their retention if asked to. Others stay. */
  public static void update(TableOptions options, boolean withRetention) {
    Optional<String> retention =
        options.find(Property.RETAIN_FOR).filter(given -> withRetention).map(Duration::toString);
    if (retention.isEmpty() && options.indexSettings().isEmpty()) {
      return;
    }
    LanceTable table = new LanceTable(options);
    table.withLatest(
        latest -> {
          Declarations stored = of(latest);
          Declarations next =
              new Declarations(stored.indexesWith(options), retention.orElse(stored.retainFor));
          if (isNewer(latest)) {
            LOG.warn(
                "A newer release keeps the declarations of {}, so these properties hold for this"
                    + " job alone",
                table);
          } else if (!next.equals(stored)) {
            table.updateMetadata(
                "store declarations", latest.version(), Map.of(KEY, JSON.write(next)), Set.of());
          }
          return true;
        });
  }

  /**
   * Declares an index like one that another tool has made, unless its column has a declaration. So
   * it is built again once it has gone.
   */
  public static void adopt(TableOptions options, Snapshot table, TableIndex index) {
    if (of(table).indexes.containsKey(index.column())) {
      return;
    }
    IndexSummary summary = IndexSummary.of(table, index);
    boolean vector = index.kind() == IndexKind.VECTOR;
    String type =
        !vector
            ? summary.type()
            : summary.type().contains("hnsw")
                ? "ivf_hnsw_sq"
                : summary.type().equals("ivf_flat") ? "ivf_flat" : "ivf_pq";
    Map<String, String> settings =
        new HashMap<>(Map.of(IndexSpec.key(index.column(), "type"), type));
    if (vector) {
      settings.put(IndexSpec.key(index.column(), "metric"), summary.metric().name());
    }
    LOG.info(
        "The column '{}' of {} gets an index of type {}", index.column(), options.location(), type);
    update(options.withDeclarationsOf(column -> false).with(settings), false);
  }

  private Map<String, Map<String, String>> indexesWith(TableOptions options) {
    Map<String, Map<String, String>> all = new TreeMap<>(indexes);
    all.putAll(options.indexSettings());
    all.values().removeIf(IndexSpec::isWithdrawn);
    return all;
  }

  /** The indexes to build. One with a setting of a newer release is left to that release. */
  public List<IndexSpec> indexes(TableOptions options) {
    List<IndexSpec> specs = new ArrayList<>();
    indexesWith(options)
        .forEach(
            (column, settings) -> {
              try {
                settings.forEach(
                    (setting, value) -> TableOptions.check(IndexSpec.key(column, setting), value));
                specs.add(IndexSpec.of(column, settings));
              } catch (ConfigException e) {
                LOG.info(
                    "Not building the index that {} declares on '{}': {}",
                    options.location(),
                    column,
                    e.getMessage());
              }
            });
    return specs;
  }

  Optional<Duration> retention(TableOptions options) {
    return options
        .find(Property.RETAIN_FOR)
        .or(() -> Optional.ofNullable(retainFor).map(Duration::parse));
  }
}
