package io.lancetier.flink.internal.write;

import io.lancetier.engine.LakeException;
import io.lancetier.flink.internal.convert.RowJson;
import io.lancetier.flink.internal.convert.SpecialRows;
import io.lancetier.flink.internal.route.TableRow;
import io.lancetier.lake.config.TableName;
import io.lancetier.lake.config.Warehouse;
import io.lancetier.lake.write.BadRowException;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** For a sink whose rows name their tables. */
public final class DynamicDispatcher<T> implements Dispatcher<T> {
  private static final int RECENT = 4096;

  /** Checking a table again holds up all rows for several requests, so many tables take turns. */
  private static final int CHECKED_PER_BARRIER = 16;

  private final Warehouse warehouse;
  private final Function<T, ? extends TableRow> mapper;
  private final boolean routed;
  private final SubtaskTables writers;
  private final Map<TableName, EvolvingTable> tables = new HashMap<>();

  /** By the hash of a table, which spares most rows a look-up by name. */
  private final @Nullable EvolvingTable[] recent = new EvolvingTable[RECENT];

  /** Without {@code routed}, rows arrive in any writer, so keys and truncates are refused. */
  public DynamicDispatcher(
      Warehouse warehouse,
      Function<T, ? extends TableRow> mapper,
      boolean routed,
      SubtaskTables writers) {
    this.warehouse = warehouse;
    this.mapper = mapper;
    this.routed = routed;
    this.writers = writers;
  }

  @Override
  public void write(T element) {
    TableRow change;
    EvolvingTable table;
    try {
      change = mapper.apply(element);
      table = tableOf(change);
    } catch (BadRowException e) {
      writers.reject(e);
      return;
    }
    if (!routed
        && (!change.table().primaryKey().isEmpty() || SpecialRows.isTruncate(change.row()))) {
      throw new LakeException(
          "The sink for "
              + warehouse
              + " was built with insertsOnly(), and "
              + change.table()
              + " has a primary key or is truncated. Build it without.");
    }
    table.write(change.table(), change.row());
  }

  private EvolvingTable tableOf(TableRow change) {
    int slot = change.table().hashCode() & (RECENT - 1);
    EvolvingTable table = recent[slot];
    if (table == null || !table.wasLast(change.table())) {
      table = tableByName(change);
      recent[slot] = table;
    }
    return table;
  }

  private EvolvingTable tableByName(TableRow change) {
    TableName name = change.table().name();
    EvolvingTable table = tables.get(name);
    if (table == null) {
      name.problem()
          .ifPresent(
              problem -> {
                throw change.row() instanceof SpecialRows.Unreadable unreadable
                    ? unreadable.cause()
                    : new BadRowException(
                        "",
                        problem + ", unlike '" + name + "'",
                        SpecialRows.isTruncate(change.row())
                            ? null
                            : RowJson.of(change.row(), change.table().rowType()));
              });
      warehouse.requireRoomFor(name, tables.size() + 1L);
      table =
          new EvolvingTable(
              new TableSchemas(
                  name.id(),
                  warehouse.table(name),
                  warehouse.overriddenKeys().getOrDefault(name.toString(), Set.of()),
                  writers.metricsOf(name.id()).warnings()),
              writers);
      tables.put(name, table);
    }
    return table;
  }

  @Override
  public void afterBarrier() {
    List<EvolvingTable> oldestFirst =
        tables.values().stream().sorted(Comparator.comparing(EvolvingTable::expiry)).toList();
    for (int i = 0; i < oldestFirst.size(); i++) {
      oldestFirst.get(i).afterBarrier(i < CHECKED_PER_BARRIER);
    }
  }
}
