package io.lancetier.engine.table;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.engine.testing.Raw;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.lance.Dataset;
import org.lance.compaction.RewriteResult;
import org.lance.index.IndexType;
import org.lance.index.OptimizeOptions;

/** How a BTree over four fragments loses rows beside deferred compactions. */
class ReuseCanaryTest {
  @TempDir Path dir;
  private Raw table;

  @BeforeEach
  void fortyIndexedRows() {
    table = new Raw(dir).fragments(4).index("id", IndexType.BTREE);
  }

  @Test
  void optimizingAStaleBTreeLosesRows() {
    assertThat(table.compactDeferred(0, 1).ids("id >= 0")).isEqualTo(Raw.range(0, 40));
    table
        .fragments(1)
        .run(
            dataset ->
                dataset.optimizeIndices(OptimizeOptions.builder().numIndicesToMerge(1).build()));
    assertThat(table.ids("id >= 0")).hasSizeLessThan(50);
  }

  @Test
  void ofTwoRacingDeferredCompactionsOneEntryIsLost() {
    try (Dataset one = table.open();
        Dataset other = table.open()) {
      RewriteResult first = Raw.rewrite(one, 0, 1);
      RewriteResult second = Raw.rewrite(other, 2, 3);
      Raw.commitDeferred(one, first);
      Raw.commitDeferred(other, second);
    }
    assertThat(table.get(Dataset::getFragments)).hasSize(2);
    assertThat(table.guarded().withLatest(ReuseIndex::of).orElseThrow().size()).isOne();
  }

  @Test
  void nothingChecksThatATrimIsSafe() {
    table
        .compactDeferred(0, 1)
        .fragments(1)
        .index("c", IndexType.BITMAP)
        .run(dataset -> dataset.dropIndex(ReuseIndex.NAME));
    assertThat(table.ids("id >= 0")).hasSizeLessThan(50);
  }

  @Test
  void anInlineRemapIgnoresReuseEntries() {
    table.compactDeferred(0, 1, 2, 3).delete("id % 5 = 0").run(Dataset::compact);
    assertThat(table.ids()).hasSize(32);
    assertThat(table.ids("id >= 0")).hasSizeLessThan(32);
    assertThat(table.guardedIds("id >= 0")).hasSize(32);
  }
}
