package io.lancetier.flink.internal.commit;

import io.lancetier.flink.internal.Initializer;
import io.lancetier.flink.internal.SinkSpec;
import io.lancetier.lake.commit.BatchId;
import io.lancetier.lake.commit.Overwrites;
import io.lancetier.lake.commit.SinkCommits;
import io.lancetier.lake.commit.SinkState;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.write.WriteResult;
import java.time.InstantSource;
import java.util.List;
import org.apache.flink.metrics.groups.SinkCommitterMetricGroup;
import org.apache.flink.runtime.metrics.groups.InternalSinkCommitterMetricGroup;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.jspecify.annotations.Nullable;

/** The committer of a sink of one table and its dead letters. */
public final class TableCommitOperator extends CommitOperator {
  private static final long serialVersionUID = 1L;

  private final SinkSpec spec;
  private final boolean materialized;
  private transient SinkCommits commits;
  private transient boolean commitsAtClose;

  public TableCommitOperator(SinkSpec spec, @Nullable BatchId batchId, boolean materialized) {
    super("lance-tier-sink", spec.options().location().uri(), 1, batchId);
    this.spec = spec;
    this.materialized = materialized;
  }

  @Override
  @Initializer
  void start(StateInitializationContext context, @Nullable String saved) throws Exception {
    SinkCommitterMetricGroup standard = InternalSinkCommitterMetricGroup.wrap(getMetricGroup());
    CommitMetrics commitMetrics =
        new CommitMetrics(standard, getMetricGroup().addGroup("lance"), spec.options());
    standard.setCurrentPendingCommittablesGauge(commitMetrics::pendingCommits);
    SinkCommits.Setup setup =
        new SinkCommits.Setup(
            spec.options(), spec.schema(), spec.key(), commitMetrics, InstantSource.system());
    boolean restored = saved != null;
    if (!restored && spec.options().overwrites() && JobRestore.isRestored(this)) {
      throw Overwrites.joinedLate(spec.options());
    }
    MaterializerMark.checkAndSave(context, restored, materialized, spec.options());
    commits =
        saved != null
            ? SinkCommits.restore(setup, SinkState.JSON.read(saved))
            : SinkCommits.start(setup, batchId);
    commitMetrics.watch(commits);
    add(commits);
  }

  @Override
  void collect(String result) {
    commits.collect(WriteResult.JSON.read(result));
  }

  @Override
  String prepare(long checkpoint, boolean draining) {
    if (draining) {
      commitsAtClose = false;
      commits.drain();
    }
    return SinkState.JSON.write(commits.prepare(checkpoint));
  }

  @Override
  void inputEnded() {
    commits.endInput();
    // Even a job without checkpoints can be drained, so an overwrite waits until no barrier can
    // come.
    commitsAtClose = batchId != null && spec.options().overwrites();
    if (batchId != null && !commitsAtClose) {
      commitAll();
    }
  }

  @Override
  public void close() throws Exception {
    try {
      if (commitsAtClose && !getContainingTask().isCanceled() && !getContainingTask().isFailing()) {
        commitAll();
      }
    } finally {
      super.close();
    }
  }

  @Override
  List<TableOptions> tables() {
    return List.of(spec.options());
  }

  @Override
  void release() {
    if (commits != null) {
      commits.close();
    }
  }

  private void commitAll() {
    commits.prepare(Long.MAX_VALUE);
    commits.commitThrough(Long.MAX_VALUE, true);
  }
}
