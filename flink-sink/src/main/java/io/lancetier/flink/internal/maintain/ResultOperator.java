package io.lancetier.flink.internal.maintain;

import java.io.IOException;
import java.io.Serializable;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;

/** The maintenance committer's input: hands the workers' results to the cycle that commits them. */
final class ResultOperator extends AbstractStreamOperator<Void>
    implements OneInputStreamOperator<byte[], Void> {
  private static final long serialVersionUID = 1L;

  @Override
  public void processElement(StreamRecord<byte[]> element) throws IOException {
    Exchange.decode(element.getValue(), Exchange.Response.class).ifPresent(ResultOperator::deliver);
  }

  private static void deliver(Exchange.Response response) {
    CompletableFuture<Serializable> awaited = Exchange.AWAITED.remove(response.id());
    if (awaited == null) {
      LOG.info("Dropping the result of a maintenance task whose cycle has ended");
    } else if (response.failure() != null) {
      awaited.completeExceptionally(response.failure());
    } else {
      awaited.complete(response.result());
    }
  }
}
