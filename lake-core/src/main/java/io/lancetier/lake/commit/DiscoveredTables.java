package io.lancetier.lake.commit;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.engine.table.UnwritableException;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.SinkTables;
import io.lancetier.lake.config.TableName;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.config.Warehouse;
import io.lancetier.lake.evolve.FileAlignment;
import io.lancetier.lake.evolve.SchemaEvolution;
import io.lancetier.lake.evolve.TableRules;
import java.util.List;
import java.util.Optional;
import org.apache.arrow.vector.types.pojo.Schema;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Opens each table of a warehouse when its first rows arrive. Its columns follow its files, it
 * recovers by itself, and it {@linkplain Hold holds} its commits while it cannot take them.
 *
 * <p>A table's sink id follows from the sink's. So a table that the restored state does not know
 * yet still shows whether a later run has written to it, and that is a rewind like any other.
 */
final class DiscoveredTables extends TableOpener {
  private static final Logger LOG = LoggerFactory.getLogger(DiscoveredTables.class);

  private static final int THREADS = 8;

  private final Warehouse warehouse;
  private final int width;

  DiscoveredTables(Warehouse warehouse) {
    this.warehouse = warehouse;
    this.width = new LanceTable(warehouse.shared()).width();
  }

  @Override
  public SinkTables tables() {
    return warehouse;
  }

  @Override
  int width() {
    return width;
  }

  @Override
  public int threads() {
    return THREADS;
  }

  @Override
  void start(SinkCommits commits, List<SinkState.Entry> saved) {
    TableRefusals.gather(this, saved, entry -> restore(commits, entry));
  }

  private void restore(SinkCommits commits, SinkState.Entry entry) {
    TableOptions options = warehouse.byId(entry.table());
    LanceTable table = new LanceTable(options);
    boolean unusedDeadLetters =
        SinkTables.isDeadLetters(entry.table())
            && entry.state().pending().isEmpty()
            && warehouse.shared().deadLetterPath().filter(options.location()::equals).isEmpty();
    if (unusedDeadLetters) {
      return;
    }
    Optional<Snapshot> found = table.retry(table::find);
    found.ifPresent(Snapshot::close);
    if (found.isPresent()) {
      open(commits, entry);
    } else if (options.get(Property.ON_REWIND) == Property.OnRewind.APPEND) {
      LOG.warn("The table {} is gone. Later rows will make a new one.", table);
    } else {
      throw new LakeException(
          "There is no Lance table at "
              + table
              + ", which the restored state has. Put it back, or go on without its rows by setting"
              + " 'on_rewind' = append for it.");
    }
  }

  @Override
  void discover(SinkCommits commits, List<String> ids) {
    long count =
        commits.tables().keySet().stream().filter(id -> !SinkTables.isDeadLetters(id)).count();
    for (String id : ids) {
      if (!SinkTables.isDeadLetters(id)) {
        warehouse.requireRoomFor(TableName.ofId(id), ++count);
      }
    }
    TableRefusals.gather(
        this,
        ids,
        id -> {
          TableState state =
              new LanceTable(warehouse.byId(id))
                  .withLatest(latest -> SinkCommits.stateBefore(commits.root().part(id), latest));
          open(commits, new SinkState.Entry(id, List.of(), state, 0));
        });
  }

  private void open(SinkCommits commits, SinkState.Entry saved) {
    TableOptions options = warehouse.byId(saved.table());
    new SchemaEvolution(options).finishWidening();
    TableState state =
        commits.isCheckpointed()
            ? Recovery.run(List.of(new Recovery.Part(options, saved.state()))).get(0)
            : saved.state();
    Schema schema = new LanceTable(options).withLatest(Snapshot::schema);
    UnwritableException.putOff(() -> TableRules.storeFor(schema, options));
    commits.add(
        saved.table(),
        commits.open(
            new SinkState.Entry(saved.table(), saved.key(), state, saved.heldSince()),
            FileAlignment.evolving(options),
            true));
  }
}
