package io.lancetier.tests.fluss;

import static org.awaitility.Awaitility.await;

import io.lancetier.fluss.SampleTable;
import io.lancetier.tests.support.Cluster;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.concurrent.ExecutionException;
import java.util.stream.LongStream;
import org.apache.fluss.client.Connection;
import org.apache.fluss.client.ConnectionFactory;
import org.apache.fluss.client.admin.Admin;
import org.apache.fluss.client.table.writer.AppendWriter;
import org.apache.fluss.client.table.writer.UpsertWriter;
import org.apache.fluss.config.Configuration;
import org.apache.fluss.exception.LakeTableSnapshotNotExistException;
import org.apache.fluss.metadata.TableChange;
import org.apache.fluss.row.GenericRow;

/**
 * Makes and fills tables of {@code id}, {@code revision}, {@code tag} and {@code vector} in the
 * database {@code fluss}.
 */
public final class FlussClient implements AutoCloseable {
  private final Connection connection;

  public FlussClient(String address) {
    connection =
        await()
            .atMost(Cluster.Job.PATIENCE)
            .ignoreExceptions()
            .until(
                () ->
                    ConnectionFactory.createConnection(
                        Configuration.fromMap(Map.of("bootstrap.servers", address))),
                Objects::nonNull);
  }

  public Connection connection() {
    return connection;
  }

  public Admin admin() {
    return connection.getAdmin();
  }

  /** A tiered table of three buckets. */
  public void create(String table, boolean keyed, String... customProperties) throws Exception {
    admin()
        .createTable(
            SampleTable.path(table), SampleTable.descriptor(keyed, customProperties), false)
        .get();
  }

  /**
   * Turns tiering off and on. Fluss would wait two minutes for a job that ended as it took the
   * table.
   */
  public void reschedule(String table) throws Exception {
    for (String enabled : List.of("false", "true")) {
      admin()
          .alterTable(
              SampleTable.path(table),
              List.of(TableChange.set("table.datalake.enabled", enabled)),
              false)
          .get();
    }
  }

  public void put(String table, GenericRow row) {
    var target = connection.getTable(SampleTable.path(table));
    (target.getTableInfo().hasPrimaryKey()
            ? target.newUpsert().createWriter().upsert(row)
            : target.newAppend().createWriter().append(row))
        .join();
  }

  public void append(String table, long from, long to) {
    append(table, LongStream.range(from, to).mapToObj(id -> SampleTable.row(id, 0)).toList());
  }

  public void append(String table, List<GenericRow> rows) {
    AppendWriter writer = connection.getTable(SampleTable.path(table)).newAppend().createWriter();
    rows.forEach(writer::append);
    writer.flush();
  }

  /**
   * Inserts, updates and deletes random keys below {@code keys}, in the table and in its model of
   * revisions.
   */
  public void change(
      String table, Map<Long, Integer> model, SplittableRandom random, int keys, int changes) {
    UpsertWriter writer = connection.getTable(SampleTable.path(table)).newUpsert().createWriter();
    for (int i = 0; i < changes; i++) {
      long id = random.nextLong(keys);
      if (random.nextInt(5) == 0) {
        model.remove(id);
        writer.delete(SampleTable.row(id, 0));
      } else {
        model.put(id, random.nextInt(1_000_000));
        writer.upsert(SampleTable.row(id, model.get(id)));
      }
    }
    writer.flush();
  }

  /** The Lance version that Fluss points at, or 0. */
  public long version(String table) throws Exception {
    return version(table, 10);
  }

  private long version(String table, int attempts) throws Exception {
    try {
      return admin().getLatestLakeSnapshot(SampleTable.path(table)).get().getSnapshotId();
    } catch (ExecutionException e) {
      if (e.getCause() instanceof LakeTableSnapshotNotExistException) {
        return 0;
      }
      // Fluss removes a snapshot's file as it records the next, also under a reader.
      if (String.valueOf(e.getMessage()).contains("FileNotFoundException") && attempts > 1) {
        return version(table, attempts - 1);
      }
      throw e;
    }
  }

  @Override
  public void close() throws Exception {
    connection.close();
  }
}
