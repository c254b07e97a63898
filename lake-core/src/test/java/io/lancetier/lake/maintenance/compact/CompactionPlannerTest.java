package io.lancetier.lake.maintenance.compact;

import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.engine.table.FragmentInfo;
import io.lancetier.engine.table.IndexKind;
import io.lancetier.engine.table.IndexSegment;
import io.lancetier.engine.table.TableIndex;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.maintenance.cycle.CycleListener;
import io.lancetier.lake.maintenance.expire.TimeWindows;
import io.lancetier.lake.testing.Tables;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class CompactionPlannerTest {
  private static FragmentInfo fragment(int id, long rows) {
    return new FragmentInfo(id, rows, 0, rows * 10);
  }

  private static CompactionPlan plan(
      List<FragmentInfo> fragments, List<TableIndex> indexes, String... options) {
    return new CompactionPlanner(
            Tables.options("/t", options)
                .with(
                    Map.of(
                        "compaction.deleted_ratio",
                        Property.DELETED_RATIO.defaultText().orElseThrow())),
            new TableShape(1, fragments, indexes, Map.of(), false, Long.MAX_VALUE, null))
        .plan(TimeWindows.NONE);
  }

  private static List<FragmentInfo> fragments(int count, long rows) {
    return IntStream.range(0, count).mapToObj(id -> fragment(id, rows)).toList();
  }

  private static TableIndex index(IndexKind kind, int from, int to) {
    return new TableIndex(
        kind.label(),
        "c",
        List.of(
            new IndexSegment(
                UUID.randomUUID(),
                kind.label(),
                kind,
                List.of(0),
                IntStream.range(from, to).boxed().collect(toSet()),
                1,
                0,
                "",
                0)),
        null);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 3, 10, 30})
  void rowsAreRewrittenAFewTimesAndFragmentsStayFew(int commitsPerCycle) {
    SplittableRandom random = new SplittableRandom(commitsPerCycle);
    List<FragmentInfo> table = new ArrayList<>();
    long written = 0;
    long rewritten = 0;
    int nextId = 0;
    for (int commit = 1; commit <= 2000; commit++) {
      table.add(fragment(nextId++, 50 + random.nextInt(100)));
      written += table.get(table.size() - 1).rows();
      if (commit % commitsPerCycle == 0) {
        for (CompactionPlan.Group group : plan(table, List.of()).groups()) {
          table.removeAll(group.fragments());
          table.add(fragment(nextId++, group.rows()));
          rewritten += group.rows();
        }
        assertThat(table).hasSizeLessThan(30);
      }
    }
    assertThat(rewritten).isBetween(written, 5 * written);
  }

  @Test
  void fewFragmentsAndFullOnesAreLeftAlone() {
    assertThat(plan(fragments(7, 10), List.of()).groups()).isEmpty();
    assertThat(plan(fragments(20, 600_000), List.of()).groups()).isEmpty();
    assertThat(plan(fragments(20, 100), List.of(), "max_bytes_per_file", "1500").groups())
        .isEmpty();
  }

  @Test
  void aFullFragmentIsRewrittenForItsDeletedRows() {
    assertThat(
            plan(
                    List.of(
                        new FragmentInfo(0, 1_000_000, 330_001, 1),
                        new FragmentInfo(1, 1_000_000, 329_999, 1)),
                    List.of())
                .groups())
        .extracting(CompactionPlan.Group::ids)
        .containsExactly(List.of(0));
  }

  /**
   * Ten fragments of 1 GB, under an index of 2.5 GB. The first few have these percentages deleted.
   */
  @ParameterizedTest
  @CsvSource({
    "'40', ''",
    "'40 40 40 40 20', ''",
    "'70 70 70 20 10', '0 1 2 3'",
    "'34 34 34 34 34 34 34 34 34 30', '0 1 2 3 4 5 6 7 8 9'"
  })
  void deletedRowsWaitUntilTheyPayForTheIndexOrTheTableHasTooMany(
      String percentages, String rewritten) {
    String[] deleted = percentages.split(" ");
    List<FragmentInfo> fragments =
        IntStream.range(0, 10)
            .mapToObj(
                id ->
                    new FragmentInfo(
                        id,
                        1_000_000,
                        id < deleted.length ? 10_000L * Integer.parseInt(deleted[id]) : 0,
                        1_000_000_000))
            .toList();

    assertThat(
            plan(fragments, List.of(index(IndexKind.VECTOR, 0, 10))).groups().stream()
                .flatMap(group -> group.ids().stream())
                .sorted()
                .map(String::valueOf)
                .collect(Collectors.joining(" ")))
        .isEqualTo(rewritten);
  }

  @Test
  void aFewSmallFragmentsAreNotWorthALargeIndex() {
    List<FragmentInfo> table = new ArrayList<>(fragments(8, 10));
    table.add(new FragmentInfo(8, 1_000_000, 0, 1_000_000_000));

    assertThat(plan(table, List.of(index(IndexKind.VECTOR, 0, 9))).groups()).isEmpty();
    assertThat(plan(table, List.of(index(IndexKind.VECTOR, 0, 8))).groups()).hasSize(1);
  }

  @Test
  void groupsShareTheirCoverageAndEachGoesItsOwnWay() {
    CompactionPlan plan =
        plan(
            fragments(24, 10),
            List.of(index(IndexKind.BTREE, 0, 16), index(IndexKind.VECTOR, 0, 8)));
    assertThat(
            plan.groups().stream()
                .collect(
                    Collectors.toMap(group -> group.ids().get(0), group -> group.choice().remap())))
        .isEqualTo(
            Map.of(
                0,
                CycleListener.Remap.INLINE,
                8,
                CycleListener.Remap.DEFERRED,
                16,
                CycleListener.Remap.NONE));
  }

  @Test
  void oneCycleIsBoundedByBytes() {
    CompactionPlan plan =
        plan(
            fragments(40, 100),
            List.of(),
            "compaction.target_rows_per_fragment",
            "1000",
            "compaction.max_bytes_per_run",
            "25000");
    assertThat(plan.groups()).hasSize(2);
    assertThat(plan.truncated()).isTrue();
  }
}
