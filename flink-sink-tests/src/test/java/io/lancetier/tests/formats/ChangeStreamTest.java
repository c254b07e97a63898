package io.lancetier.tests.formats;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lancetier.formats.ChangeStream;
import io.lancetier.formats.support.Events;
import io.lancetier.tests.sql.Sql;
import io.lancetier.tests.support.Cluster;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.types.DataType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Change events from a program's own stream. */
class ChangeStreamTest {
  private static final String COLUMNS =
      Events.field("id", "int64") + "," + Events.field("body", "string");
  private static final DataType TYPE =
      DataTypes.ROW(
          DataTypes.FIELD("id", DataTypes.BIGINT()), DataTypes.FIELD("body", DataTypes.STRING()));

  @TempDir Path dir;

  private final StreamExecutionEnvironment env = Cluster.env(2);

  private ChangeStream events() {
    return ChangeStream.of(
        env.fromData(
                Events.of("shop", "docs", COLUMNS, "c", "'after':{'id':9,'body':'truncated'}"),
                Events.of("shop", "docs", COLUMNS, "t", ""),
                Events.of("shop", "docs", COLUMNS, "c", "'after':{'id':1,'body':'large'}"),
                Events.of("shop", "docs", COLUMNS, "c", "'after':{'id':2,'body':'gone'}"),
                Events.of("shop", "notes", COLUMNS, "c", "'after':{'id':3,'body':'apart'}"),
                "not an event",
                Events.of(
                    "shop",
                    "docs",
                    COLUMNS,
                    "u",
                    "'after':{'id':1,'body':'__debezium_unavailable_value'}"),
                Events.of("shop", "docs", COLUMNS, "d", "'before':{'id':2}"))
            .setParallelism(1),
        "debezium-json");
  }

  private Map<String, String> properties(String key, String folder) {
    return Map.of(
        key,
        dir.resolve(folder).toString(),
        "on_bad_row",
        "dead_letter",
        "dead_letter_path",
        dir.resolve("dead.lance").toString(),
        "maintenance.enabled",
        "false");
  }

  private void runAndExpectDocsAt(String table) throws Exception {
    Cluster.submit(env).awaitEnd();
    assertThat(Sql.rows(dir.resolve(table)))
        .containsExactly(Events.json("{'id':1,'body':'large'}"));
    assertThat(Sql.rows(dir.resolve("dead.lance")))
        .singleElement()
        .asString()
        .contains("not an event");
  }

  @Test
  void oneTablesEventsGoToADeclaredTable() throws Exception {
    events()
        .option("table.include", "docs")
        .sinkTo(TYPE, List.of("id"), properties("path", "t.lance"));
    runAndExpectDocsAt("t.lance");
  }

  @Test
  void aMirrorMakesATableForEach() throws Exception {
    events().mirrorTo(Map.of("shop.docs", List.of("id")), properties("warehouse", "lake"));
    runAndExpectDocsAt("lake/shop/docs.lance");
    assertThat(Sql.rows(dir.resolve("lake/shop/notes.lance")))
        .containsExactly(Events.json("{'id':3,'body':'apart'}"));
  }

  @Test
  void aMistakeIsRefusedAtOnce() {
    assertThatThrownBy(() -> ChangeStream.of(env.fromData(""), "json"))
        .hasMessageContaining("debezium-json");
    assertThatThrownBy(() -> events().option("table.includes", "t"))
        .hasMessageContaining("Did you mean 'table.include'");
    assertThatThrownBy(() -> events().sinkTo(TYPE, List.of(), properties("path", "t.lance")))
        .hasMessageContaining("primary key");
  }
}
