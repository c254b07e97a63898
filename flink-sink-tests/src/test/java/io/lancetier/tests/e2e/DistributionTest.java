package io.lancetier.tests.e2e;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.testing.Checkout;
import io.lancetier.lake.testing.Tables;
import io.lancetier.tests.services.KafkaBroker;
import io.lancetier.tests.support.Child;
import io.lancetier.tests.support.Cluster;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import java.util.zip.ZipFile;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Tag("e2e")
class DistributionTest {
  @TempDir Path dir;

  private String run(Path in, Object... command) throws Exception {
    try (Child child = Child.start(in, Map.of(), command)) {
      return child.succeed();
    }
  }

  @Test
  void theTarballRunsTheQuickstartAndKafkaOutsideTheCheckout(@TempDir Path logs) throws Exception {
    Path launcher = Tools.unpackTarball(dir);
    try (Stream<Path> jars = Files.list(dir.resolve("lib"))) {
      for (Path jar : jars.filter(jar -> !jar.toString().endsWith("-bundle.jar")).toList()) {
        assertThat(entries(jar))
            .as("the engine is shipped once")
            .noneMatch(name -> name.contains("lance_jni"));
      }
    }
    assertThat(
            run(dir, launcher, "run", "config-examples/quickstart.yaml")
                .lines()
                .filter(line -> !line.contains("rows/s")))
        .singleElement()
        .asString()
        .startsWith("Wrote 1,000 rows");
    assertThat(
            Tools.idsByLanceDb(
                dir, Tables.options(dir.resolve("config-examples/out/notes.lance")), "true"))
        .isEqualTo(Tables.range(1, 1001));
    try (KafkaBroker kafka = new KafkaBroker(logs)) {
      kafka.createTopic("events");
      kafka.send("events", 1, "{\"id\": 1}");
      TableOptions table = Tables.options(dir.resolve("config-examples/out/events.lance"));
      try (Child job =
          Child.start(
              dir,
              Map.of("KAFKA_SERVERS", kafka.address()),
              launcher,
              "run",
              "config-examples/kafka-events.yaml")) {
        job.awaitThat(() -> Cluster.Job.exists(table) && Tables.ids(table).equals(List.of(1L)));
        assertThat(job.terminate()).contains("Savepoint: ");
      }
    }
  }

  /** Builds the README's own dependency and DataStream example. */
  @Test
  void anotherMavenProjectBuildsAgainstTheInstalledArtifacts() throws Exception {
    String readme = Files.readString(Checkout.ROOT.resolve("README.md"));
    UnaryOperator<String> block =
        language ->
            Pattern.compile("(?s)```" + language + "\n(.*?)```")
                .matcher(readme)
                .results()
                .findFirst()
                .orElseThrow()
                .group(1);
    String flink =
        Stream.of("streaming-java", "table-common")
            .map(
                name ->
                    "<dependency><groupId>org.apache.flink</groupId><artifactId>flink-"
                        + name
                        + "</artifactId><version>2.2.0</version></dependency>")
            .collect(joining());
    Files.writeString(
        dir.resolve("pom.xml"),
        """
        <project><modelVersion>4.0.0</modelVersion><groupId>example</groupId><artifactId>app</artifactId><version>1</version>
        <properties><maven.compiler.source>17</maven.compiler.source><maven.compiler.target>17</maven.compiler.target></properties>
        <dependencies>%s%s</dependencies></project>
        """
            .formatted(block.apply("xml"), flink));
    Files.writeString(
        Files.createDirectories(dir.resolve("src/main/java")).resolve("App.java"),
        """
        import io.lancetier.flink.LanceSink;
        import org.apache.flink.table.api.DataTypes;
        import org.apache.flink.table.types.DataType;
        class App {
          void add(org.apache.flink.streaming.api.environment.StreamExecutionEnvironment env, org.apache.flink.streaming.api.datastream.DataStream<org.apache.flink.types.Row> rows) {
        %s  }
        }
        """
            .formatted(block.apply("java")));
    run(dir, "mvn", "-B", "-q", "compile");
    assertThat(dir.resolve("target/classes/App.class")).exists();
  }

  private static List<String> entries(Path jar) throws IOException {
    try (ZipFile zip = new ZipFile(jar.toFile())) {
      return zip.stream().map(entry -> entry.getName()).toList();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"flink-sink", "flink-sink-1.20"})
  void aBundleHoldsTheConnectorAloneAndTheJobJarNoEngine(String module) throws Exception {
    Path bundle = Tools.find(Checkout.ROOT.resolve(module + "/target"), "*-bundle.jar");
    assertThat(entries(bundle))
        .contains("META-INF/LICENSE", "META-INF/NOTICE-lance-tier")
        .noneMatch(
            name ->
                name.matches(".*(lancetier/(cli|formats)|picocli|snakeyaml|org/apache/flink/).*"));
    try (ZipFile zip = new ZipFile(bundle.toFile())) {
      assertThat(
              new String(
                      zip.getInputStream(
                              zip.getEntry(
                                  "META-INF/services/org.apache.flink.table.factories.Factory"))
                          .readAllBytes(),
                      UTF_8)
                  .lines())
          .isNotEmpty()
          .allMatch(name -> name.startsWith("io.lancetier.flink.internal."));
    }
    assertThat(entries(FlinkHome.JOB_JAR))
        .contains("io/lancetier/cli/Main.class")
        .noneMatch(name -> name.matches("(nativelib|org/lance|io/lancetier/(lake|flink))/.*"));
  }
}
