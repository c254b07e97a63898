package io.lancetier.cli.job;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.cli.Cli;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class JobFileMistakesTest {
  private static final String JOB =
      """
      name: test
      flink:
        parallelism.default: 1
      tables:
        - source:
            connector: filesystem
            path: input
            format: json
          columns:
            id: BIGINT NOT NULL
            text: STRING
          sink:
            path: out/t.lance
            batch_size: 100
      """;
  @TempDir Path dir;

  private Cli run(String job, String input) throws IOException {
    Files.writeString(dir.resolve("input"), input);
    return Cli.run(
        Map.of("TOKEN", "hunter2-secret"), "run", Files.writeString(dir.resolve("job.yaml"), job));
  }

  static Stream<Arguments> mistakes() {
    return Stream.of(
        Arguments.of("name:", "nmae:", "1:1", "Did you mean 'name'"),
        Arguments.of("batch_size", "bach_size", "14:7", "Did you mean 'batch_size'"),
        Arguments.of("100", "lots", "14:7", "whole number"),
        Arguments.of("STRING", "STRNG", "11:7", "Did you mean 'STRING'"),
        Arguments.of("STRING", "INTERVAL YEAR", "11:7", "column 'text'"),
        Arguments.of("STRING", "TEXT", "11:7", "Did you mean 'STRING'"),
        Arguments.of("STRING", "VECTOR<FLOAT, 2>", "11:7", "text.arrow.fixed-size-list.size"),
        Arguments.of("json", "jsonl", "8:7", "LANCE_TIER_CLASSPATH"),
        Arguments.of(
            "batch_size: 100",
            "batch_size: 100\n"
                + JOB.substring(JOB.indexOf("  - source")).replace("out/t.lance", "out"),
            "12:5",
            "inside another table"),
        Arguments.of("text:", "id:", "11:7", "duplicate key 'id'"),
        Arguments.of("      batch_size", "\tbatch_size", "14:1", "tab"),
        Arguments.of("100", "${MISSING}", "14:7", "MISSING is not set"),
        Arguments.of("path: input", "path: absent", "7:7", "does not exist"),
        Arguments.of(
            "format: json", "format: json\n      formt: x", "9:7", "has no option 'formt'"),
        Arguments.of("filesystem", "filesytem", "6:7", "filesystem"),
        Arguments.of("default: 1", "default: many", "3:3", "parallelism.default"),
        Arguments.of("    sink:", "    primary_key: [di]\n    sink:", "12:5", "Did you mean 'id'"),
        Arguments.of("json", "debezium-json", "5:5", "'primary_key'"),
        Arguments.of(
            "parallelism.default: 1",
            "execution.checkpointing.mode: AT_LEAST_ONCE",
            "3:3",
            "EXACTLY_ONCE"),
        Arguments.of("name: test", "name: " + "[".repeat(5000), "1:22", "nested deeper"),
        Arguments.of(
            "batch_size: 100", "secret_access_key: \"hunter2-secret", "15:1", "not valid YAML"),
        Arguments.of(
            "format: json", "format: json\n      s3.password: ${TOKEN}", "9:7", "has no option"));
  }

  @ParameterizedTest
  @MethodSource("mistakes")
  void aMistakeNamesItsPlaceAndCreatesNothing(String right, String wrong, String place, String cure)
      throws IOException {
    Cli result = run(JOB.replace(right, wrong), "");
    assertThat(result.err())
        .contains("job.yaml:" + place + ":", cure)
        .doesNotContain("hunter2")
        .hasLineCount(result.err().contains("  - ") ? 2 : 1);
    assertThat(result.status()).isEqualTo(2);
    assertThat(dir.toFile().list()).containsExactlyInAnyOrder("job.yaml", "input");
  }

  @Test
  void aJobFileInAnotherEncodingSaysSo() throws IOException {
    Cli result =
        Cli.run("run", Files.writeString(dir.resolve("job.yaml"), JOB, StandardCharsets.UTF_16));
    assertThat(result.err()).contains("job.yaml: the file is not UTF-8 text");
    assertThat(result.status()).isEqualTo(2);
  }
}
