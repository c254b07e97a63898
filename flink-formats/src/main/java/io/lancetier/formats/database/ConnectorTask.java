package io.lancetier.formats.database;

import java.sql.SQLException;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import java.util.stream.Collectors;
import org.apache.kafka.common.metrics.PluginMetrics;
import org.apache.kafka.connect.source.SourceRecord;
import org.apache.kafka.connect.source.SourceTask;
import org.apache.kafka.connect.source.SourceTaskContext;
import org.apache.kafka.connect.storage.OffsetStorageReader;
import org.jspecify.annotations.Nullable;

/**
 * One run of a Debezium connector. It takes the place of Kafka Connect's worker, which would store
 * offsets by its own clock and not with Flink's checkpoints.
 */
final class ConnectorTask implements AutoCloseable {
  /** Debezium's name for the server, which its tables keep as their origin. */
  static final String SERVER = "direct";

  private static final Map<String, String> SETTINGS =
      Map.ofEntries(
          Map.entry("topic.prefix", SERVER),
          Map.entry("provide.transaction.metadata", "true"),
          Map.entry("tombstones.on.delete", "false"),
          Map.entry("skipped.operations", "none"),
          Map.entry("include.unknown.datatypes", "true"),
          Map.entry("column.propagate.source.type", ".*"),
          Map.entry("heartbeat.interval.ms", "5000"),
          Map.entry("poll.interval.ms", "100"),
          Map.entry("max.queue.size.in.bytes", Integer.toString(64 << 20)),
          Map.entry("errors.max.retries", "0"),
          // By default a value that Debezium cannot convert becomes null.
          Map.entry("event.converting.failure.handling.mode", "fail"),
          Map.entry("extended.headers.enabled", "false"));

  private final SourceTask task;
  private final String name = UUID.randomUUID().toString();
  private final List<String> history;
  private volatile Map<String, Object> offset;

  /**
   * Starts from a position, or with a snapshot where that has no offset. Unless it {@code streams},
   * that is all.
   */
  ConnectorTask(Server server, Collection<String> tables, LogPosition from, boolean streams)
      throws SQLException {
    Database database = server.database;
    Map<String, String> settings = new HashMap<>(SETTINGS);
    settings.putAll(server.settings(tables));
    settings.putAll(
        Map.of(
            "name",
            name,
            "database.hostname",
            database.host(),
            "database.port",
            Integer.toString(database.port()),
            "database.user",
            database.username(),
            "database.password",
            database.password(),
            "snapshot.mode",
            streams ? "initial" : "initial_only",
            SavedHistory.NAME,
            name,
            "custom.metric.tags",
            "run=" + name));
    database.driver().forEach((key, value) -> settings.put("driver." + key, value));
    database
        .settings()
        .forEach(
            (key, value) -> {
              if (key.startsWith(Database.DEBEZIUM)) {
                settings.put(key.substring(Database.DEBEZIUM.length()), value);
              }
            });
    offset = new HashMap<>(streams ? from.offset() : Map.of());
    // JSON has given the small numbers back as integers.
    offset.replaceAll(
        (key, value) -> value instanceof Integer small ? (Object) small.longValue() : value);
    history = SavedHistory.open(name, from.history());
    task = server.newTask();
    task.initialize(new Context(settings));
    try {
      task.start(settings);
    } catch (RuntimeException e) {
      close();
      throw e;
    }
  }

  /** The next records, or none after a short wait. */
  List<SourceRecord> poll() throws InterruptedException {
    return Objects.requireNonNullElse(task.poll(), List.of());
  }

  List<String> history() {
    return history;
  }

  /**
   * Has the next poll tell the server that it may free its log up to there. The connector reads
   * that offset from its context.
   */
  void confirm(Map<String, Object> landed) throws InterruptedException {
    offset = landed;
    task.commit();
  }

  @Override
  public void close() {
    boolean interrupted = Thread.interrupted();
    try {
      task.stop();
    } finally {
      SavedHistory.close(name);
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  private final class Context implements SourceTaskContext, OffsetStorageReader {
    private final Map<String, String> settings;

    Context(Map<String, String> settings) {
      this.settings = settings;
    }

    @Override
    public Map<String, String> configs() {
      return settings;
    }

    @Override
    public OffsetStorageReader offsetStorageReader() {
      return this;
    }

    @Override
    public @Nullable PluginMetrics pluginMetrics() {
      return null;
    }

    @Override
    public <T> @Nullable Map<String, Object> offset(Map<String, T> any) {
      return offset.isEmpty() ? null : offset;
    }

    @Override
    public <T> Map<Map<String, T>, Map<String, Object>> offsets(
        Collection<Map<String, T>> partitions) {
      return offset.isEmpty()
          ? Map.of()
          : partitions.stream().collect(Collectors.toMap(each -> each, each -> offset));
    }
  }
}
