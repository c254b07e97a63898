package io.lancetier.lake.maintenance.cycle;

import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.function.ToDoubleFunction;

/**
 * Which of some pieces to merge, be they fragments or index segments. A merge must multiply the
 * size of the largest piece in it, so each row is written a logarithmic number of times.
 */
public final class SizeTiers {
  private SizeTiers() {}

  /**
   * The longest run of the smallest pieces that is worth merging; none if there is no such run.
   *
   * @param least how many must come together
   * @param full a run of this size is worth merging, whatever its largest piece
   */
  public static <T> List<T> toMerge(
      Collection<T> pieces, ToDoubleFunction<T> size, int least, double full) {
    // Below the count, so that pieces of somewhat unequal sizes still merge.
    double growth = Math.max(1.5, 0.6 * least);
    List<T> ascending = pieces.stream().sorted(Comparator.comparingDouble(size)).toList();
    int chosen = 0;
    double total = 0;
    for (int i = 0; i < ascending.size(); i++) {
      double largest = size.applyAsDouble(ascending.get(i));
      total += largest;
      if (i + 1 >= least && total >= Math.min(growth * largest, full)) {
        chosen = i + 1;
      }
    }
    return ascending.subList(0, chosen);
  }
}
