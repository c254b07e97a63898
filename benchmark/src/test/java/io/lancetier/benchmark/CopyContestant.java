package io.lancetier.benchmark;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.tests.sql.Sql;
import java.util.Map;
import org.apache.flink.table.api.TableEnvironment;

/**
 * Copies the first flights into a new table. Arguments: the sink, and the Lance table that has
 * them.
 */
final class CopyContestant {
  private static final String COLUMNS =
      "`date` TIMESTAMP(6), delay BIGINT, distance BIGINT, origin STRING, destination STRING";
  private static final String SOURCE = "default_catalog.default_database.flights";
  private static final String SUMS =
      "SELECT COUNT(*), MAX(`date`), SUM(delay * ASCII(origin)), SUM(distance * ASCII(destination))"
          + " FROM ";

  private CopyContestant() {}

  public static void main(String[] args) throws Exception {
    Meter.serve(
        folder -> {
          TableEnvironment sql = Sql.batch();
          sql.getConfig()
              .set("parallelism.default", "1")
              .set("execution.batch.adaptive.auto-parallelism.enabled", "false");
          sql.executeSql(
              "CREATE TABLE flights ("
                  + COLUMNS
                  + ") WITH "
                  + FlinkContestant.list(Map.of("connector", "lance", "path", args[1])));
          boolean peer = FlinkContestant.isPeer(args[0]);
          if (peer) {
            PeerTables.useCatalog(sql, args[0], folder.toString(), Map.of());
          }
          sql.executeSql(
              "CREATE TABLE target ("
                  + COLUMNS
                  + ")"
                  + (peer
                      ? ""
                      : " WITH "
                          + FlinkContestant.list(
                              Map.of("connector", "lance", "path", folder.toString()))));
          String rows = "(SELECT * FROM " + SOURCE + " LIMIT " + Meter.rows() + ")";
          sql.executeSql("INSERT INTO target SELECT * FROM " + rows).await();
          assertThat(Sql.run(sql, SUMS + "target"))
              .isEqualTo(Sql.run(sql, SUMS + rows))
              .singleElement()
              .asString()
              .startsWith(Meter.rows() + ",");
          return Map.of("bytes", (double) Meter.fileSizes(folder).getSum());
        });
  }
}
