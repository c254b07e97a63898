package io.lancetier.cli.job;

import static java.util.Objects.requireNonNull;

import io.lancetier.engine.LakeException;
import io.lancetier.flink.RowMapper;
import io.lancetier.flink.SinkRows;
import io.lancetier.formats.value.BadRecords;
import io.lancetier.formats.value.RowTypes;
import io.lancetier.lake.write.BadRowException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.ProcessFunction;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.Table;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.VarCharType;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.Collector;
import org.apache.flink.util.OutputTag;

/**
 * Puts a job file's {@code query} between a source and its sink. Bad records go around it, straight
 * to the sink.
 */
final class QueryStep {
  private static final String VIEW = "source";
  private static final OutputTag<String> BAD = new OutputTag<>("bad-records", Types.STRING);

  private QueryStep() {}

  /** The columns of the result. Only those that the source declares NOT NULL stay so. */
  static RowType resultOf(SqlText query, List<SqlText> statements, Columns source) {
    StreamExecutionEnvironment env = new StreamExecutionEnvironment(new Configuration());
    StreamTableEnvironment tables = StreamTableEnvironment.create(env);
    statements.forEach(statement -> statement.prepare(tables));
    tables.createTemporaryView(
        VIEW,
        env.fromSequence(0, 0)
            .map(
                number -> new Row(0), InternalFields.streamOf(viewType(source.type(), List.of()))));
    RowType result =
        (RowType) query.query(tables).getResolvedSchema().toSourceRowDataType().getLogicalType();
    return new RowType(
        false,
        result.getFields().stream()
            .map(
                field -> {
                  int declared = source.type().getFieldIndex(field.getName());
                  boolean required =
                      declared >= 0
                          && !source.type().getTypeAt(declared).isNullable()
                          && !field.getType().isNullable();
                  return new RowType.RowField(
                      field.getName(), RowTypes.nullable(field.getType()).copy(!required));
                })
            .toList());
  }

  private static RowType viewType(RowType declared, List<String> key) {
    return new RowType(
        false,
        declared.getFields().stream()
            .map(
                field ->
                    new RowType.RowField(
                        field.getName(),
                        RowTypes.nullable(field.getType())
                            .copy(field.getType().isNullable() && !key.contains(field.getName()))))
            .toList());
  }

  /**
   * Returns rows for {@link InternalFields}.
   *
   * @param mode the changes that {@code records} can hold
   */
  static <T> DataStream<Row> apply(
      StreamTableEnvironment tables,
      JobFile.TableJob job,
      DataStream<T> records,
      RowMapper<T> mapper,
      ChangelogMode mode) {
    boolean upserts = mode.contains(RowKind.UPDATE_AFTER) && !mode.contains(RowKind.UPDATE_BEFORE);
    RowType type = viewType(job.columns().type(), upserts ? job.sourceKey() : List.of());
    SingleOutputStreamOperator<Row> good =
        beside(
            records,
            records
                .process(new GoodRows<>(mapper, type, upserts), InternalFields.streamOf(type))
                .name("Check records"));
    tables.dropTemporaryView(VIEW);
    tables.createTemporaryView(
        VIEW,
        tables.fromChangelogStream(
            good,
            (upserts ? Schema.newBuilder().primaryKey(job.sourceKey()) : Schema.newBuilder())
                .build(),
            mode));
    SqlText query = requireNonNull(job.query());
    DataStream<Row> result =
        Refusals.blame(query.options(), () -> changesOf(tables, query.query(tables), job));

    int width = job.sink().rowType().getFieldCount();
    List<RowType.RowField> fields =
        new ArrayList<>(((RowType) RowTypes.nullable(job.sink().rowType())).getFields());
    fields.add(new RowType.RowField(BadRecords.COLUMN, VarCharType.STRING_TYPE));
    TypeInformation<Row> carried = InternalFields.streamOf(new RowType(fields));
    DataStream<Row> rows =
        beside(result, result.map(row -> Row.join(row, new Row(1)), carried).name("Results"));
    DataStream<Row> bad =
        beside(
            good,
            good.getSideOutput(BAD)
                .map(
                    record -> Row.join(new Row(width), Row.of(StringData.fromString(record))),
                    carried)
                .name("Bad records"));
    return rows.union(bad);
  }

  /** A change of parallelism would deal a key's changes out in turn. */
  private static SingleOutputStreamOperator<Row> beside(
      DataStream<?> input, SingleOutputStreamOperator<Row> step) {
    step.getTransformation()
        .setParallelism(
            input.getParallelism(), input.getTransformation().isParallelismConfigured());
    return step;
  }

  private static DataStream<Row> changesOf(
      StreamTableEnvironment tables, Table result, JobFile.TableJob job) {
    return JobGraphs.insertsOf(tables, result)
        .orElseGet(
            () -> {
              List<String> key = job.sink().key();
              if (key.isEmpty()) {
                throw requireNonNull(job.query())
                    .options()
                    .errorAt(
                        "",
                        "this query updates or deletes rows, so its table needs a 'primary_key'.");
              }
              // With the key, the planner puts changes back in order where its own shuffles mix
              // them.
              RowType keyed = viewType(job.sink().rowType(), key);
              return tables.toChangelogStream(
                  result,
                  Schema.newBuilder()
                      .fromRowDataType(DataTypes.of(keyed).toInternal())
                      .primaryKey(key)
                      .build(),
                  ChangelogMode.upsert());
            });
  }

  private static final class GoodRows<T> extends ProcessFunction<T, Row> {
    private static final long serialVersionUID = 1L;

    private final RowMapper<T> mapper;
    private final RowType type;
    private final boolean upserts;
    private final RowData.FieldGetter[] getters;

    GoodRows(RowMapper<T> mapper, RowType type, boolean upserts) {
      this.mapper = mapper;
      this.type = type;
      this.upserts = upserts;
      getters =
          IntStream.range(0, type.getFieldCount())
              .mapToObj(i -> RowData.createFieldGetter(type.getTypeAt(i).copy(true), i))
              .toArray(RowData.FieldGetter[]::new);
    }

    @Override
    public void processElement(T record, Context context, Collector<Row> out) throws Exception {
      Row row;
      try {
        row = fields(requireNonNull(mapper.map(record)));
      } catch (BadRowException e) {
        context.output(BAD, BadRecords.pack(e, "", e.record().orElse("")));
        return;
      }
      out.collect(row);
    }

    private Row fields(RowData data) {
      if (SinkRows.isTruncate(data)) {
        throw new LakeException(
            "A table was truncated, and SQL has no change for that. Take the 'query' out, or set"
                + " the format's 'ignore-truncates' to keep the old rows.");
      }
      int leftOut = SinkRows.unchangedIn(data).nextSetBit(0);
      if (leftOut >= 0) {
        throw new BadRowException(
            type.getFieldNames().get(leftOut),
            "the change leaves this value out, and a 'query' needs whole rows",
            SinkRows.toJson(data, type));
      }
      boolean removes =
          data.getRowKind() == RowKind.DELETE || data.getRowKind() == RowKind.UPDATE_BEFORE;
      Row row =
          new Row(
              !upserts ? data.getRowKind() : removes ? RowKind.DELETE : RowKind.UPDATE_AFTER,
              getters.length);
      for (int i = 0; i < getters.length; i++) {
        if (data.isNullAt(i) && !type.getTypeAt(i).isNullable() && !removes) {
          throw new BadRowException(
              type.getFieldNames().get(i),
              "the value is null, and the column is NOT NULL",
              SinkRows.toJson(data, type));
        }
        row.setField(i, getters[i].getFieldOrNull(data));
      }
      return row;
    }
  }
}
