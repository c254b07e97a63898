package io.lancetier.lake.maintenance.cleanup;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.engine.Allocators;
import io.lancetier.engine.table.Scan;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.maintenance.Maintainer;
import io.lancetier.lake.maintenance.cycle.CycleListener;
import io.lancetier.lake.maintenance.cycle.Workers;
import io.lancetier.lake.testing.Outside;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.testing.TestSink;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.lance.Dataset;

class CleanupTest {
  @TempDir Path dir;
  private TableOptions options;

  @BeforeEach
  void fillTable() {
    options = Tables.options(dir.resolve("t"));
    Tables.appendFragments(options, 0, 8, 60);
  }

  private TableOptions with(String... properties) {
    return Tables.options(options.location(), properties);
  }

  @Test
  void cleanupKeepsTagsAndTheHistoryOfOthersTables() {
    new Outside(options).run(dataset -> dataset.tags().create("kept", 3));
    Tables.maintain(with("cleanup.retain_for", "1h"));
    var change = Tables.with(options, latest -> latest.historyAt(4));
    assertThat(change).isPresent();
    Tables.maintain(with("cleanup.retain_for", "0s"));
    var changeAfterwards = Tables.with(options, latest -> latest.historyAt(4));
    assertThat(changeAfterwards).isEmpty();
    var ids =
        Tables.with(
            options,
            latest -> latest.withVersion(3, tagged -> Tables.ids(tagged, new Scan(), false)));
    assertThat(ids).contains(Tables.range(0, 120));
    assertThat(Tables.maintainer(with("cleanup.retain_for", "0s")).runCycle(true))
        .isEqualTo(Maintainer.Outcome.NOTHING_TO_DO);

    TableOptions foreign = Tables.options(dir.resolve("foreign"));
    Dataset.write()
        .allocator(Allocators.SHARED)
        .uri(foreign.location().uri())
        .schema(Tables.SCHEMA)
        .execute()
        .close();
    Tables.appendFragments(foreign, 0, 2, 1);
    Tables.append(options, 0, 1);
    Instant nextMonth = Instant.now().plus(Duration.ofDays(30));
    assertThat(
            Stream.of(foreign, options)
                .map(
                    table ->
                        Tables.with(
                            table, latest -> Cleanup.isDue(latest, table, false, nextMonth))))
        .containsExactly(false, true);
  }

  @Test
  void cleanupRecordsTheCommitsThatLandWhileItReadsHistory() {
    TestSink sink = TestSink.start(options);
    sink.run(480, 500);
    AtomicReference<String> state = new AtomicReference<>();
    CycleListener slowRead =
        new CycleListener() {
          @Override
          public void progress(String message) {
            if (message.startsWith("cleanup: read")) {
              state.set(sink.run(500, 510));
              Tables.appendFragments(options, 510, 2, 5);
            }
          }
        };
    Tables.cycle(
        new Maintainer(with("cleanup.retain_for", "0s"), "test", Workers.INLINE, slowRead));
    assertThat(Tables.files(options, "_versions")).hasSizeLessThan(8);
    TestSink.restore(options, state.get());
    assertThat(Tables.ids(options)).isEqualTo(Tables.range(0, 520));
  }
}
