package io.lancetier.tests.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.cli.Cli;
import io.lancetier.lake.testing.Checkout;
import io.lancetier.tests.support.Child;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Reads fastavro's files, and pyarrow's ORC through jars that the launcher is told of. */
@Tag("e2e")
class FormatJarsTest {
  private static final Path JARS = Tools.HOME.resolve("formats");

  @TempDir Path dir;

  @BeforeEach
  void writeFiles() throws Exception {
    String rows = "rows = [{'id': 1, 'name': 'kettle'}, {'id': 2, 'name': None}]\n";
    Tools.python(
        dir, rows + "import pyarrow.orc as o\no.write_table(pa.Table.from_pylist(rows), 'in.orc')");
    run(
        Map.of(),
        Tools.HOME.resolve("fastavro/bin/python"),
        "-c",
        rows
            + """
            import fastavro
            fields = [{"name": "id", "type": "long"}, {"name": "name", "type": ["null", "string"]}]
            with open("in.avro", "wb") as out:
                fastavro.writer(out, {"type": "record", "name": "Item", "fields": fields}, rows, codec="xz")
            """);
  }

  private String run(Map<String, String> environment, Object... command) throws Exception {
    try (Child child = Child.start(dir, environment, command)) {
      return child.succeed();
    }
  }

  private Path job(String format) throws Exception {
    return Files.writeString(
        dir.resolve("job.yaml"),
        """
        tables:
          - source: {connector: filesystem, path: in.%1$s, format: %1$s}

            sink: {path: t}
        """
            .formatted(format));
  }

  @ParameterizedTest
  @CsvSource({"avro,tarball", "orc,tarball", "orc,checkout"})
  void aFileIsReadWithoutColumns(String format, String from) throws Exception {
    Path launcher =
        from.equals("checkout")
            ? Checkout.ROOT.resolve("bin/lance-tier")
            : Tools.unpackTarball(dir);
    assertThat(
            run(
                format.equals("orc") ? Map.of("LANCE_TIER_CLASSPATH", JARS + "/*") : Map.of(),
                launcher,
                "run",
                job(format)))
        .contains("Wrote 2 rows")
        .doesNotContain("\tat ");
    assertThat(Cli.run("scan", dir.resolve("t")).ok().out().lines())
        .containsExactly("{\"id\":1,\"name\":\"kettle\"}", "{\"id\":2,\"name\":null}");
  }

  @Test
  void orcWithoutHadoopNamesTheMissingClass() throws Exception {
    Map<String, String> orcAlone =
        Map.of("LANCE_TIER_CLASSPATH", Tools.find(JARS, "flink-sql-orc-*").toString());
    try (Child child = Child.start(dir, orcAlone, Tools.unpackTarball(dir), "run", job("orc"))) {
      child.awaitThat(() -> !child.process().isAlive());
      assertThat(child.process().exitValue()).isEqualTo(1);
      assertThat(child.output())
          .contains("org.apache.hadoop", "LANCE_TIER_CLASSPATH")
          .doesNotContain("\tat ");
    }
  }
}
