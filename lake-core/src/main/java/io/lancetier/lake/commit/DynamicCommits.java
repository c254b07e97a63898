package io.lancetier.lake.commit;

import static java.util.Objects.requireNonNull;

import io.lancetier.engine.ConfigException;
import io.lancetier.engine.LakeException;
import io.lancetier.engine.Parallel;
import io.lancetier.engine.change.ColumnChanges;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.engine.table.UnwritableException;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableName;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.config.Warehouse;
import io.lancetier.lake.evolve.ColumnWidener;
import io.lancetier.lake.history.SinkPosition;
import io.lancetier.lake.metadata.Declarations;
import io.lancetier.lake.metadata.PrimaryKey;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The commits of a sink of many tables: a {@link SinkCommits} for each table that has had rows,
 * dead letters included.
 *
 * <p>A table's sink id follows from the sink's. So a table that the restored state does not know
 * yet still shows whether a later run has written to it, and that is a rewind like any other.
 */
public final class DynamicCommits implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(DynamicCommits.class);
  private static final int MOST_REFUSALS_SHOWN = 20;

  /** Hears of each table, on any thread. */
  public interface Observer {
    CommitListener listenerFor(String table, TableOptions options);

    void opened(String table, SinkCommits commits);
  }

  private final Warehouse warehouse;
  private final Observer observer;
  private final BatchId root;
  private final boolean checkpointed;
  private final int width;
  private final Map<String, SinkCommits> tables = new ConcurrentSkipListMap<>();
  private final Map<String, List<DynamicResult>> collected = new TreeMap<>();
  private boolean inputEnded;

  private DynamicCommits(
      Warehouse warehouse, Observer observer, BatchId root, boolean checkpointed) {
    this.warehouse = warehouse;
    this.observer = observer;
    this.root = root;
    this.checkpointed = checkpointed;
    this.width = new LanceTable(warehouse.shared()).width();
  }

  /** {@code batchId} is null in a job with checkpoints. */
  public static DynamicCommits start(
      Warehouse warehouse, Observer observer, @Nullable BatchId batchId) {
    return new DynamicCommits(
        warehouse, observer, batchId != null ? batchId : BatchId.mint(), batchId == null);
  }

  /**
   * Goes on from saved state. Its pending commits land with each table's next {@link
   * SinkCommits#commitThrough}.
   */
  public static DynamicCommits restore(Warehouse warehouse, Observer observer, DynamicState state) {
    DynamicCommits commits = new DynamicCommits(warehouse, observer, state.root(), true);
    commits.forAll(state.tables(), commits::restore);
    return commits;
  }

  private void restore(DynamicState.Entry entry) {
    TableOptions options = warehouse.byId(entry.table());
    LanceTable table = new LanceTable(options);
    boolean unusedDeadLetters =
        Warehouse.nameOf(entry.table()).isEmpty()
            && entry.state().pending().isEmpty()
            && warehouse.shared().deadLetterPath().filter(options.location()::equals).isEmpty();
    if (unusedDeadLetters) {
      return;
    }
    Optional<Snapshot> found = table.retry(table::find);
    found.ifPresent(Snapshot::close);
    if (found.isPresent()) {
      open(entry.table(), options, entry.key(), entry.state(), entry.heldSince());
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

  private SinkCommits open(
      String id, TableOptions options, List<String> key, TableState saved, long heldSince) {
    ColumnWidener.finish(new LanceTable(options));
    TableState state =
        checkpointed ? Recovery.run(List.of(new Recovery.Part(options, saved))).get(0) : saved;
    Schema schema = new LanceTable(options).withLatest(Snapshot::schema);
    UnwritableException.putOff(() -> Declarations.storeFor(schema, options));
    SinkCommits commits =
        new SinkCommits(
            new SinkCommits.Setup(
                options, schema, key, observer.listenerFor(id, options), InstantSource.system()),
            checkpointed ? null : root.part(id),
            state);
    commits.holdOnFailure(heldSince);
    tables.put(id, commits);
    observer.opened(id, commits);
    return commits;
  }

  public void collect(DynamicResult result) {
    collected.computeIfAbsent(result.table(), table -> new ArrayList<>()).add(result);
  }

  public void endInput() {
    inputEnded = true;
  }

  /**
   * The first phase: makes a commit for each table that has changes, and returns the state that
   * holds them.
   */
  public DynamicState prepare(long checkpoint) {
    long count = tables.keySet().stream().flatMap(id -> Warehouse.nameOf(id).stream()).count();
    for (String id : collected.keySet()) {
      if (!tables.containsKey(id) && Warehouse.nameOf(id).isPresent()) {
        warehouse.requireRoomFor(TableName.ofId(id), ++count);
      }
    }
    forAll(collected.entrySet(), results -> hand(results.getKey(), results.getValue()));
    collected.clear();
    return new DynamicState(
        root,
        Parallel.map(
            tables.entrySet(),
            width,
            table -> {
              SinkCommits commits = table.getValue();
              if (inputEnded) {
                commits.endInput();
              }
              return new DynamicState.Entry(
                  table.getKey(),
                  commits.queue().key(),
                  commits.prepare(checkpoint).table(),
                  commits.heldSince());
            }));
  }

  private void hand(String id, List<DynamicResult> results) {
    CommitQueue queue =
        (tables.containsKey(id) ? requireNonNull(tables.get(id)) : begin(id)).queue();
    List<DynamicResult> keyed = new ArrayList<>();
    boolean hadKey = !queue.key().isEmpty();
    // A table can gain a key. Its rows without one then came first, whichever writer had them.
    Set<Integer> writersWithKey = new HashSet<>();
    for (DynamicResult result : results) {
      List<String> key = result.key();
      boolean followsKey = writersWithKey.contains(result.output().writer());
      if (key != null && key.isEmpty() && (hadKey || followsKey)) {
        throw new ConfigException(
            "primary_key",
            "The table "
                + queue.options().location()
                + " has a primary key, and now gets rows without one, which could repeat a key."
                + " Give those rows the table's key, or write them to another table.");
      }
      if (followsKey || (key != null && !key.isEmpty())) {
        writersWithKey.add(result.output().writer());
        keyed.add(result);
      } else {
        queue.collect(result.output());
      }
    }
    for (DynamicResult result : keyed) {
      List<String> key = result.key();
      if (key != null && !Set.copyOf(key).equals(Set.copyOf(queue.key()))) {
        new LanceTable(queue.options())
            .withLatest(
                latest -> {
                  ColumnChanges.finishReplacing(latest);
                  UnwritableException.putOff(() -> PrimaryKey.adopt(latest, key));
                  return true;
                });
        queue.adoptKey(key);
      }
      queue.collect(result.output());
    }
  }

  private SinkCommits begin(String id) {
    TableOptions options = warehouse.byId(id);
    long before = new LanceTable(options).withLatest(latest -> SinkCommits.startOf(root, latest));
    return open(
        id,
        options,
        List.of(),
        new TableState(SinkPosition.empty(root.part(id).sink(), before), List.of(), List.of()),
        0);
  }

  /** Lands all that has been collected, for a job without checkpoints. */
  public void commitAll() {
    prepare(Long.MAX_VALUE);
    Parallel.map(tables.values(), width, commits -> commits.commitThrough(Long.MAX_VALUE, true));
  }

  /** Reports the refusals of all tables together, so that one edit of the job can answer them. */
  private <T> void forAll(Collection<T> items, Consumer<T> action) {
    List<LakeException> refusals =
        Parallel.map(
                items,
                width,
                item -> {
                  try {
                    action.accept(item);
                    return Stream.<LakeException>empty();
                  } catch (LakeException e) {
                    return Stream.of(e);
                  }
                })
            .stream()
            .flatMap(refusal -> refusal)
            .toList();
    if (refusals.size() == 1) {
      throw refusals.get(0);
    }
    if (!refusals.isEmpty()) {
      refusals.stream()
          .skip(MOST_REFUSALS_SHOWN)
          .forEach(refusal -> LOG.warn("{}", refusal.getMessage()));
      throw new LakeException(
          refusals.size()
              + " tables of "
              + warehouse
              + " cannot go on:\n"
              + refusals.stream()
                  .limit(MOST_REFUSALS_SHOWN)
                  .map(Throwable::getMessage)
                  .collect(Collectors.joining("\n")));
    }
  }

  @Override
  public void close() {
    tables.values().forEach(SinkCommits::close);
  }
}
