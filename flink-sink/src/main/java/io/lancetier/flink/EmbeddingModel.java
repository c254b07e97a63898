package io.lancetier.flink;

import io.lancetier.lake.model.Embedder;
import java.util.List;
import org.apache.flink.annotation.PublicEvolving;

/**
 * A model of your own, in the place of an HTTP endpoint. Name its class under {@code
 * <column>.embed.class}. That must be public, with a constructor that takes nothing.
 */
@PublicEvolving
@FunctionalInterface
public interface EmbeddingModel extends Embedder {
  /**
   * Returns one vector for each text, in their order. Up to {@code <column>.embed.concurrency}
   * threads call it at once, and no text is blank.
   *
   * @param model the value of {@code <column>.embed.model}
   * @throws IllegalArgumentException if it refuses one of the texts, whose vector then stays null.
   *     After any other failure it is asked again later.
   */
  @Override
  List<float[]> embed(String model, List<String> texts) throws Exception;
}
