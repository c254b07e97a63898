package io.lancetier.flink.internal.sink;

import java.util.Collection;
import org.apache.flink.api.connector.sink2.Committer;

/**
 * The committer that Flink demands of every two-phase sink. It gets nothing to commit: see {@link
 * CommitOperator}.
 */
final class IdleCommitter implements Committer<String> {
  @Override
  public void commit(Collection<CommitRequest<String>> requests) {
    if (!requests.isEmpty()) {
      throw new IllegalStateException(
          "The restored state belongs to another sink with the same uid. Give this sink another"
              + " 'sink.uid'.");
    }
  }

  @Override
  public void close() {}
}
