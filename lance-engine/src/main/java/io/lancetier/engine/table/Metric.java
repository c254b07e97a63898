package io.lancetier.engine.table;

import java.util.Arrays;
import org.lance.index.DistanceType;

/** The distance by which vectors are ranked. */
public enum Metric {
  L2,
  COSINE,
  DOT;

  public DistanceType toEngine() {
    return switch (this) {
      case L2 -> DistanceType.L2;
      case COSINE -> DistanceType.Cosine;
      case DOT -> DistanceType.Dot;
    };
  }

  /** By the engine's label. Its default stands for any other. */
  public static Metric named(String label) {
    return Arrays.stream(values())
        .filter(metric -> metric.name().equalsIgnoreCase(label))
        .findFirst()
        .orElse(L2);
  }
}
