package io.lancetier.lake.maintenance.index;

import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.engine.table.FragmentInfo;
import io.lancetier.engine.table.IndexKind;
import io.lancetier.engine.table.IndexSegment;
import io.lancetier.engine.table.Metric;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.TableIndex;
import io.lancetier.lake.config.IndexSpec;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.evolve.TableRules;
import io.lancetier.lake.maintenance.compact.TableShape;
import io.lancetier.lake.maintenance.cycle.CycleListener;
import io.lancetier.lake.testing.Folders;
import io.lancetier.lake.testing.IndexOracle;
import io.lancetier.lake.testing.Outside;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.testing.TestSink;
import io.lancetier.lake.write.FixedColumn;
import io.lancetier.lake.write.VectorColumn;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.UUID;
import java.util.function.Supplier;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Indexes cost what has changed. */
class SegmentsTest {
  @TempDir Path dir;

  private TableOptions table(String type) {
    return switch (type) {
      case "btree", "zonemap" -> Tables.options(dir, "index.id.type", type);
      case "inverted" -> Tables.options(dir, "index.text.type", type);
      default -> Tables.options(dir, "index.vector.type", type, "index.vector.num_partitions", "8");
    };
  }

  private void maintain(TableOptions options) {
    Tables.maintain(options);
    IndexOracle.check(options);
    Supplier<Scan> filtered =
        () ->
            new Scan()
                .nearest("vector", Tables.vector(3), 1000, Tables.ranking(Metric.L2))
                .filter("id % 100 = 3");
    assertThat(
            Tables.<List<Long>>with(options, latest -> Tables.ids(latest, filtered.get(), false)))
        .as("a filter that leaves fewer rows than are asked for finds them in every segment")
        .containsAll(
            options.indexes().get(0).type() == IndexSpec.Type.IVF_FLAT
                ? Tables.ids(options).stream().filter(id -> id % 100 == 3).toList()
                : List.of());
    assertThat(Tables.report(options).indexes())
        .isNotEmpty()
        .allMatch(index -> index.unindexedRows() == 0);
  }

  private long indexBytes() {
    return Folders.bytes(dir.resolve("_indices"));
  }

  private static Set<UUID> segments(TableOptions options) {
    return Tables.with(options, TableIndex::of).stream()
        .flatMap(index -> index.uuids().stream())
        .collect(toSet());
  }

  @ParameterizedTest
  @ValueSource(strings = {"ivf_flat", "ivf_pq", "ivf_hnsw_sq", "inverted", "btree", "zonemap"})
  void eightRoundsOfOnePercentLeaveTheFirstSegmentAsItIs(String type) throws IOException {
    int rows = List.of("ivf_flat", "inverted", "btree").contains(type) ? 20_000 : 2_000;
    TableOptions options = table(type);
    Tables.append(options, 0, rows);
    maintain(options);
    long whole = indexBytes();
    Set<UUID> first = segments(options);
    assertThat(
            Tables.with(options, TableShape::of).segmentBytes().values().stream()
                .mapToLong(bytes -> bytes)
                .sum())
        .isEqualTo(whole);
    TestSink sink = TestSink.start(options, "id");

    for (int round = 1; round <= 8; round++) {
      int revision = round;
      sink.change(
              0,
              LongStream.range(0, rows / 100)
                  .mapToObj(i -> Map.entry(i * 100 + revision, revision))
                  .toList())
          .checkpoint();
      maintain(options);
    }

    // In a small quantized index, the codebook that each segment repeats outweighs its rows.
    if (rows == 20_000) {
      assertThat(indexBytes() - whole).isLessThan(whole);
    }
    assertThat(segments(options))
        .containsAll(first)
        .hasSize(List.of("btree", "zonemap").contains(type) ? 3 : 2);
    assertThat(
            Tables.<Double>with(
                options, latest -> IndexOracle.recall(latest, 20, type.startsWith("ivf"))))
        .isGreaterThanOrEqualTo(0.95);
  }

  @ParameterizedTest
  @ValueSource(strings = {"ivf_flat", "inverted", "btree", "zonemap"})
  void aCompactionOrADeadFragmentTouchesOnlyItsOwnSegments(String type) {
    TableOptions options = table(type).with(Map.of("compaction.min_fragments", "8"));
    Tables.appendFragments(options, 0, 3, 1000);
    maintain(options);
    Set<UUID> base = segments(options);
    Tables.appendFragments(options, 3000, 2, 200);
    maintain(options);
    Tables.append(options, 3400, 3500);
    maintain(options);

    new Outside(options).delete("id >= 3400 AND id % 2 = 0");
    maintain(options);
    assertThat(Tables.report(options).deletedRows()).isZero();
    new Outside(options).delete("id < 1000 OR id BETWEEN 3000 AND 3199");
    maintain(options);
    assertThat(Tables.report(options).indexes()).allMatch(index -> index.deadFragments() == 1);
    for (long id = 3500; id < 3800; id += 100) {
      Tables.append(options, id, id + 100);
      maintain(options);
    }
    assertThat(segments(options)).containsAll(base);

    new Outside(options).delete("id < 2000");
    maintain(options);
    assertThat(segments(options)).doesNotContainAnyElementsOf(base);
    assertThat(Tables.report(options).indexes()).allMatch(index -> index.deadFragments() == 0);
  }

  @ParameterizedTest
  @CsvSource({"l2,0,false", "l2,9,true", "cosine,0,false", "cosine,9,true"})
  void aVectorIndexIsTrainedAgainOnlyIfItsVectorsHaveMoved(
      String metric, float shift, boolean trained) {
    TableOptions options =
        Tables.options(
            dir,
            "index.vector.type",
            "ivf_flat",
            "index.vector.num_partitions",
            "20",
            "index.vector.metric",
            metric);
    Tables.append(options, 0, 3000);
    Tables.maintain(options);
    Set<UUID> first = segments(options);
    for (long from = 3000; from < 4600; from += 400) {
      Tables.commit(
          options,
          Tables.write(
              options,
              Tables.SCHEMA,
              Tables.range(from, from + 400),
              (columns, id) -> {
                Tables.fill(columns.subList(0, columns.size() - 1), id, 0);
                VectorColumn vector = (VectorColumn) columns.get(columns.size() - 1);
                vector.begin(Tables.DIMENSIONS);
                float[] values = Tables.vector(id);
                values[0] -= shift;
                for (float value : values) {
                  ((FixedColumn) vector.elements()).append(Float.floatToIntBits(value));
                }
              }));
      Tables.maintain(options);
    }

    assertThat(segments(options).containsAll(first)).isEqualTo(!trained);
  }

  @Test
  void segmentsStayFewAndARowIsIndexedAFewTimes() {
    SplittableRandom random = new SplittableRandom(1);
    List<FragmentInfo> fragments = new ArrayList<>();
    List<IndexSegment> segments = new ArrayList<>();
    long written = 0;
    for (int id = 0; id < 1000; id++) {
      fragments.add(new FragmentInfo(id, 5000 + random.nextInt(10_000), 0, 1));
      Set<Integer> covered = new HashSet<>(Set.of(id));
      if (id > 0) {
        List<IndexSegment> merged =
            new SegmentPolicy(new TableIndex("i", "c", segments, null), fragments, true)
                .toRewrite();
        merged.forEach(segment -> covered.addAll(segment.fragments()));
        segments.removeAll(merged);
      }
      segments.add(
          new IndexSegment(
              UUID.randomUUID(), "i", IndexKind.VECTOR, List.of(0), covered, 1, 0, "", 0));
      written += covered.size();
      assertThat(segments).hasSizeLessThanOrEqualTo(13);
    }
    assertThat(written).isLessThan(7 * 1000);
  }

  @ParameterizedTest
  @ValueSource(strings = {"ivf_flat", "inverted", "btree", "zonemap"})
  void anIndexThatIsDeclaredWholeIsMergedAndStaysSo(String type) {
    TableOptions options = table(type);
    Tables.append(options, 0, 1000);
    maintain(options);
    Tables.append(options, 1000, 1100);
    maintain(options);
    assertThat(segments(options)).hasSize(2);
    IndexSpec spec = options.indexes().get(0);
    TableRules.store(
        Tables.options(dir, spec.key("type"), type, spec.key("segments"), "false"), false);

    for (long from = 1100; from <= 1200; from += 100) {
      Tables.maintain(Tables.options(dir));
      assertThat(segments(options)).hasSize(1);
      IndexOracle.check(options);
      Tables.append(options, from, from + 100);
    }
  }

  @ParameterizedTest
  @CsvSource({"vector,ivf_flat", "tag,inverted", "tag,btree", "tag,zonemap"})
  void noSegmentAnswersFromValuesThatAnotherToolHasReplaced(
      String column, String type, @TempDir Path scratch) throws Exception {
    TableOptions options = Tables.options(dir, "index." + column + ".type", type);
    Tables.append(options, 0, 100);
    Tables.append(options, 100, 1000);
    Tables.maintain(options);

    new Outside(options).updateColumn(scratch, 5, column, 8);
    Tables.maintain(options);

    Scan old =
        switch (type) {
          case "ivf_flat" ->
              new Scan()
                  .nearest(column, Tables.vector(5), 2, new Scan.Ranking(Metric.L2, 20, 0, 0));
          case "inverted" -> new Scan().matching(column, "t0");
          default -> new Scan().filter("tag = 't0'");
        };
    assertThat(Tables.<List<Long>>with(options, latest -> Tables.idsByAnyReader(latest, old, true)))
        .isNotEmpty()
        .doesNotHaveDuplicates()
        .doesNotContain(5L);
  }

  @Test
  void newFragmentsAreMergedBeforeASearchIndexTakesThemIn() {
    TableOptions options = table("inverted");
    Tables.append(options, 0, 1000);
    Tables.maintain(options);
    Tables.appendFragments(options, 1000, 3, 10);

    Tables.maintain(options);

    assertThat(Tables.report(options).fragments()).isEqualTo(2);
    assertThat(Tables.report(options).maintenance().lastGroups())
        .singleElement()
        .matches(group -> group.remap() == CycleListener.Remap.NONE);
  }
}
