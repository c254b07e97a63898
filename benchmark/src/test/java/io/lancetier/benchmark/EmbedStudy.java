package io.lancetier.benchmark;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.engine.file.WrittenFile;
import io.lancetier.engine.store.Retry;
import io.lancetier.lake.config.EmbedSpec;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.evolve.TableRules;
import io.lancetier.lake.testing.ModelServer;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.testing.Texts;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Fills the vectors of a table of different texts, from a server that takes 50 ms for each request.
 * The argument is {@code embed ROWS}.
 */
final class EmbedStudy {
  private static final Duration DELAY = Duration.ofMillis(50);
  private static final int ROWS_PER_COMMIT = 100_000;
  private static final String MODEL = "m-64";

  private EmbedStudy() {}

  public static void main(String[] args) throws Exception {
    Meter.serve(folder -> run(Tables.options(folder), Long.parseLong(args[1])));
  }

  private static Map<String, Double> run(TableOptions plain, long rows) {
    List<WrittenFile> files = new ArrayList<>();
    for (long from = 0; from < rows; from += ROWS_PER_COMMIT) {
      files.addAll(
          Tables.write(
              plain,
              Texts.SCHEMA,
              Tables.range(from, from + ROWS_PER_COMMIT),
              (columns, id) -> Tables.fill(columns, id, 0)));
    }
    Tables.commit(plain, files);
    try (ModelServer server = new ModelServer()) {
      AtomicLong paid = new AtomicLong();
      server.fail(
          texts -> {
            // The server would otherwise keep every text in this process.
            paid.addAndGet(server.takePaid().size());
            Retry.pause(DELAY);
            return null;
          });
      TableOptions options = plain.with(server.properties(MODEL));
      TableRules.store(options, false);
      EmbedSpec spec = options.embeddings().get(0);
      System.gc();
      Meter.resetPeak();
      Meter.start();
      Texts.fill(options);
      Map<String, Double> figures = Meter.stop();
      assertThat(paid.addAndGet(server.takePaid().size())).isEqualTo(rows);
      assertThat(Tables.<Long>with(plain, latest -> latest.countValues("vector"))).isEqualTo(rows);
      double rate = rows / figures.get("seconds");
      figures.put("rows_per_second", rate);
      figures.put(
          "share_of_limit", rate * DELAY.toMillis() / 1000 / spec.batchSize() / spec.concurrency());
      return figures;
    }
  }
}
