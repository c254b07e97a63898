package io.lancetier.cli.job;

import static java.util.Objects.requireNonNull;

import io.lancetier.flink.LanceJobs;
import io.lancetier.flink.SinkRows;
import io.lancetier.formats.change.RawJson;
import io.lancetier.formats.value.RowTypes;
import io.lancetier.lake.admin.replay.Reading;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.CloseableIterator;
import org.apache.flink.util.CollectionUtil;

/**
 * Puts the rows of dead letters through a table's {@code query}, in a small job of its own.
 *
 * @param environment makes one that runs in this JVM
 */
record LetterQuery(JobFile job, Supplier<StreamExecutionEnvironment> environment) {
  /**
   * The planner's names for the steps whose result for a row depends on the other rows of its
   * source.
   */
  private static final Pattern ACROSS_ROWS =
      Pattern.compile(
          "\\w*(Aggregate|Rank|Deduplicate|Limit|Sort|Match|Window)\\w*\\b.*", Pattern.DOTALL);

  /**
   * Each letter that has gone in without its rows, and then the results. A result has the time of
   * the last letter with its key.
   */
  List<Reading<RowData>> apply(
      JobFile.TableJob table, LetterRows rows, List<Reading<RowData>> letters) {
    RowType source = table.columns().type();
    List<Reading<RowData>> readings = new ArrayList<>();
    List<Reading<RowData>> taken = new ArrayList<>();
    letters.forEach(
        letter ->
            objection(letter, source)
                .ifPresentOrElse(
                    why -> readings.add(Reading.failed(requireNonNull(letter.letter()), why)),
                    () -> taken.add(letter)));
    if (taken.isEmpty()) {
      return readings;
    }
    StreamExecutionEnvironment env = environment.get();
    StreamTableEnvironment tables = StreamTableEnvironment.create(env);
    job.sql().forEach(statement -> statement.prepare(tables));
    List<Row> input =
        taken.stream()
            .flatMap(letter -> letter.rows().stream())
            .map(row -> fieldsOf(row.value(), source))
            .toList();
    DataStream<Row> results =
        QueryStep.apply(
            tables,
            table,
            env.fromData(input, InternalFields.streamOf((RowType) RowTypes.nullable(source))),
            new InternalFields(source.getFieldCount(), List.of()),
            ChangelogMode.insertOnly());
    if (!LanceJobs.isBounded(results)
        || results.getTransformation().getTransitivePredecessors().stream()
            .anyMatch(step -> ACROSS_ROWS.matcher(step.getName()).matches())) {
      taken.forEach(
          letter ->
              readings.add(
                  Reading.failed(
                      requireNonNull(letter.letter()),
                      "the 'query' combines rows or reads a stream, so a letter alone would give a"
                          + " wrong result")));
      return readings;
    }
    Map<List<String>, Instant> times = new HashMap<>();
    for (Reading<RowData> letter : taken) {
      readings.add(Reading.of(requireNonNull(letter.letter()), List.of()));
      letter
          .rows()
          .forEach(
              row ->
                  Optional.ofNullable(letter.time())
                      .ifPresent(
                          time -> times.put(keyOf(row.value(), source, table.sourceKey()), time)));
    }
    RowType type = table.sink().rowType();
    for (Row result : collect(results)) {
      RowData row = new InternalFields(type.getFieldCount(), List.of()).map(result);
      readings.add(
          new Reading<>(
              null,
              times.get(keyOf(row, type, table.sink().key())),
              List.of(rows.row(type, row)),
              null));
    }
    return readings;
  }

  private static Optional<String> objection(Reading<RowData> letter, RowType source) {
    for (Reading.Row<RowData> row : letter.rows()) {
      if (row.value().getRowKind() == RowKind.DELETE
          || row.value().getRowKind() == RowKind.UPDATE_BEFORE
          || !SinkRows.unchangedIn(row.value()).isEmpty()) {
        return Optional.of(
            "it deletes a row or leaves values out, and a 'query' is replayed on whole rows alone");
      }
      for (int i = 0; i < source.getFieldCount(); i++) {
        if (row.value().isNullAt(i) && !source.getTypeAt(i).isNullable()) {
          return Optional.of(
              "column '"
                  + source.getFieldNames().get(i)
                  + "': the value is null, and the column is NOT NULL");
        }
      }
    }
    return Optional.empty();
  }

  private static Row fieldsOf(RowData row, RowType type) {
    return Row.of(
        IntStream.range(0, type.getFieldCount())
            .mapToObj(
                i -> RowData.createFieldGetter(type.getTypeAt(i).copy(true), i).getFieldOrNull(row))
            .toArray());
  }

  private static List<String> keyOf(RowData row, RowType type, List<String> key) {
    Map<String, String> values = RawJson.members(SinkRows.toJson(row, type));
    return key.stream().map(name -> String.valueOf(values.get(name))).toList();
  }

  private static List<Row> collect(DataStream<Row> results) {
    try (CloseableIterator<Row> rows = results.executeAndCollect("replay")) {
      return CollectionUtil.iteratorToList(rows);
    } catch (Exception e) {
      throw new IllegalStateException("The 'query' failed on the dead letters.", e);
    }
  }
}
