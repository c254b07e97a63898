package io.lancetier.tests.sql;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.lancetier.engine.filter.Condition;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.apache.flink.table.api.TableEnvironment;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * A pushed filter against Flink's own evaluation of it, which a limit that filters cannot pass
 * brings about.
 */
class FilterPropertyTest {
  private record Values(String column, String type, List<String> stored, List<String> others) {}

  private static final List<Values> COLUMNS =
      List.of(
          new Values(
              "`select`", "TINYINT", List.of("-128", "0", "127"), List.of("1000", "-1000", "0.5")),
          new Values(
              "`A b`",
              "BIGINT",
              List.of("-9223372036854775808", "7", "9223372036854775807"),
              List.of("6", "7.5")),
          new Values(
              "`n'😀`",
              "DECIMAL(10, 2)",
              List.of("-0.01", "0", "12345678.91"),
              List.of("0.005", "3", "123456789012")),
          new Values(
              "`a\"b`",
              "STRING",
              List.of(
                  "''",
                  "'o''x'",
                  "'a\\b'",
                  "'\\'",
                  "'é😀'",
                  "'ｚ'",
                  "'%'",
                  "'x'' OR `'",
                  "'a '",
                  "' '",
                  "'a_'"),
              List.of("'a'", "'--'")),
          new Values(
              "d",
              "DATE",
              List.of("DATE '1969-12-31'", "DATE '9999-12-31'"),
              List.of("DATE '1970-01-01'")),
          new Values(
              "ts",
              "TIMESTAMP(3)",
              List.of("TIMESTAMP '1969-12-31 23:59:59.999'", "TIMESTAMP '2026-01-01 00:00:00'"),
              List.of("TIMESTAMP '2026-01-01 00:00:00.0005'", "TIMESTAMP '9999-01-01 00:00:00'")),
          new Values(
              "ns",
              "TIMESTAMP(9)",
              List.of("TIMESTAMP '2026-01-01 00:00:00.000000001'"),
              List.of("TIMESTAMP '2026-01-01 00:00:00'", "TIMESTAMP '9999-01-01 00:00:00'")),
          new Values(
              "f",
              "DOUBLE",
              List.of("CAST('NaN' AS DOUBLE)", "CAST('-0.0' AS DOUBLE)", "0E0", "1.5E0"),
              List.of("1")),
          new Values(
              "i", "INT", List.of("1", "5", "10"), List.of("CAST(5 AS BIGINT)", "15", "1.0")),
          new Values("sm", "SMALLINT", List.of("-32768", "3"), List.of("40000")),
          new Values("r", "FLOAT", List.of("0.1", "-2"), List.of("0.1E0")),
          new Values("c", "CHAR(2)", List.of("'a'", "'ab'"), List.of("'b'")),
          new Values("y", "BYTES", List.of("X'00'", "X'FF'"), List.of("X'7F'")),
          new Values(
              "tm",
              "TIME(0)",
              List.of("TIME '00:00:00'", "TIME '23:59:59'"),
              List.of("TIME '12:00:00'")),
          new Values(
              "z",
              "TIMESTAMP_LTZ(3)",
              List.of("TO_TIMESTAMP_LTZ(-1, 3)", "TO_TIMESTAMP_LTZ(5, 3)"),
              List.of("TO_TIMESTAMP_LTZ(0, 3)")),
          new Values("b", "BOOLEAN", List.of("TRUE", "FALSE"), List.of("TRUE")));

  private final SplittableRandom random = new SplittableRandom(Long.getLong("seed", 11));

  private <T> T any(List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }

  private String literal(Values values) {
    return any(
        Stream.concat(values.stored.stream(), values.others.stream())
            .filter(text -> !text.startsWith("CAST('"))
            .toList());
  }

  /** Its parts are mostly about one column, since simplifiers merge those. */
  private String filter(Values usual, int depth) {
    Values values = random.nextInt(3) == 0 ? any(COLUMNS) : usual;
    String column = values.column;
    return switch (random.nextInt(depth > 2 ? 5 : 9)) {
      case 0 -> column + any(List.of(" IS NULL", " IS NOT NULL"));
      case 1 ->
          column
              + any(List.of(" IN (", " NOT IN ("))
              + literal(values)
              + ", "
              + literal(values)
              + ")";
      case 2 -> literal(values) + any(List.of(" < ", " >= ", " = ")) + column;
      case 3, 4 ->
          column + any(List.of(" = ", " <> ", " < ", " <= ", " > ", " >= ")) + literal(values);
      case 5 -> "NOT (" + filter(usual, depth + 1) + ")";
      default ->
          "("
              + filter(usual, depth + 1)
              + any(List.of(" AND ", " OR "))
              + filter(usual, depth + 1)
              + ")";
    };
  }

  /** Only strings with a list or a range are at risk. */
  private static boolean isRefusedAsTrimmed(TableEnvironment sql, String filter) {
    Throwable failure =
        StringUtils.countMatches(filter, "`a\"b`") > 1 || filter.matches(".*`a\"b`( NOT)? IN.*")
            ? catchThrowable(() -> sql.explainSql("SELECT id FROM t WHERE " + filter))
            : null;
    if (failure != null) {
      assertThat(failure).hasStackTraceContaining("Flink drops trailing spaces");
    }
    return failure != null;
  }

  @Test
  void aPushedFilterGivesWhatFlinkGives(@TempDir Path dir) {
    TableEnvironment sql = Sql.batch();
    sql.getConfig()
        .set("parallelism.default", "1")
        .set("table.optimizer.reuse-source-enabled", "false");
    Sql.lance(
        sql,
        dir,
        COLUMNS.stream()
            .map(values -> values.column + " " + values.type)
            .collect(joining(", ", "id INT, ", "")),
        "");
    Sql.run(
        sql,
        IntStream.range(0, 24)
            .mapToObj(
                id ->
                    COLUMNS.stream()
                        .map(
                            values ->
                                "CAST("
                                    + (random.nextInt(5) == 0
                                        ? "NULL"
                                        : values.stored.get(
                                            (id + random.nextInt(2)) % values.stored.size()))
                                    + " AS "
                                    + values.type
                                    + ")")
                        .collect(joining(", ", "(" + id + ", ", ")")))
            .collect(joining(", ", "INSERT INTO t VALUES ", "")));
    List<String> filters =
        new ArrayList<>(
            Stream.generate(() -> filter(any(COLUMNS), 0))
                .limit(Integer.getInteger("filters", 60))
                .toList());
    filters.add(
        IntStream.range(0, 1000).mapToObj(i -> "" + i * 3).collect(joining(", ", "id IN (", ")")));
    filters.add(
        IntStream.range(0, 120)
            .mapToObj(i -> "(id <> " + i + " OR `A b` > " + i + ")")
            .collect(joining(" AND ")));
    filters.add("i <> 1 OR i <> CAST(5 AS BIGINT)");
    filters.add("NOT (i IN (1, 10) AND i IN (CAST(5 AS BIGINT), 15))");
    for (int depth : List.of(Condition.MOST_DEPTH / 2 - 1, Condition.MOST_DEPTH)) {
      filters.add(
          IntStream.range(0, depth)
                  .mapToObj(i -> "(id = " + i + " OR (id < " + (40 - i) + " AND ")
                  .collect(joining())
              + "`a\"b` <> 'é😀'"
              + "))".repeat(depth));
    }
    filters.removeIf(filter -> isRefusedAsTrimmed(sql, filter));
    int pushed = 0;
    for (int from = 0; from < filters.size(); from += 10) {
      List<String> some = filters.subList(from, Math.min(filters.size(), from + 10));
      Function<String, String> query =
          source ->
              IntStream.range(0, some.size())
                  .mapToObj(i -> "SELECT " + i + ", id FROM " + source + " WHERE " + some.get(i))
                  .collect(joining(" UNION ALL "));
      assertThat(Sql.run(sql, query.apply("t")))
          .as("%s", some)
          .isEqualTo(Sql.run(sql, query.apply("(SELECT * FROM t LIMIT 1000)")));
      pushed +=
          from > 0
              ? 0
              : StringUtils.countMatches(
                  sql.explainSql(query.apply("t"))
                      .split("Optimized Execution Plan")[1]
                      .replace("filter=[]", ""),
                  "filter=[");
    }
    assertThat(pushed).isGreaterThan(4);
  }
}
