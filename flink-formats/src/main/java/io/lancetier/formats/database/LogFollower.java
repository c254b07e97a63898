package io.lancetier.formats.database;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.store.Retry;
import io.lancetier.engine.store.TableLocation;
import io.lancetier.formats.stream.MirrorReader;
import io.lancetier.formats.value.Notices;
import io.lancetier.lake.config.TableName;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CancellationException;
import java.util.function.Supplier;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.flink.types.Row;
import org.apache.kafka.connect.source.SourceRecord;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Takes a database's snapshot, follows its log, and connects again after an outage. It is for one
 * thread.
 */
final class LogFollower {
  private static final Logger LOG = LoggerFactory.getLogger(LogFollower.class);
  private static final Duration TENDING = Duration.ofSeconds(5);
  private static final Duration OUTAGE = Duration.ofMinutes(5);

  /**
   * A connector that fails this often on a server that answers, and gets no further, will not get
   * further.
   */
  private static final int MOST_FAILURES = 3;

  /** Rows, and the position behind them. No checkpoint comes between the two. */
  record Advance(List<Row> rows, LogPosition position) {}

  /** Takes each advance in turn. */
  interface Taker {
    void take(Advance advance) throws InterruptedException;
  }

  private final Database database;
  private final MirrorReader.Selection selection;
  private final Supplier<Map<String, Object>> landed;
  private final Taker out;
  private LogPosition position;
  private boolean connected;

  /** {@code landed} gives the offset up to which the server may free its log, or an empty one. */
  LogFollower(
      Database database,
      MirrorReader.Selection selection,
      LogPosition start,
      Supplier<Map<String, Object>> landed,
      Taker out) {
    this.database = database;
    this.selection = selection;
    this.position = start;
    this.landed = landed;
    this.out = out;
  }

  /** Ends only by an exception. */
  void run() throws InterruptedException {
    Instant lastAnswer = Instant.now();
    for (int failures = 0; ; ) {
      Map<String, Object> before = position.offset();
      boolean answered = false;
      try (Server server =
          database.kind() == Database.Kind.POSTGRES
              ? new PostgresServer(database, selection, position.name())
              : new MysqlServer(database, selection, position.name())) {
        answered = true;
        connected = true;
        follow(server);
      } catch (LakeException | CancellationException e) {
        throw e;
      } catch (SQLException | RuntimeException e) {
        lastAnswer = answered ? Instant.now() : lastAnswer;
        failures = position.offset().equals(before) ? failures + (answered ? 1 : 0) : 0;
        String why =
            TableLocation.hideSecrets(
                ExceptionUtils.getRootCauseMessage(e).replaceFirst("^\\w+: ", ""),
                Map.of("password", database.password()));
        if (!connected
            && (position.offset().isEmpty()
                || (e instanceof SQLException refusal
                    && String.valueOf(refusal.getSQLState()).startsWith("28")))) {
          throw new LakeException(
              "Cannot connect to "
                  + database
                  + ": "
                  + why
                  + ". Check 'url', 'username' and 'password'.");
        }
        if (failures >= MOST_FAILURES) {
          throw new LakeException("Cannot read the log of " + database + ": " + why, e);
        }
        if (Instant.now().isAfter(lastAnswer.plus(OUTAGE))) {
          throw new IllegalStateException(database + " does not answer: " + why);
        }
        LOG.debug("The connector has failed", e);
        Notices.warn("lost " + database + ", and will connect again: " + why);
        Retry.pause(Duration.ofSeconds(2));
      }
    }
  }

  private void follow(Server server) throws SQLException, InterruptedException {
    Map<TableName, LogPosition.Table> snapshot = Map.of();
    if (position.offset().isEmpty()) {
      position = LogPosition.start(position.name(), selection.toString());
      snapshot = server.begin();
    } else {
      server.resume(position);
    }
    while (true) {
      Map<TableName, LogPosition.Table> newcomers = read(server, snapshot, true);
      snapshot = Map.of();
      for (Map.Entry<TableName, LogPosition.Table> table : newcomers.entrySet()) {
        // Its Lance table goes on counting renames.
        LogPosition.Table earlier =
            position.tables().getOrDefault(table.getKey().toString(), LogPosition.Table.NEW);
        LogPosition.Table held = server.hold(table.getKey(), table.getValue());
        read(
            server,
            Map.of(
                table.getKey(),
                new LogPosition.Table(
                    held.id(), held.columns(), held.key(), earlier.renames(), held.joinedAt())),
            false);
      }
    }
  }

  /**
   * Runs one connector: to the end of its snapshot or, if it {@code streams}, until there are new
   * tables, which it returns.
   */
  private Map<TableName, LogPosition.Table> read(
      Server server, Map<TableName, LogPosition.Table> snapshot, boolean streams)
      throws SQLException, InterruptedException {
    LogProgress progress = new LogProgress(server, position, snapshot);
    List<Row> rows =
        new ArrayList<>(
            snapshot.keySet().stream().map(table -> EventRows.truncate(database, table)).toList());
    Collection<String> tables =
        snapshot.isEmpty()
            ? position.tables().keySet()
            : snapshot.keySet().stream().map(TableName::toString).toList();
    try (ConnectorTask task = new ConnectorTask(server, tables, position, streams)) {
      Instant due = Instant.now();
      Map<String, Object> confirmed = Map.of();
      while (streams || progress.isInSnapshot()) {
        List<SourceRecord> records = task.poll();
        if (!records.isEmpty()) {
          server.release();
          for (SourceRecord record : records) {
            progress.take(record, rows);
          }
          position = progress.position(task.history());
          out.take(new Advance(rows, position));
          rows = new ArrayList<>();
        }
        if (Thread.interrupted()) {
          throw new InterruptedException();
        }
        Map<String, Object> offset = landed.get();
        if (streams && !progress.isInSnapshot() && !offset.isEmpty() && !offset.equals(confirmed)) {
          task.confirm(server.confirming(offset));
          confirmed = offset;
        }
        if (streams && !progress.isInSnapshot() && Instant.now().isAfter(due)) {
          Map<TableName, LogPosition.Table> newcomers = server.tend(position.tables());
          if (!newcomers.isEmpty()) {
            return newcomers;
          }
          due = Instant.now().plus(TENDING);
        }
      }
    }
    return Map.of();
  }
}
