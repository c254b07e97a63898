package io.lancetier.tests.fluss;

import io.lancetier.fluss.SampleTable;
import io.lancetier.lake.config.TableOptions;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import org.apache.flink.FlinkVersion;
import org.apache.flink.types.Row;
import org.apache.flink.util.CollectionUtil;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Gives a class one Fluss cluster, and each test a table of its own. */
@Timeout(value = 3, unit = TimeUnit.MINUTES)
abstract class OnFluss {
  static final String TIERED =
      "'table.datalake.enabled' = 'true', 'table.datalake.freshness' = '1s'";
  static Lakehouse lakehouse;
  static FlussClient fluss;

  final SplittableRandom random = new SplittableRandom(7);
  final Map<Long, Integer> model = new HashMap<>();
  TableOptions lance;
  String table;

  @BeforeAll
  static void startFluss(@TempDir Path dir) throws Exception {
    Assumptions.assumeTrue(
        FlinkVersion.current() == FlinkVersion.v2_2,
        "Fluss's connector for Flink 2.2 does not link against other versions");
    lakehouse = new Lakehouse(dir, dir.resolve("warehouse"));
    fluss = lakehouse.client();
  }

  @AfterAll
  static void stopFluss() throws Exception {
    if (lakehouse != null) {
      lakehouse.close();
      lakehouse = null;
    }
  }

  @BeforeEach
  void nameTable() {
    table = "t" + UUID.randomUUID().toString().substring(0, 8);
    lance = lakehouse.lance(table);
  }

  @AfterEach
  void dropTable() throws Exception {
    fluss.admin().dropTable(SampleTable.path(table), true).get();
  }

  /**
   * Runs a statement in batch mode, where {@code $t} stands for the table, and gives its rows as
   * sorted text.
   */
  List<String> sql(String statement) {
    return CollectionUtil.iteratorToList(
            lakehouse.sql(false).executeSql(statement.replace("$t", table)).collect())
        .stream()
        .map(Row::toString)
        .sorted()
        .toList();
  }

  void change(int changes) {
    fluss.change(table, model, random, 500, changes);
  }
}
