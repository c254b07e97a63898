package io.lancetier.flink.internal.commit;

import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import org.apache.flink.runtime.jobgraph.OperatorID;
import org.apache.flink.runtime.operators.coordination.CoordinationRequest;
import org.apache.flink.runtime.operators.coordination.CoordinationRequestHandler;
import org.apache.flink.runtime.operators.coordination.CoordinationResponse;
import org.apache.flink.runtime.operators.coordination.OperatorCoordinator;
import org.apache.flink.runtime.operators.coordination.OperatorEvent;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.CoordinatedOperatorFactory;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperatorFactory;
import org.apache.flink.streaming.api.operators.SimpleOperatorFactory;
import org.apache.flink.util.SerializedValue;
import org.jspecify.annotations.Nullable;

/**
 * Tells an operator whether its job was restored. Flink says that only to tasks that have state,
 * but to every coordinator.
 */
public final class JobRestore implements OperatorCoordinator, CoordinationRequestHandler {
  private record Question() implements CoordinationRequest {}

  private record Answer(boolean restored) implements CoordinationResponse {}

  private record Maker(OperatorID operator) implements OperatorCoordinator.Provider {
    @Override
    public OperatorID getOperatorId() {
      return operator;
    }

    @Override
    public OperatorCoordinator create(Context context) {
      return new JobRestore();
    }
  }

  /** Runs an operator with this coordinator. */
  public static final class Factory<T> extends SimpleOperatorFactory<T>
      implements CoordinatedOperatorFactory<T>, OneInputStreamOperatorFactory<T, T> {
    private static final long serialVersionUID = 1L;

    public Factory(OneInputStreamOperator<T, T> operator) {
      super(operator);
    }

    @Override
    public OperatorCoordinator.Provider getCoordinatorProvider(String name, OperatorID operator) {
      return new Maker(operator);
    }
  }

  private volatile boolean restored;

  private JobRestore() {}

  /** Asks the coordinator of an operator that a {@link Factory} has made. */
  static boolean isRestored(AbstractStreamOperator<?> operator)
      throws IOException, InterruptedException, ExecutionException {
    return operator
        .getContainingTask()
        .getEnvironment()
        .getOperatorCoordinatorEventGateway()
        .sendRequestToCoordinator(operator.getOperatorID(), new SerializedValue<>(new Question()))
        .get()
        .equals(new Answer(true));
  }

  @Override
  public void resetToCheckpoint(long checkpoint, byte @Nullable [] state) {
    restored = checkpoint != NO_CHECKPOINT;
  }

  @Override
  public CompletableFuture<CoordinationResponse> handleCoordinationRequest(
      CoordinationRequest request) {
    return CompletableFuture.completedFuture(new Answer(restored));
  }

  @Override
  public void checkpointCoordinator(long checkpoint, CompletableFuture<byte[]> state) {
    state.complete(new byte[0]);
  }

  @Override
  public void start() {}

  @Override
  public void close() {}

  @Override
  public void handleEventFromOperator(int subtask, int attempt, OperatorEvent event) {}

  @Override
  public void notifyCheckpointComplete(long checkpoint) {}

  @Override
  public void subtaskReset(int subtask, long checkpoint) {}

  @Override
  public void executionAttemptFailed(int subtask, int attempt, @Nullable Throwable reason) {}

  @Override
  public void executionAttemptReady(int subtask, int attempt, SubtaskGateway gateway) {}
}
