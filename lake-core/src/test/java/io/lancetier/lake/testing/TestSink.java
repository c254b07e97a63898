package io.lancetier.lake.testing;

import io.lancetier.lake.commit.BatchId;
import io.lancetier.lake.commit.CommitListener;
import io.lancetier.lake.commit.SinkCommits;
import io.lancetier.lake.commit.SinkState;
import io.lancetier.lake.commit.TableCommits;
import io.lancetier.lake.commit.TableOpener;
import io.lancetier.lake.commit.TableState;
import io.lancetier.lake.config.SinkTables;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.ingest.WriteResult;
import io.lancetier.lake.upsert.UpsertWriter;
import io.lancetier.lake.write.TableTarget;
import io.lancetier.lake.write.WriteListener;
import io.lancetier.lake.write.WriterOutput;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * Drives a sink's commits as Flink would, one step at a time. Saved state goes through its stored
 * form.
 */
public final class TestSink {
  private final TableOptions options;
  private final SinkCommits commits;
  private long checkpoint;

  private TestSink(TableOptions options, SinkCommits commits) {
    this.options = options;
    this.commits = commits;
  }

  public static SinkCommits.Setup setup(TableOptions options, String... key) {
    return setup(options, Tables.SCHEMA, List.of(key), CommitListener.NONE, InstantSource.system());
  }

  public static SinkCommits.Setup setup(
      TableOptions options,
      Schema schema,
      List<String> key,
      CommitListener listener,
      InstantSource clock) {
    return new SinkCommits.Setup(
        TableOpener.declared(options, schema, key), (table, its) -> listener, clock);
  }

  /** The saved state of the sink's own table. */
  public static TableState own(String state) {
    return SinkState.read(state).tables().get(0).state();
  }

  public static TestSink start(TableOptions options, String... key) {
    return start(setup(options, key), null);
  }

  public static TestSink start(SinkCommits.Setup setup, BatchId batchId) {
    return new TestSink(setup.opener().tables().shared(), SinkCommits.start(setup, batchId));
  }

  public static TestSink restore(TableOptions options, String state, String... key) {
    return restore(setup(options, key), state);
  }

  public static TestSink restore(SinkCommits.Setup setup, String state) {
    SinkCommits commits = SinkCommits.restore(setup, SinkState.read(state));
    commitThrough(commits, Long.MIN_VALUE, true);
    return new TestSink(setup.opener().tables().shared(), commits);
  }

  /** The same committer, with other properties for its writers. */
  public TestSink writingWith(TableOptions writers) {
    return new TestSink(writers, commits);
  }

  private static void commitThrough(SinkCommits commits, long checkpoint, boolean urgent) {
    commits.tables().values().forEach(table -> table.commitThrough(checkpoint, urgent));
  }

  public SinkCommits all() {
    return commits;
  }

  /** Those of the sink's own table. */
  public TableCommits commits() {
    return commits.tables().get(SinkTables.OWN);
  }

  public TestSink write(long from, long to) {
    return collect(new WriterOutput(0, Tables.write(options, Tables.range(from, to)), List.of()));
  }

  public TestSink collect(WriterOutput changes) {
    commits.collect(new WriteResult(SinkTables.OWN, null, changes));
    return this;
  }

  /**
   * Applies changes in order as one writer: an id with its new revision, or with -1 for a delete.
   */
  public TestSink change(int writer, List<Map.Entry<Long, Integer>> changes) {
    try (UpsertWriter upserts =
        new UpsertWriter(
            TableTarget.open(options, Tables.SCHEMA, false), List.of("id"), WriteListener.NONE)) {
      for (Map.Entry<Long, Integer> change : changes) {
        if (change.getValue() < 0) {
          upserts.delete(change, same -> Tables.fill(upserts.keyColumns(), change.getKey(), 0));
        } else {
          upserts.upsert(
              change, same -> Tables.fill(upserts.columns(), change.getKey(), change.getValue()));
        }
      }
      return collect(upserts.finish(writer));
    }
  }

  /** Takes a checkpoint without completing it, and returns its state. */
  public String snapshot() {
    return SinkState.JSON.write(commits.prepare(++checkpoint));
  }

  public void complete() {
    commitThrough(commits, checkpoint, false);
  }

  public String checkpoint() {
    String state = snapshot();
    complete();
    return state;
  }

  public String stopWithSavepoint() {
    String state = snapshot();
    commitThrough(commits, checkpoint, true);
    return state;
  }

  /** One checkpoint for each ten ids from {@code from} to {@code to}. Returns the last state. */
  public String run(long from, long to) {
    String state = null;
    for (long id = from; id < to; id += 10) {
      state = write(id, id + 10).checkpoint();
    }
    return state;
  }

  public void finish() {
    commits.endInput();
    checkpoint();
  }
}
