package io.lancetier.lake.commit;

import static java.util.Objects.requireNonNull;

import io.lancetier.engine.Parallel;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.evolve.FileAlignment;
import io.lancetier.lake.ingest.WriteResult;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.ConcurrentSkipListMap;
import org.jspecify.annotations.Nullable;

/**
 * The commits of one sink: a {@link TableCommits} for each of its tables, dead letters included.
 *
 * <p>The caller collects the writers' results, prepares the commits and saves the state at each
 * checkpoint, and has each table commit once that checkpoint is complete.
 */
public final class SinkCommits implements AutoCloseable {
  /** How far the clocks of the machine that built a job and of the one that runs it may differ. */
  private static final Duration CLOCK_SKEW = Duration.ofMinutes(10);

  /** Hears of each table, on any thread. */
  public interface Observer {
    CommitListener listenerFor(String table, TableOptions options);

    default void opened(String table, TableCommits commits) {}
  }

  /** What a sink writes, and who hears of its commits. */
  public record Setup(TableOpener opener, Observer observer, InstantSource clock) {}

  private final Setup setup;
  private final BatchId root;
  private final boolean checkpointed;
  private final Map<String, TableCommits> tables = new ConcurrentSkipListMap<>();
  private final Map<String, List<WriteResult>> collected = new TreeMap<>();
  private boolean inputEnded;

  private SinkCommits(Setup setup, BatchId root, boolean checkpointed) {
    this.setup = setup;
    this.root = root;
    this.checkpointed = checkpointed;
  }

  /** Starts a new sink. {@code batchId} is null in a job with checkpoints. */
  public static SinkCommits start(Setup setup, @Nullable BatchId batchId) {
    SinkCommits commits =
        new SinkCommits(setup, batchId != null ? batchId : BatchId.mint(), batchId == null);
    setup.opener.start(commits, List.of());
    return commits;
  }

  /**
   * Goes on from saved state. What is still pending of it lands with each table's next {@link
   * TableCommits#commitThrough}.
   */
  public static SinkCommits restore(Setup setup, SinkState state) {
    SinkCommits commits = new SinkCommits(setup, state.root(), true);
    setup.opener.start(commits, state.tables());
    return commits;
  }

  BatchId root() {
    return root;
  }

  boolean isCheckpointed() {
    return checkpointed;
  }

  /**
   * The state of a table without commits, for a sink that can have made some in an earlier attempt.
   */
  static TableState stateBefore(BatchId id, Snapshot latest) {
    return TableState.empty(
        id.sink(), latest.versionAt(Instant.ofEpochMilli(id.builtAt()).minus(CLOCK_SKEW)));
  }

  /**
   * Makes a table's commits, which go on from {@code entry}.
   *
   * @param holds whether commits that fail stay pending; see {@link Hold}
   */
  TableCommits open(SinkState.Entry entry, FileAlignment alignment, boolean holds) {
    TableOptions options = setup.opener.tables().byId(entry.table());
    CommitListener listener = setup.observer.listenerFor(entry.table(), options);
    // Without checkpoints, every attempt prepares the same commit.
    String attempt = checkpointed ? UUID.randomUUID().toString() : entry.state().landed().sink();
    return new TableCommits(
        entry.table(),
        new CommitQueue(
            options, entry.key(), attempt, entry.state(), alignment, listener, setup.clock),
        holds ? new Hold(options.location(), listener, setup.clock, entry.heldSince()) : null,
        !checkpointed);
  }

  /** From now on the table is part of the state, and the observer has it commit. */
  void add(String id, TableCommits table) {
    if (inputEnded) {
      table.endInput();
    }
    tables.put(id, table);
    setup.observer.opened(id, table);
  }

  /** The tables so far, by their ids. */
  public Map<String, TableCommits> tables() {
    return Collections.unmodifiableMap(tables);
  }

  public void collect(WriteResult result) {
    collected.computeIfAbsent(result.table(), table -> new ArrayList<>()).add(result);
  }

  public void endInput() {
    inputEnded = true;
    tables.values().forEach(TableCommits::endInput);
  }

  /**
   * Hears that the input was cut short to stop the job, and has not come to its end. An overwrite
   * refuses that.
   */
  public void drain() {
    tables.values().forEach(TableCommits::drain);
  }

  /**
   * The first phase: makes a commit for each table that has changes, and returns the state that
   * holds them.
   */
  public SinkState prepare(long checkpoint) {
    setup.opener.discover(
        this, collected.keySet().stream().filter(id -> !tables.containsKey(id)).toList());
    TableRefusals.gather(
        setup.opener,
        collected.entrySet(),
        results -> requireNonNull(tables.get(results.getKey())).collect(results.getValue()));
    collected.clear();
    return new SinkState(
        root,
        Parallel.map(tables.values(), setup.opener.width(), table -> table.prepare(checkpoint)));
  }

  /** Both phases for all that has been collected, in a job without checkpoints. */
  public void commitAll() {
    prepare(Long.MAX_VALUE);
    Parallel.map(
        tables.values(), setup.opener.width(), table -> table.commitThrough(Long.MAX_VALUE, true));
  }

  @Override
  public void close() {
    tables.values().forEach(TableCommits::close);
  }
}
