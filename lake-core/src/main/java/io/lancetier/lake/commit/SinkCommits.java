package io.lancetier.lake.commit;

import static java.util.Objects.requireNonNull;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.history.SinkPosition;
import io.lancetier.lake.history.TieredVersions;
import io.lancetier.lake.ingest.DeadLetterWriter;
import io.lancetier.lake.metadata.Declarations;
import io.lancetier.lake.metadata.PrimaryKey;
import io.lancetier.lake.schema.MissingColumns;
import io.lancetier.lake.write.TableTarget;
import io.lancetier.lake.write.WriteResult;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/**
 * Both phases of one sink's commits, for its table and its dead letters.
 *
 * <p>The caller collects the writers' results, prepares a commit and saves the state at each
 * checkpoint, and commits once that checkpoint is complete. The second phase may run on another
 * thread than the first.
 */
public final class SinkCommits implements AutoCloseable {

  /** How far the clocks of the machine that built a job and of the one that runs it may differ. */
  private static final Duration CLOCK_SKEW = Duration.ofMinutes(10);

  /** What a sink writes, and who hears of its commits. */
  public record Setup(
      TableOptions options,
      Schema schema,
      List<String> key,
      CommitListener listener,
      InstantSource clock) {}

  private final Setup setup;
  private final @Nullable BatchId batchId;
  private final String attempt;
  private final CommitQueue table;
  private @Nullable CommitQueue deadLetters;
  private volatile boolean inputEnded;
  private volatile @Nullable Hold hold;

  SinkCommits(Setup setup, @Nullable BatchId batchId, @Nullable TableState restored) {
    this.setup = setup;
    this.batchId = batchId;
    this.attempt = batchId != null ? batchId.sink() : UUID.randomUUID().toString();
    this.table =
        queue(
            setup.options,
            setup.key,
            restored != null ? restored : begin(setup.options, setup.schema),
            setup.listener);
  }

  /** Starts a new sink, creating its tables if they are absent. */
  public static SinkCommits start(Setup setup, @Nullable BatchId batchId) {
    checkTable(setup, true);
    return new SinkCommits(setup, batchId, null).setUpTables();
  }

  /**
   * Goes on from saved state, and lands the appends that were pending in it. Pending upserts can
   * take long, and land with the next {@link #commitThrough}.
   */
  public static SinkCommits restore(Setup setup, SinkState state) {
    List<Recovery.Part> parts =
        new ArrayList<>(List.of(new Recovery.Part(setup.options, state.table())));
    SinkState.DeadLetters letters = state.deadLetters();
    boolean samePlace =
        letters != null
            && setup
                .options
                .deadLetters()
                .filter(place -> place.uri().equals(letters.uri()))
                .isPresent();
    if (letters != null && (samePlace || !letters.state().pending().isEmpty())) {
      parts.add(new Recovery.Part(setup.options.forDeadLetters(letters.uri()), letters.state()));
    }
    // A stream that no longer fits must be refused before a rollback removes anything.
    checkTable(setup, false);
    Overwrites.checkRestore(setup.options, state.table());
    List<TableState> recovered = Recovery.run(parts);
    Overwrites.checkRecovery(setup.options, state.table(), recovered.get(0));
    SinkCommits commits = new SinkCommits(setup, null, recovered.get(0));
    if (parts.size() > 1) {
      commits.deadLetters =
          commits.queue(parts.get(1).options(), List.of(), recovered.get(1), CommitListener.NONE);
    }
    // The table is about to adopt the new key, which would refuse commits by another.
    if (setup.key.isEmpty()
        || recovered.get(0).pending().stream()
            .anyMatch(commit -> !commit.key().equals(setup.key))) {
      commits.table.commitThrough(Long.MIN_VALUE, true, false);
    }
    if (commits.deadLetters != null) {
      commits.deadLetters.commitThrough(Long.MIN_VALUE, true, false);
    }
    if (!samePlace) {
      commits.deadLetters = null;
    }
    return commits.setUpTables();
  }

  /** Refuses a stream whose columns or key do not fit, before anything in the table changes. */
  private static void checkTable(Setup setup, boolean create) {
    TableTarget.open(setup.options, setup.schema, create)
        .table()
        .withLatest(
            latest ->
                check(latest, setup.options, Fields.names(setup.schema.getFields()), setup.key));
  }

  /** Refuses a key or missing columns that do not suit the table, and returns the key in force. */
  public static List<String> check(
      Snapshot table, TableOptions options, List<String> columns, List<String> declared) {
    TieredVersions.refuseSinks(table);
    PrimaryKey.check(table, declared);
    List<String> key = PrimaryKey.forWriter(table, declared);
    PrimaryKey.requireColumns(table.table(), key, columns);
    if (!key.isEmpty()) {
      MissingColumns.check(table.schema(), columns, options);
    }
    return key;
  }

  private SinkCommits setUpTables() {

    TableTarget.evolve(setup.options, setup.schema);
    new LanceTable(setup.options)
        .withLatest(
            latest -> {
              PrimaryKey.adopt(latest, setup.key);
              return true;
            });
    Declarations.store(setup.options, true);
    if (deadLetters == null && setup.options.deadLetters().isPresent()) {
      TableOptions options =
          setup.options.forDeadLetters(setup.options.deadLetters().orElseThrow().uri());
      deadLetters =
          queue(options, List.of(), begin(options, DeadLetterWriter.SCHEMA), CommitListener.NONE);
      TableTarget.evolve(options, DeadLetterWriter.SCHEMA);
      Declarations.store(options, true);
    }
    return this;
  }

  private TableState begin(TableOptions options, Schema schema) {
    BatchId identity = batchId;
    SinkPosition start =
        TableTarget.open(options, schema, true)
            .table()
            .withLatest(
                latest ->
                    identity == null
                        ? SinkPosition.empty(UUID.randomUUID().toString(), latest.version())
                        : SinkPosition.empty(identity.sink(), startOf(identity, latest)));
    return new TableState(start, List.of(), List.of());
  }

  /** A version from before any attempt of this job can have committed. */
  static long startOf(BatchId batchId, Snapshot latest) {
    return latest.versionAt(Instant.ofEpochMilli(batchId.builtAt()).minus(CLOCK_SKEW));
  }

  private CommitQueue queue(
      TableOptions options, List<String> key, TableState state, CommitListener listener) {
    return new CommitQueue(options, key, attempt, state, listener, setup.clock);
  }

  CommitQueue queue() {
    return table;
  }

  public void collect(WriteResult result) {
    table.collect(result.table());
    if (result.deadLetters().changesRows()) {
      requireNonNull(deadLetters).collect(result.deadLetters());
    }
  }

  public void endInput() {
    inputEnded = true;
  }

  /**
   * Hears that the input was cut short to stop the job, and has not come to its end. An overwrite
   * refuses that.
   */
  public void drain() {
    if (table.awaitsOverwrite()) {
      inputEnded = false;
      throw new LakeException(Overwrites.drained(setup.options));
    }
  }

  /**
   * The first phase: makes commits of what has been collected, and returns the state that holds
   * them.
   */
  public SinkState prepare(long checkpoint) {
    queues().forEach(queue -> queue.prepare(checkpoint, inputEnded, batchId != null));
    return new SinkState(
        table.state(),
        deadLetters == null
            ? null
            : new SinkState.DeadLetters(
                deadLetters.options().location().uri(), deadLetters.state()));
  }

  /**
   * The second phase: lands the commits of checkpoints up to this one.
   *
   * @param urgent whether someone may rely on this point, as after a savepoint; the position is
   *     then written at once
   * @return false if some wait for a compaction
   */
  public boolean commitThrough(long checkpoint, boolean urgent) {
    boolean ended = inputEnded;
    Hold holding = hold;
    // After the end of the input there is no later checkpoint that could land them.
    return (holding == null || ended)
        ? land(checkpoint, urgent, ended)
        : holding.attempt(() -> land(checkpoint, urgent, false));
  }

  /** From now on, commits that fail stay pending. See {@link Hold}. */
  void holdOnFailure(long since) {
    hold = new Hold(setup.options.location(), setup.listener, setup.clock, since);
  }

  long heldSince() {
    return Optional.ofNullable(hold).map(Hold::since).orElse(0L);
  }

  private boolean land(long checkpoint, boolean urgent, boolean ended) {
    boolean done = true;
    for (CommitQueue queue : queues().toList()) {
      done &= queue.commitThrough(checkpoint, urgent || ended, ended);
    }
    return done;
  }

  /**
   * Reads the keys of the table's new fragments ahead of the next commit, on the thread that
   * commits.
   */
  public void prefetchKeys() {
    if (!inputEnded) {
      table.prefetchKeys();
    }
  }

  /** What the lookup files take on local disk. */
  public long lookupBytes() {
    return table.locator().diskBytes();
  }

  /** Frees the lookup files, after waiting for any use of them. */
  @Override
  public void close() {
    table.locator().close();
  }

  public int pendingCommits() {
    return queues().mapToInt(CommitQueue::pendingCommits).sum();
  }

  private Stream<CommitQueue> queues() {
    return Stream.concat(Stream.of(table), Stream.ofNullable(deadLetters));
  }
}
