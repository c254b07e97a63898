package io.lancetier.benchmark;

import static org.awaitility.Awaitility.await;

import io.lancetier.engine.Scratch;
import io.lancetier.fluss.SampleTable;
import io.lancetier.tests.fluss.FlussClient;
import io.lancetier.tests.fluss.Lakehouse;
import io.lancetier.tests.support.Cluster;
import java.time.Duration;
import java.time.Instant;
import java.util.stream.LongStream;
import org.apache.fluss.client.table.writer.AppendWriter;
import org.apache.fluss.metadata.TableDescriptor;
import org.apache.fluss.metadata.TablePath;

/**
 * Fluss's servers and its tiering job on a backlog, with the plugin that is first on the class
 * path. Arguments: the shape and the rows.
 */
final class TieringContestant {
  private static final TablePath TABLE = SampleTable.path("target");
  private static final Duration FRESHNESS = Duration.ofSeconds(10);

  private TieringContestant() {}

  public static void main(String[] args) throws Exception {
    Shape shape = Shape.valueOf(args[0]).generate();
    long rows = Long.parseLong(args[1]);
    Meter.serve(
        folder -> {
          try (Scratch servers = new Scratch(null);
              Lakehouse lakehouse = new Lakehouse(servers.path(), folder)) {
            FlussClient fluss = lakehouse.client();
            fluss
                .admin()
                .createTable(
                    TABLE,
                    TableDescriptor.builder()
                        .schema(FlussContestant.schema(shape))
                        .distributedBy(4)
                        .property("table.datalake.enabled", "true")
                        .property("table.datalake.freshness", FRESHNESS.toSeconds() + "s")
                        .build(),
                    false)
                .get();
            Instant due = Instant.now().plus(FRESHNESS);
            AppendWriter writer = fluss.connection().getTable(TABLE).newAppend().createWriter();
            LongStream.range(0, rows)
                .forEach(row -> writer.append(FlussContestant.row(shape, row)));
            writer.flush();
            await().atMost(FRESHNESS.multipliedBy(2)).until(() -> Instant.now().isAfter(due));

            Meter.start();
            try (Cluster.Job job = lakehouse.tier(1)) {
              job.awaitThat(
                  () ->
                      fluss.version("target") > 0
                          && fluss
                                  .admin()
                                  .getLatestLakeSnapshot(TABLE)
                                  .get()
                                  .getTableBucketsOffset()
                                  .values()
                                  .stream()
                                  .mapToLong(end -> end)
                                  .sum()
                              == rows);
              return Meter.stop();
            }
          }
        });
  }
}
