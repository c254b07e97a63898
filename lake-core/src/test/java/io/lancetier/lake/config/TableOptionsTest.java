package io.lancetier.lake.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.lake.testing.Tables;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class TableOptionsTest {
  @Test
  void defaults() {
    TableOptions options = Tables.options("/t");
    assertThat(options.get(Property.BATCH_SIZE)).isEqualTo(512);
    assertThat(options.get(Property.MAX_BYTES_PER_BATCH)).isZero();
    assertThat(options.get(Property.MAINTENANCE_INTERVAL)).isEqualTo(Duration.ofMinutes(5));
  }

  @ParameterizedTest
  @CsvSource({
    "batch_size,0",
    "batch_size,-1",
    "batch_size,many",
    "batch_size,99999999999",
    "max_bytes_per_batch,-1",
    "max_bytes_per_batch,16 parsecs",
    "max_bytes_per_batch,9999999999tb",
    "maintenance.interval,soon",
    "compaction.deleted_ratio,NaN",
    "cleanup.retain_for,30",
    "on_rewind,maybe",
    "file_format_version,2.3",
    "v.arrow.fixed-size-list.size,0",
    "index.id.range_partitions,1",
    "allow_http,perhaps"
  })
  void aBadValueNamesItsKey(String key, String value) {
    assertThatThrownBy(() -> Tables.options("/t", key, value))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContainingAll("'" + key + "'", value);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "batch_size",
        "BATCH-SIZE",
        "lance.batch_size",
        "write.batch-size",
        "Lance.Write.Batch_Size"
      })
  void spellingsOfOneKey(String key) {
    assertThat(Tables.options("/t", key, " 7 ").get(Property.BATCH_SIZE)).isEqualTo(7);
  }

  @ParameterizedTest
  @ValueSource(strings = {"16mb", "16 MB", "16777216", "16m", "16384 kb"})
  void sizesReadAsFlinksDo(String size) {
    assertThat(Tables.options("/t", "max_bytes_per_batch", size).get(Property.MAX_BYTES_PER_BATCH))
        .isEqualTo(16 << 20);
  }

  @Test
  void columnNamesKeepTheirCase() {
    TableOptions options =
        Tables.options(
            "/t", "lance.My-Vec.ARROW.fixed_size_list.size", "8", "INDEX.My.Id.Type", "BTree");
    assertThat(options.vectorSizes()).containsExactly(Map.entry("My-Vec", 8));
    assertThat(options.indexes()).extracting(IndexSpec::column).containsExactly("My.Id");
  }

  @Test
  void anUnknownKeySuggestsTheNearest() {
    assertThatThrownBy(() -> Tables.options("/t", "bach_size", "1"))
        .hasMessageContaining("'batch_size'");
    assertThatThrownBy(() -> Tables.options("/t", "index.id.typ", "btree"))
        .hasMessageContaining("'index.id.type'");
  }

  @Test
  void contradictionsAreRefused() {
    assertThatThrownBy(() -> Tables.options("/t", "batch_size", "1", "write.batch-size", "2"))
        .hasMessageContaining("same property");
    assertThatThrownBy(() -> Tables.options("/t", "warehouse", "/w"))
        .hasMessageContaining("not both");
    assertThatThrownBy(() -> Tables.options("/t", "on_bad_row", "dead_letter"))
        .hasMessageContaining("dead_letter_path");
    for (String path : List.of("/lake/data/t", "/lake/data/t/dead", "/lake")) {
      assertThatThrownBy(() -> Tables.options("/lake/data/t", "dead_letter_path", path))
          .hasMessageContaining("a table of its own");
    }
    assertThatThrownBy(
            () -> Tables.options("/t", "index.a.type", "bitmap", "index.a.range_partitions", "4"))
        .hasMessageContainingAll("range_partitions", "btree");
  }

  @Test
  void aWarehouseIsLaidOutAsInFluss() {
    assertThat(
            TableOptions.parse(Map.of("warehouse", "s3a://b/w/", "database", "d", "table", "t"))
                .location()
                .uri())
        .isEqualTo("s3://b/w/d/t.lance");
    assertThatThrownBy(
            () -> TableOptions.parse(Map.of("warehouse", "/w", "database", "..", "table", "t")))
        .hasMessageContaining("plain name");
  }

  @Test
  void secretsReachTheEngineAndNothingElse() {
    TableOptions options =
        Tables.options("s3://b/t", "secret_access_key", "hunter22", "storage.Region", "r1");
    assertThat(options.location().storage())
        .containsOnly(
            Map.entry("aws_secret_access_key", "hunter22"), Map.entry("aws_region", "r1"));
    assertThat(options + " " + options.location()).doesNotContain("hunter22");
    for (String path : List.of("s3://me:hunter22@b/t", "s3://me:hunter22/x@b/t")) {
      assertThatThrownBy(() -> Tables.options(path))
          .message()
          .contains("storage.*")
          .doesNotContain("hunter22");
    }
  }

  @Test
  void plainHttpWithoutConsentIsRefusedAtOnceAndShowsNoPassword() {
    LanceTable table =
        new LanceTable(
            Tables.options(
                "s3://b/t",
                "endpoint",
                "http://me:hunter22@127.0.0.1:1",
                "region",
                "r1",
                "access_key_id",
                "key-id",
                "secret_access_key",
                "secret",
                "allow_http",
                "false"));
    assertThatThrownBy(table::find)
        .matches(e -> !((EngineException) e).isTransient())
        .message()
        .contains("'allow_http'")
        .doesNotContain("hunter22");
  }

  @Test
  void theManualListsEveryPropertyWithItsDefault() throws IOException {
    List<String> lines =
        Files.readAllLines(
            Path.of(System.getProperty("project.root"), "docs", "reference", "properties.md"));
    for (Property<?> property : Property.all()) {
      assertThat(lines)
          .as(property.key())
          .anyMatch(
              line ->
                  line.startsWith("| `" + property.key() + "`")
                      && property
                          .defaultText()
                          .map(text -> line.contains("| `" + text + "` |"))
                          .orElse(true));
    }
  }
}
