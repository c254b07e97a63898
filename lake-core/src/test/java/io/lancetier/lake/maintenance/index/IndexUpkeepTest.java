package io.lancetier.lake.maintenance.index;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import io.lancetier.engine.schema.FileFormat;
import io.lancetier.engine.table.IndexSummary;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Metric;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.TableIndex;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.maintenance.Maintainer;
import io.lancetier.lake.maintenance.TableReport;
import io.lancetier.lake.testing.Faults;
import io.lancetier.lake.testing.IndexOracle;
import io.lancetier.lake.testing.Outside;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.write.FixedColumn;
import io.lancetier.lake.write.VectorColumn;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.lance.index.IndexType;

class IndexUpkeepTest {
  @TempDir Path dir;

  private static double recall(TableOptions options) {
    return Tables.with(options, latest -> IndexOracle.recall(latest, 40, true));
  }

  @ParameterizedTest
  @ValueSource(strings = {"ivf_flat", "ivf_pq", "ivf_hnsw_sq"})
  void aStreamKeepsItsRecallAndFewRowsUnindexed(String type) {
    TableOptions options = Tables.options(dir.resolve("stream"), "index.vector.type", type);
    Maintainer maintainer = Tables.maintainer(options);
    Tables.append(options, 0, 200);
    Tables.cycle(maintainer);
    assertThat(Tables.report(options).indexes()).as("too few rows to train").isEmpty();
    for (long id = 200; id < 8600; id += 600) {
      Tables.appendFragments(options, id, 3, 200);
      Tables.cycle(maintainer);
      TableReport.Index index =
          Tables.with(options, latest -> TableReport.of(latest, options, false)).indexes().get(0);
      assertThat(index.unindexedRows()).isLessThanOrEqualTo(index.indexedRows() / 10);
      assertThat(index.type()).isEqualTo(type);
      assertThat(index.segments()).isLessThanOrEqualTo(5);
    }
    assertThat(
            Tables.with(options, latest -> IndexRecord.of(latest.metadata(), "vector_idx"))
                .trainedRows())
        .isEqualTo(4400);
    assertThat(Tables.report(options).maintenance().rowsRewritten()).isPositive();
    TableOptions fresh = Tables.options(dir.resolve("fresh"), "index.vector.type", type);
    Tables.append(fresh, 0, 8600);
    Tables.maintain(fresh);
    assertThat(recall(options)).isGreaterThanOrEqualTo(Math.max(0.9, recall(fresh) - 0.02));
  }

  @Test
  void buildsByFragmentAnswerAsLocalOnes() {
    TableOptions options =
        Tables.options(
            dir,
            "index.vector.type",
            "ivf_flat",
            "index.vector.num_partitions",
            "4",
            "index.vector.build",
            "by_fragment",
            "index.text.type",
            "inverted",
            "index.text.build",
            "by_fragment");
    Tables.appendFragments(options, 0, 4, 500);
    try (Faults faults = new Faults(options)) {
      Tables.maintain(options);
      assertThat(List.of(faults.count("build shard"), faults.count("build index")))
          .containsExactly(4L, 0L);
    }
    IndexOracle.check(options);
    assertThat(recall(options)).isEqualTo(1.0);
    Tables.appendFragments(options, 2000, 4, 500);
    new Outside(options).delete("id % 4 = 0");
    Tables.maintain(options);
    assertThat(Tables.report(options).indexes())
        .hasSize(2)
        .allMatch(index -> index.indexedRows() == 3000);
    IndexOracle.check(options);
  }

  @Test
  void newRowsAreTakenInByShareOrByAge() {
    TableOptions options = Tables.options(dir, "index.id.type", "btree");
    Tables.append(options, 0, 1000);
    Tables.cycle(options);
    Tables.append(options, 1000, 1050);
    Function<Duration, List<IndexWork>> planIn =
        wait ->
            Tables.with(
                options,
                latest ->
                    new IndexPlanner(latest, options).plan(false, false, Instant.now().plus(wait)));
    assertThat(planIn.apply(Duration.ofHours(5))).isEmpty();
    assertThat(planIn.apply(Duration.ofHours(7)))
        .containsExactly(new IndexWork.Extend("id_idx", 50));
    Tables.append(options, 1050, 1100);
    assertThat(planIn.apply(Duration.ZERO)).containsExactly(new IndexWork.Extend("id_idx", 100));
  }

  @Test
  void othersIndexesAreAdoptedAndKeptFresh() {
    TableOptions options = Tables.options(dir, "index.id.type", "btree");
    Tables.appendFragments(options, 0, 8, 50);
    Outside outside = new Outside(options);
    outside.index("theirs", "id", IndexType.BTREE);
    outside.index("zones", "id", IndexType.ZONEMAP);
    outside.index("grams", "tag", IndexType.NGRAM);
    Tables.append(options, 400, 800);
    Tables.maintain(options);
    assertThat(Tables.report(options).indexes())
        .allMatch(index -> index.indexedRows() == 800)
        .extracting(TableReport.Index::name)
        .containsExactly("grams", "theirs", "zones");
    var ids =
        Tables.with(options, latest -> Tables.ids(latest, new Scan().filter("id < 500"), true));
    assertThat(ids).isEqualTo(Tables.range(0, 500));
  }

  @Test
  void aChangedDeclarationRebuildsOurOwnIndex() {
    Tables.append(Tables.options(dir), 0, 500);
    Tables.maintain(Tables.options(dir, "index.vector.type", "ivf_flat"));
    Tables.maintain(
        Tables.options(dir, "index.vector.type", "ivf_hnsw_sq", "index.vector.metric", "cosine"));
    var found =
        Tables.with(
            Tables.options(dir),
            latest ->
                TableIndex.of(latest).stream()
                    .map(index -> IndexSummary.of(latest, index))
                    .toList());
    assertThat(found).containsExactly(new IndexSummary("ivf_hnsw_sq", Metric.COSINE));
  }

  @Test
  void aParallelFullTextBuildWaitsForWords() {
    TableOptions options =
        Tables.options(
            dir,
            "index.text.type",
            "inverted",
            "index.text.build",
            "by_fragment",
            "max_rows_per_file",
            "50");
    new LanceTable(options).openOrCreate(Tables.SCHEMA, FileFormat.V2_1).close();
    Tables.appendIds(options, 0, 100);
    Tables.maintain(options);
    Tables.append(options, 100, 110);
    Tables.maintain(options);
    assertThat(Tables.report(options).indexes())
        .extracting(TableReport.Index::unindexedRows)
        .containsExactly(0L);
    List<JsonNode> found =
        Tables.with(options, latest -> Tables.rows(latest, new Scan().matching("text", "common")));
    assertThat(found).hasSize(10);
  }

  @Test
  void scalarQuantizationRefusesVectorsWhoseLengthOverflows() {
    TableOptions options = Tables.options(dir, "index.vector.type", "ivf_hnsw_sq");
    Tables.commit(
        options,
        Tables.write(
            options,
            Tables.SCHEMA,
            Tables.range(0, 400),
            (columns, id) -> {
              Tables.fill(columns.subList(0, columns.size() - 1), id, 0);
              VectorColumn vector = (VectorColumn) columns.get(columns.size() - 1);
              vector.begin(Tables.DIMENSIONS);
              for (float value : Tables.vector(id)) {
                ((FixedColumn) vector.elements())
                    .append(Float.floatToIntBits(id == 7 ? 3e38f : value));
              }
            }));

    assertThatThrownBy(() -> Tables.maintain(options))
        .hasMessageContainingAll("3.0E38", "ivf_flat");
    assertThat(Tables.report(options).indexes()).isEmpty();
  }
}
