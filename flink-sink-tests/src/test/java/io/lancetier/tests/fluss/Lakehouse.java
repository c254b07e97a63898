package io.lancetier.tests.fluss;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.fluss.SampleTable;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.testing.Tables;
import io.lancetier.tests.services.FlussCluster;
import io.lancetier.tests.support.Cluster;
import io.lancetier.tests.support.SharedExecutor;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Predicate;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.fluss.config.Configuration;
import org.apache.fluss.flink.tiering.LakeTieringJobBuilder;

/** Fluss's servers and its tiering job in this JVM, where the plugin is on the class path. */
public final class Lakehouse implements AutoCloseable {
  private final Path warehouse;
  private final FlussCluster servers;
  private final FlussClient client;
  private final Set<String> tiered = new HashSet<>();
  private final Map<Boolean, TableEnvironment> sessions = new HashMap<>();

  public Lakehouse(Path dir, Path warehouse) throws Exception {
    this.warehouse = warehouse;
    servers =
        new FlussCluster(
            dir,
            Map.of(
                "datalake.format",
                "lance",
                "datalake.lance.warehouse",
                warehouse.toString(),
                "kv.snapshot.interval",
                "1s"));
    client = new FlussClient(servers.address());
  }

  public FlussClient client() {
    return client;
  }

  public String address() {
    return servers.address();
  }

  public TableOptions lance(String table, String... keysAndValues) {
    return Tables.options(warehouse.resolve("fluss/" + table + ".lance"), keysAndValues);
  }

  /** Starts the tiering job, with these {@code datalake.lance.*} settings. */
  public Cluster.Job tier(int parallelism, String... keysAndValues) throws Exception {
    Configuration lake = Configuration.fromMap(Map.of("warehouse", warehouse.toString()));
    for (int i = 0; i < keysAndValues.length; i += 2) {
      lake.setString(keysAndValues[i], keysAndValues[i + 1]);
    }
    for (String table : client.admin().listTables("fluss").get()) {
      if (!tiered.add(table)
          && client
              .admin()
              .getTableInfo(SampleTable.path(table))
              .get()
              .getTableConfig()
              .isDataLakeEnabled()) {
        client.reschedule(table);
      }
    }
    AtomicReference<Cluster.Job> job = new AtomicReference<>();
    StreamExecutionEnvironment env =
        new StreamExecutionEnvironment() {
          @Override
          public JobClient executeAsync(String name) throws Exception {
            job.set(Cluster.submit(this));
            return null;
          }
        };
    env.configure(
        Cluster.env(parallelism, "execution.checkpointing.interval", null).getConfiguration());
    LakeTieringJobBuilder.newBuilder(
            env,
            Configuration.fromMap(
                Map.of("bootstrap.servers", address(), "tiering.poll.table.interval", "50ms")),
            lake,
            new Configuration(),
            "lance")
        .build();
    return job.get();
  }

  /** Waits until the version that Fluss points at passes the test. */
  void awaitTiered(Cluster.Job job, String table, Predicate<Snapshot> test) {
    job.awaitThat(
        () -> {
          long version = client.version(table);
          return version > 0
              && Tables.with(
                  lance(table),
                  latest -> {
                    try (Snapshot known = latest.at(version).orElseThrow()) {
                      return test.test(known);
                    }
                  });
        });
  }

  /**
   * Waits until Fluss knows of {@code count} rows of a log, and checks that the table has each
   * once.
   */
  void awaitIds(Cluster.Job job, String table, long count) {
    awaitTiered(job, table, known -> Tables.ids(known, new Scan(), false).size() >= count);
    assertThat(Tables.ids(lance(table))).isEqualTo(Tables.range(0, count));
  }

  void awaitRevisions(Cluster.Job job, String table, Map<Long, Integer> model) {
    awaitTiered(job, table, known -> Tables.revisions(known).equals(model));
  }

  TableEnvironment sql(boolean streaming) {
    return sessions.computeIfAbsent(streaming, this::session);
  }

  private TableEnvironment session(boolean streaming) {
    EnvironmentSettings.Builder settings =
        EnvironmentSettings.newInstance().withConfiguration(SharedExecutor.configuration());
    TableEnvironment session =
        TableEnvironment.create((streaming ? settings : settings.inBatchMode()).build());
    session.executeSql(
        "CREATE CATALOG f WITH ('type' = 'fluss', 'bootstrap.servers' = '" + address() + "')");
    session.executeSql("USE CATALOG f");
    return session;
  }

  @Override
  public void close() throws Exception {
    try (servers) {
      client.close();
    }
  }
}
