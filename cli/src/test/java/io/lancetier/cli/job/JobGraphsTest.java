package io.lancetier.cli.job;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class JobGraphsTest {
  private static final String JOB =
      """
      flink: {%s}
      tables:
        - source: {connector: datagen}
          columns: {id: BIGINT}
          sink: {path: t.lance}
      """;

  @TempDir Path dir;

  private Duration pauseWith(String setting) throws IOException {
    JobFile job =
        JobFileReader.read(
            Files.writeString(dir.resolve("job.yaml"), JOB.formatted(setting)), Map.of());
    return JobGraphs.configuration(job, new Configuration())
        .get(CheckpointingOptions.MIN_PAUSE_BETWEEN_CHECKPOINTS);
  }

  @ParameterizedTest
  @CsvSource({
    "parallelism.default: 1, 5000",
    "execution.checkpointing.interval: 1s, 500",
    "execution.checkpointing.interval: 1h, 5000",
    "execution.checkpointing.min-pause: 0s, 0"
  })
  void rowsGetTimeBetweenSlowCheckpoints(String setting, long millis) throws IOException {
    assertThat(pauseWith(setting)).hasMillis(millis);
  }

  @Test
  void anIntervalThatIsNoDurationIsNamed() {
    assertThatThrownBy(() -> pauseWith("execution.checkpointing.interval: often"))
        .hasMessageContaining("job.yaml")
        .hasMessageContaining("execution.checkpointing.interval");
  }
}
