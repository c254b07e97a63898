package io.lancetier.lake.metadata;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.file.RowAccess;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.complex.StructVector;
import org.jspecify.annotations.Nullable;

/**
 * Settles for a place of integers whether it may become a DOUBLE.
 *
 * <p>One writer can meet a fraction there while another has an integer in its files that no double
 * holds. Then neither commit could land. So each first claims the place, and the earlier claim
 * stands.
 */
public final class NumberKinds {
  public static final StoredJson<Claim> JSON =
      new StoredJson<>("claim of a column of numbers", Claim.class, 1);
  private static final String KEY = "lance_tier.numbers.";
  private static final long MOST_EXACT = 1L << 53;

  /** Whether the place is for doubles, or else for exact numbers. */
  public record Claim(@JsonProperty("doubles") boolean doubles) {}

  private NumberKinds() {}

  public static boolean isLarge(long value) {
    return value > MOST_EXACT || value < -MOST_EXACT;
  }

  /** {@code path} has the names of the fields on the way to the place. */
  public static boolean mayFloat(Snapshot table, List<String> path) {
    return JSON.find(table.metadata(), keyOf(path)).filter(Claim::doubles).isPresent();
  }

  /**
   * Claims the place, and returns whether it is for doubles. It never is if the table has a large
   * integer there.
   */
  public static boolean claim(LanceTable table, List<String> path, boolean doubles) {
    return table.withLatest(
            latest ->
                JSON.find(latest.metadata(), keyOf(path))
                    .orElseGet(
                        () -> {
                          Claim claim = new Claim(doubles && !holdsLarge(latest, path));
                          new MetadataEntry<>(keyOf(path), JSON)
                              .store("claim numbers", latest, Optional.of(claim));
                          return claim;
                        }))
        .doubles;
  }

  /** No name has a backtick. */
  private static String keyOf(List<String> path) {
    return KEY + String.join("`", path);
  }

  private static boolean holdsLarge(Snapshot table, List<String> path) {
    if (Fields.named(table.schema().getFields(), path.get(0)).isEmpty()) {
      return false;
    }
    // A widening copies the deleted rows too.
    try (Batches batches =
        new RowAccess(table)
            .scanWithDeleted(new Scan().columns(path.subList(0, 1)), table.fragmentIds())) {
      while (batches.next()) {
        if (holdsLarge(batches.batch().getVector(0), path.subList(1, path.size()))) {
          return true;
        }
      }
    }
    return false;
  }

  private static boolean holdsLarge(@Nullable FieldVector values, List<String> rest) {
    if (values instanceof StructVector row) {
      return !rest.isEmpty() && holdsLarge(row.getChild(rest.get(0)), rest.subList(1, rest.size()));
    }
    if (values instanceof BigIntVector numbers) {
      return IntStream.range(0, numbers.getValueCount())
          .anyMatch(row -> !numbers.isNull(row) && isLarge(numbers.get(row)));
    }
    return values != null
        && values.getChildrenFromFields().stream().anyMatch(elements -> holdsLarge(elements, rest));
  }
}
