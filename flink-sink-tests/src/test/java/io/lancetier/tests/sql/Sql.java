package io.lancetier.tests.sql;

import static org.assertj.core.api.Assertions.catchThrowable;

import io.lancetier.lake.testing.Tables;
import io.lancetier.tests.support.SharedExecutor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.flink.FlinkVersion;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.util.CollectionUtil;
import org.apache.flink.util.ExceptionUtils;

/** Sessions and tables for the SQL tests. */
public final class Sql {
  static final boolean HAS_ON_CONFLICT = FlinkVersion.byCode("2.3").isPresent();

  /** What Flink 2.3 wants after a query whose key is not the table's, and 2.2 cannot parse. */
  static final String ON_CONFLICT = HAS_ON_CONFLICT ? " ON CONFLICT DO DEDUPLICATE" : "";

  static final boolean ON_1_20 = FlinkVersion.current() == FlinkVersion.v1_20;

  private Sql() {}

  public static TableEnvironment streaming() {
    return session(EnvironmentSettings.newInstance());
  }

  public static TableEnvironment batch() {
    return session(EnvironmentSettings.newInstance().inBatchMode());
  }

  private static TableEnvironment session(EnvironmentSettings.Builder settings) {
    return TableEnvironment.create(
        settings.withConfiguration(SharedExecutor.configuration()).build());
  }

  /** Declares the Lance table {@code t}. */
  public static void lance(TableEnvironment session, Path path, String columns, String options) {
    session.executeSql("CREATE TABLE t (" + columns + ")" + with(path, options));
  }

  static String with(Path path, String options) {
    return " WITH ('connector' = 'lance', 'path' = '" + path + "'" + options + ")";
  }

  /** Declares a table, named after {@code file}, that reads these lines. */
  static void file(
      TableEnvironment session, Path file, String columns, String format, List<String> lines)
      throws IOException {
    Files.createDirectories(file.getParent());
    session.executeSql(
        "CREATE TABLE %s (%s) WITH ('connector' = 'filesystem', 'format' = '%s', 'path' = '%s')"
            .formatted(file.getFileName(), columns, format, Files.write(file, lines)));
  }

  /** The table's rows as JSON, sorted. */
  public static List<String> rows(Path path) {
    return Tables.rows(Tables.options(path)).stream().map(Object::toString).sorted().toList();
  }

  /** Runs a statement to its end, and gives its rows as sorted text. */
  public static List<String> run(TableEnvironment session, String statement) {
    return CollectionUtil.iteratorToList(session.executeSql(statement).collect()).stream()
        .map(row -> row.toString().replaceFirst("^\\+I\\[(?s)(.*)]$", "$1"))
        .sorted()
        .toList();
  }

  /** The stack trace of a statement's failure. */
  public static String failure(TableEnvironment session, String statement) {
    return ExceptionUtils.stringifyException(catchThrowable(() -> run(session, statement)));
  }

  /** The columns of the tables of {@link Tables}. */
  static final String COLUMNS =
      "id BIGINT NOT NULL, revision INT, tag STRING, labels ARRAY<STRING>, text STRING, vector"
          + " ARRAY<FLOAT>";
}
