package io.lancetier.tests.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.cli.Cli;
import io.lancetier.engine.StoredJson;
import io.lancetier.lake.testing.Tables;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class StoredKeyTest {
  @TempDir Path dir;

  private Cli run(String idType, String key) throws IOException {
    Files.write(
        dir.resolve("rows.json"),
        IntStream.range(0, 100)
            .mapToObj(id -> "{\"id\":" + id + ",\"tag\":\"t" + id % 5 + "\"}")
            .toList());
    String job =
        """
        tables:
          - source: {connector: filesystem, path: '%s', format: json}
            columns: {id: %s, tag: STRING}
            %s
            sink: {path: '%s'}
        """
            .formatted(dir.resolve("rows.json"), idType, key, dir.resolve("t"));
    return Cli.run("run", Files.writeString(dir.resolve("job.yaml"), job));
  }

  private int rows() {
    return Tables.ids(Tables.options(dir.resolve("t"))).size();
  }

  @ParameterizedTest
  @ValueSource(strings = {"BIGINT", "BIGINT NOT NULL"})
  void aRunWithAnotherKeyIsRefused(String idType) throws IOException {
    run(idType, "primary_key: [id]").ok();
    assertThat(
            StoredJson.MAPPER
                .readTree(Cli.run("inspect", dir.resolve("t"), "--json").ok().out())
                .get("primary_key"))
        .hasToString("[\"id\"]");
    Cli other = run(idType, "primary_key: [tag]");
    assertThat(other.status()).isEqualTo(2);
    assertThat(other.err()).contains("job.yaml", "primary key (id), and this sink has (tag)");
    assertThat(rows()).isEqualTo(100);
  }

  @Test
  void aLoadWithoutAKeyReadsItsFilesInOrderAndKeepsWhatTheyLack() throws IOException {
    Path table = dir.resolve("t");
    Cli.run(
            "load",
            Files.writeString(dir.resolve("first.json"), "{\"id\":1,\"day\":0,\"tag\":\"a\"}"),
            table,
            "--key",
            "id")
        .ok();
    Path days = Files.createDirectory(dir.resolve("days"));
    for (int day = 1; day <= 12; day++) {
      Files.writeString(days.resolve("day-" + day + ".json"), "{\"id\":1,\"day\":" + day + "}");
    }
    Cli.run("load", days, table).ok();
    assertThat(Tables.rows(Tables.options(table)))
        .hasToString("[{\"id\":1,\"day\":12,\"tag\":\"a\"}]");

    Cli keyless = Cli.run("load", Files.writeString(dir.resolve("no.csv"), "day\n13"), table);
    assertThat(keyless.status()).isEqualTo(2);
    assertThat(keyless.err()).contains("primary key (id), and the stream lacks");
  }

  @Test
  void aRunWithoutAKeyAdoptsTheTables() throws IOException {
    run("BIGINT", "primary_key: [id]").ok();
    assertThat(run("BIGINT", "").ok().err()).doesNotContain("warning");
    assertThat(Tables.ids(Tables.options(dir.resolve("t")))).isEqualTo(Tables.range(0, 100));
  }
}
