package io.lancetier.benchmark;

import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;

/** The vectors nearest to one, by L2, of all that it is offered. */
final class Neighbours {
  private record Found(long id, float distance) {}

  private final float[] target;
  private final int count;
  private final PriorityQueue<Found> farthestFirst =
      new PriorityQueue<>(Comparator.comparingDouble(Found::distance).reversed());
  private float bound = Float.MAX_VALUE;

  Neighbours(float[] target, int count) {
    this.target = target;
    this.count = count;
  }

  void offer(long id, float[] vector) {
    float distance = 0;
    for (int i = 0; i < vector.length && distance < bound; i++) {
      distance += (vector[i] - target[i]) * (vector[i] - target[i]);
    }
    if (distance < bound) {
      farthestFirst.add(new Found(id, distance));
      if (farthestFirst.size() > count) {
        farthestFirst.remove();
        bound = farthestFirst.element().distance();
      }
    }
  }

  double shareIn(List<Long> ids) {
    return farthestFirst.stream().filter(found -> ids.contains(found.id())).count()
        / (double) count;
  }
}
