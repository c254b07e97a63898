package io.lancetier.lake.model;

import java.util.List;

/** A model that makes a vector of each text. Several threads call it at once. */
@FunctionalInterface
public interface Embedder {
  /**
   * Returns one vector for each text, in their order.
   *
   * @param model the name that the column has for it
   * @throws IllegalArgumentException if it refuses one of the texts. After any other failure it is
   *     asked again later.
   */
  List<float[]> embed(String model, List<String> texts) throws Exception;
}
