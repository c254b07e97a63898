package io.lancetier.lake.commit;

import io.lancetier.lake.config.OneTable;
import io.lancetier.lake.config.SinkTables;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.config.Warehouse;
import java.util.List;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * How a sink comes by its tables. That is all in which the commits of one table and of many differ.
 */
public abstract sealed class TableOpener permits DeclaredTables, DiscoveredTables {
  /** For a sink with a path, whose stream has these columns and this key. */
  public static TableOpener declared(TableOptions options, Schema schema, List<String> key) {
    return new DeclaredTables(new OneTable(options), schema, key, false);
  }

  /** The same for a stream that has these columns at first, and then more or wider ones. */
  public static TableOpener growing(TableOptions options, Schema schema, List<String> key) {
    return new DeclaredTables(new OneTable(options), schema, key, true);
  }

  /** For a sink whose rows name their tables. */
  public static TableOpener discovering(Warehouse warehouse) {
    return new DiscoveredTables(warehouse);
  }

  public abstract SinkTables tables();

  /** How many of the tables may land their commits side by side. */
  public abstract int threads();

  /** How many may be looked at side by side. */
  abstract int width();

  /**
   * Adds the tables that the sink has at its start, going on from {@code saved} where it has them.
   */
  abstract void start(SinkCommits commits, List<SinkState.Entry> saved);

  /** Adds tables that have had their first rows. */
  abstract void discover(SinkCommits commits, List<String> ids);
}
