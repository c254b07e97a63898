package io.lancetier.formats.database;

import static java.util.Objects.requireNonNull;

import io.debezium.connector.postgresql.PostgresConnector;
import io.debezium.connector.postgresql.PostgresConnectorTask;
import io.lancetier.engine.store.Retry;
import io.lancetier.formats.stream.MirrorReader;
import io.lancetier.formats.value.Notices;
import io.lancetier.lake.config.TableName;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.apache.kafka.connect.source.SourceTask;

/**
 * PostgreSQL, with a slot and a publication of the mirror's own.
 *
 * <p>The publication lists its tables. One of all tables would make the server refuse every update
 * of a table without a key, also of one that is made later.
 */
final class PostgresServer extends Server {
  private static final int OLDEST_VERSION = 130_000;
  private static final int FIRST_WITH_MESSAGES = 140_000;
  private static final Duration SLOT_WAIT = Duration.ofSeconds(30);
  private static final String TABLES =
      """
      SELECT n.nspname, c.relname, c.oid, format('%I.%I', n.nspname, c.relname),
        has_table_privilege(c.oid, 'SELECT') AND has_schema_privilege(n.oid, 'USAGE'), row_security_active(c.oid),
        (SELECT bool_and(p.relreplident = 'f' OR EXISTS (SELECT FROM pg_index i WHERE i.indrelid = p.oid AND i.indimmediate
            AND ((p.relreplident = 'd' AND i.indisprimary) OR (p.relreplident = 'i' AND i.indisreplident))))
          FROM pg_class p WHERE p.oid = c.oid OR p.oid IN (SELECT relid FROM pg_partition_tree(c.oid) WHERE isleaf)),
        EXISTS (SELECT FROM pg_publication_tables t WHERE t.pubname = ? AND t.schemaname = n.nspname AND t.tablename = c.relname)
          OR EXISTS (SELECT FROM pg_publication_rel r JOIN pg_publication b ON b.oid = r.prpubid WHERE b.pubname = ? AND r.prrelid = c.oid),
        c.relkind = 'p'
      FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
      WHERE c.relkind IN ('r', 'p') AND NOT c.relispartition AND c.relpersistence = 'p'
        AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
        AND NOT EXISTS (SELECT FROM pg_depend d WHERE d.classid = 'pg_class'::regclass AND d.objid = c.oid AND d.deptype = 'e')
      ORDER BY 1, 2\
      """;

  private static final String GENERATED =
      """
      SELECT n.nspname || '.' || c.relname, attname FROM pg_attribute JOIN pg_class c ON c.oid = attrelid JOIN pg_namespace n ON n.oid = c.relnamespace
      WHERE attgenerated <> '' AND NOT attisdropped\
      """;

  /** A row of {@link #TABLES}. The server itself has quoted the name. */
  private record Listed(
      TableName name,
      long id,
      String quoted,
      boolean readable,
      boolean filtered,
      boolean identified,
      boolean published,
      boolean partitioned) {
    /** Without ONLY, the tables that inherit from it would be published too. */
    String alone() {
      return (partitioned ? "" : "ONLY ") + quoted;
    }
  }

  private final String slot;
  private final String publication;
  private String role = "";
  private int version;
  private boolean locks;

  PostgresServer(Database database, MirrorReader.Selection selection, String name)
      throws SQLException {
    super(database, selection, new org.postgresql.Driver());
    slot = database.settings().getOrDefault(Database.SLOT, name);
    publication = database.settings().getOrDefault(Database.PUBLICATION, slot);
  }

  private List<String> problemsOfServer() throws SQLException {
    List<String> server =
        run(
                """
                SELECT current_setting('server_version_num'), current_setting('wal_level'), current_setting('max_wal_senders'), quote_ident(rolname),
                  rolreplication OR rolsuper OR EXISTS (SELECT FROM pg_roles g WHERE g.rolname = 'rds_replication' AND pg_has_role(g.oid, 'MEMBER')), pg_is_in_recovery(),
                  (SELECT count(*) FROM pg_replication_slots WHERE slot_name <> ?) < current_setting('max_replication_slots')::int
                FROM pg_roles WHERE rolname = current_user\
                """,
                slot)
            .get(0);
    version = Integer.parseInt(server.get(0));
    role = server.get(3);
    refuse(version < OLDEST_VERSION ? List.of("it needs PostgreSQL 13 or newer") : List.of());
    List<String> problems = new ArrayList<>();
    if (!server.get(1).equals("logical")) {
      problems.add(
          "wal_level is "
              + server.get(1)
              + ". Run ALTER SYSTEM SET wal_level = logical, and restart the server.");
    }
    if (server.get(2).equals("0")) {
      problems.add("max_wal_senders is 0. Raise it, and restart the server.");
    }
    if (!is(server.get(4))) {
      problems.add("the user may not read the log. Run ALTER ROLE " + role + " REPLICATION.");
    }
    if (is(server.get(5))) {
      problems.add("the server is a standby. Give 'url' the primary.");
    }
    if (!is(server.get(6))) {
      problems.add("no replication slot is free. Drop one, or raise max_replication_slots.");
    }
    if (!run(
            "SELECT FROM pg_publication WHERE pubname = ? AND NOT (pubinsert AND pubupdate AND"
                + " pubdelete AND pubtruncate)",
            publication)
        .isEmpty()) {
      problems.add(
          "the publication leaves changes out. Run ALTER PUBLICATION "
              + publication
              + " SET (publish = 'insert, update, delete, truncate').");
    }
    return problems;
  }

  private static boolean is(String flag) {
    return flag.startsWith("t");
  }

  private List<Listed> listed() throws SQLException {
    return run(TABLES, publication, publication).stream()
        .map(
            row ->
                new Listed(
                    new TableName(row.get(0), row.get(1)),
                    Long.parseLong(row.get(2)),
                    row.get(3),
                    is(row.get(4)),
                    is(row.get(5)),
                    is(row.get(6)),
                    is(row.get(7)),
                    is(row.get(8))))
        .filter(table -> selection.takes(table.name.toString()))
        .toList();
  }

  private Optional<String> problemOf(Listed table) {
    String cure =
        !table.readable
            ? "cannot be read. Grant "
                + role
                + " USAGE on its schema, and run GRANT SELECT ON "
                + table.quoted
                + " TO "
                + role
            : table.filtered
                ? "hides rows by a policy. Run ALTER ROLE " + role + " BYPASSRLS"
                : !table.identified && !table.published
                    ? "has no primary key, so publishing it would make its updates and deletes"
                        + " fail. Run ALTER TABLE "
                        + table.quoted
                        + " REPLICA IDENTITY FULL"
                        + (table.partitioned ? ", also on each partition" : "")
                    : null;
    return Optional.ofNullable(cure)
        .map(text -> "the table " + table.name + " " + text + ", or leave it out with 'exclude'.");
  }

  /** Returns what the user has to do if the mirror may not. */
  private Optional<String> publish(List<Listed> tables) throws SQLException {
    String names =
        tables.stream()
            .filter(table -> !table.published)
            .map(Listed::alone)
            .collect(Collectors.joining(", "));
    if (names.isEmpty()) {
      return Optional.empty();
    }
    String statement =
        run("SELECT FROM pg_publication WHERE pubname = ?", publication).isEmpty()
            ? "CREATE PUBLICATION "
                + publication
                + " FOR TABLE "
                + names
                + " WITH (publish_via_partition_root = true)"
            : "ALTER PUBLICATION " + publication + " ADD TABLE " + names;
    try {
      run(statement);
      return Optional.empty();
    } catch (SQLException e) {
      if (!"42501".equals(e.getSQLState())) {
        throw e;
      }
      return Optional.of(
          "publishing a table needs its owner, with CREATE on the database. As a superuser, run: "
              + statement
              + ";");
    }
  }

  /** Only a new slot comes with a snapshot of just the changes before it. */
  @Override
  Map<TableName, LogPosition.Table> begin() throws SQLException {
    List<String> problems = problemsOfServer();
    List<Listed> tables = listed();
    tables.forEach(table -> problemOf(table).ifPresent(problems::add));
    if (tables.isEmpty()) {
      problems.add(
          "it has no table that 'include' and 'exclude' take. Their names are such as"
              + " public.orders.");
    }
    refuse(problems);
    refuse(publish(tables).stream().toList());
    awaitSlot();
    run(
        "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = ?",
        slot);
    Notices.note(
        "Reading %s through the replication slot %s. The server keeps its log for that slot until it is dropped."
            .formatted(database, slot));
    return described(tables);
  }

  /** The server takes a moment to see that a job has died. */
  private void awaitSlot() throws SQLException {
    Instant giveUp = Instant.now().plus(SLOT_WAIT);
    while (!run("SELECT FROM pg_replication_slots WHERE slot_name = ? AND active", slot)
        .isEmpty()) {
      refuse(
          Instant.now().isAfter(giveUp)
              ? List.of(
                  "another job is using the slot "
                      + slot
                      + ". Stop it, or set another '"
                      + Database.SLOT
                      + "'.")
              : List.of());
      Retry.pause(Duration.ofMillis(200));
    }
  }

  @Override
  void resume(LogPosition position) throws SQLException {
    refuse(problemsOfServer());
    awaitSlot();
    List<List<String>> found =
        run(
            "SELECT confirmed_flush_lsn - '0/0' > ?, wal_status FROM pg_replication_slots WHERE"
                + " slot_name = ? AND database = current_database()",
            lsnOf(position.offset()),
            slot);
    String loss =
        found.isEmpty()
            ? "the slot " + slot + " is gone"
            : is(found.get(0).get(0))
                ? "the slot " + slot + " is past the restored state"
                : found.get(0).get(1).equals("lost")
                    ? "the server has removed log that the slot "
                        + slot
                        + " needs, as max_slot_wal_keep_size allows"
                    : listed().stream()
                        .filter(table -> !table.published && isKnown(table, position.tables()))
                        .map(
                            table ->
                                "the table "
                                    + table.name
                                    + " is no longer in the publication "
                                    + publication)
                        .findFirst()
                        .orElse(null);
    refuse(
        loss == null
            ? List.of()
            : List.of(
                loss
                    + ", so changes are missing. Start with --fresh, which takes a new snapshot."));
  }

  private static boolean isKnown(Listed table, Map<String, LogPosition.Table> known) {
    return known.getOrDefault(table.name.toString(), LogPosition.Table.NEW).id() == table.id;
  }

  /**
   * A transaction of its own lets the slot pass the log of other tables and databases. Older
   * servers send one without a message too.
   */
  @Override
  Map<TableName, LogPosition.Table> tend(Map<String, LogPosition.Table> known) throws SQLException {
    run(
        version < FIRST_WITH_MESSAGES
            ? "SELECT txid_current()"
            : "SELECT pg_logical_emit_message(true, 'lance_tier', '')");
    List<Listed> ready = new ArrayList<>();
    for (Listed table : listed()) {
      if (!isKnown(table, known)) {
        Optional<String> problem = problemOf(table);
        problem = problem.isPresent() ? problem : publish(List.of(table));
        problem.ifPresentOrElse(
            why -> Notices.warn(table.name + " is new, and not mirrored yet: " + why),
            () -> ready.add(table));
      }
    }
    return described(ready);
  }

  /**
   * A key makes a change harmless that is both in the snapshot and in the log. Without one, writers
   * wait until the snapshot has begun.
   */
  @Override
  LogPosition.Table hold(TableName name, LogPosition.Table table) throws SQLException {
    if (!table.key().isEmpty()) {
      return table;
    }
    String quoted =
        run("SELECT format('%I.%I', ?::text, ?::text)", name.database(), name.table())
            .get(0)
            .get(0);
    run("BEGIN");
    locks = true;
    run("LOCK TABLE " + quoted + " IN SHARE MODE");
    return new LogPosition.Table(
        table.id(),
        table.columns(),
        table.key(),
        table.renames(),
        Long.parseLong(run("SELECT pg_current_wal_insert_lsn() - '0/0'").get(0).get(0)));
  }

  @Override
  void release() throws SQLException {
    if (locks) {
      locks = false;
      run("COMMIT");
    }
  }

  private Map<TableName, LogPosition.Table> described(List<Listed> tables) throws SQLException {
    Map<TableName, LogPosition.Table> described = new LinkedHashMap<>();
    for (Listed table : tables) {
      List<Integer> key =
          run(
                  "SELECT unnest(conkey) FROM pg_constraint WHERE conrelid = ?::oid AND contype ="
                      + " 'p'",
                  table.id)
              .stream()
              .map(row -> Integer.valueOf(row.get(0)))
              .toList();
      described.put(
          table.name, new LogPosition.Table(table.id, columnsOf(table.id), key, List.of(), 0));
    }
    return described;
  }

  private Map<Integer, String> columnsOf(long table) throws SQLException {
    return run(
            "SELECT attnum, attname FROM pg_attribute WHERE attrelid = ?::oid AND attnum > 0 AND"
                + " NOT attisdropped AND attgenerated = ''",
            table)
        .stream()
        .collect(Collectors.toMap(row -> Integer.valueOf(row.get(0)), row -> row.get(1)));
  }

  @Override
  LogPosition.Table follow(LogPosition.Table table, List<String> columns) throws SQLException {
    return List.copyOf(new TreeMap<>(table.columns()).values()).equals(columns)
        ? table
        : PostgresRenames.follow(table, new TreeMap<>(columnsOf(table.id())), columns);
  }

  @Override
  SourceTask newTask() {
    return new PostgresConnectorTask();
  }

  @Override
  Map<String, String> settings(Collection<String> tables) throws SQLException {
    List<String> generated =
        run(GENERATED).stream()
            .filter(row -> tables.contains(row.get(0)))
            .map(row -> row.get(0) + "." + row.get(1))
            .toList();
    generated.forEach(
        column ->
            Notices.warn(
                column + " is generated, so the log lacks its values. It is not mirrored."));
    Map<String, String> settings =
        new HashMap<>(
            Map.of(
                "connector.class",
                PostgresConnector.class.getName(),
                "database.dbname",
                database.name(),
                "database.sslmode",
                database.driver().getOrDefault("sslmode", "prefer"),
                "plugin.name",
                "pgoutput",
                "slot.name",
                slot,
                "publication.name",
                publication,
                "publication.autocreate.mode",
                "disabled",
                "table.include.list",
                patternsOf(tables.stream()),
                "status.update.interval.ms",
                "2000"));
    if (!generated.isEmpty()) {
      settings.put("column.exclude.list", patternsOf(generated.stream()));
    }
    return settings;
  }

  private static long lsnOf(Map<String, Object> offset) {
    return ((Number) requireNonNull(offset.get("lsn"))).longValue();
  }

  /**
   * With nothing but the end of a transaction, Debezium passes on all that the server sends after
   * it, and searches for nothing.
   */
  @Override
  Map<String, Object> resumable(Map<String, Object> offset) {
    return Map.of("lsn", lsnOf(offset));
  }

  @Override
  Map<String, Object> confirming(Map<String, Object> stored) {
    return Map.of("lsn", lsnOf(stored), "lsn_commit", lsnOf(stored));
  }
}
