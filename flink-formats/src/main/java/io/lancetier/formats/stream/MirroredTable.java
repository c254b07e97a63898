package io.lancetier.formats.stream;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.schema.SchemaRules;
import io.lancetier.flink.LanceTypes;
import io.lancetier.flink.TargetTable;
import io.lancetier.formats.debezium.ConnectField;
import io.lancetier.formats.debezium.ConnectValues;
import io.lancetier.formats.value.ColumnNames;
import io.lancetier.lake.schema.SourceNotes;
import io.lancetier.lake.write.BadRowException;
import java.util.Base64;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.flink.table.types.logical.BooleanType;
import org.apache.flink.table.types.logical.DateType;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.DoubleType;
import org.apache.flink.table.types.logical.FloatType;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.table.types.logical.LocalZonedTimestampType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.SmallIntType;
import org.apache.flink.table.types.logical.TimestampType;
import org.apache.flink.table.types.logical.TinyIntType;
import org.apache.flink.table.types.logical.VarBinaryType;
import org.apache.flink.table.types.logical.VarCharType;
import org.jspecify.annotations.Nullable;

/**
 * A table of a mirror in one of its schemas. As JSON it travels with each change, so that no
 * operator needs state.
 *
 * @param source the server and the database that the rows come from
 * @param connector Debezium's name for the kind of database
 * @param defaults a binary row in Base64, with the constant default of each column that has one
 */
record MirroredTable(
    @JsonProperty("database") String database,
    @JsonProperty("table") String table,
    @JsonProperty("source") String source,
    @JsonProperty("connector") String connector,
    @JsonProperty("key") List<String> key,
    @JsonProperty("columns") List<ConnectField> columns,
    @JsonProperty("defaults") @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable String defaults,
    @JsonProperty("logged") @JsonInclude(JsonInclude.Include.NON_NULL)
        @Nullable LoggedRenames logged) {
  static final StoredJson<MirroredTable> JSON =
      new StoredJson<>("description of a mirrored table", MirroredTable.class, 1);

  private static final int MOST_DIGITS = DecimalType.MAX_PRECISION;
  private static final int MICROS = 6;
  private static final int NANOS = 9;
  private static final LogicalType TEXT = VarCharType.STRING_TYPE;

  /** The columns under the names that the events use. */
  RowType rowType() {
    return rowType(UnaryOperator.identity());
  }

  private RowType rowType(UnaryOperator<String> names) {
    return new RowType(
        false,
        columns.stream()
            .map(
                column ->
                    new RowType.RowField(
                        names.apply(column.column()),
                        typeOf(column, 1).copy(!Boolean.FALSE.equals(column.optional()))))
            .toList());
  }

  /**
   * This table with the defaults in {@code sent}, the schemas of its columns as an event has them.
   */
  MirroredTable withDefaults(List<ConnectField> sent, ConnectValues values) {
    RowType type = rowType();
    GenericRowData row = new GenericRowData(sent.size());
    boolean any = false;
    for (int i = 0; i < sent.size(); i++) {
      ConnectField column = sent.get(i);
      if (column.defaultJson().isPresent()
          && !column.hasComputedDefault()
          && !key.contains(column.column())) {
        try {
          row.setField(
              i,
              values.read(column.defaultJson().get(), column, type.getTypeAt(i), column.column()));
          any = true;
        } catch (BadRowException e) {
          // Such as infinity, which no row can hold either.
          row.setField(i, null);
        }
      }
    }
    return !any
        ? this
        : new MirroredTable(
            database,
            table,
            source,
            connector,
            key,
            columns,
            Base64.getEncoder().encodeToString(new ChangeEncoder("", type).bytesOf(row)),
            logged);
  }

  /** The table, with names that Lance can store. */
  TargetTable target() {
    UnaryOperator<String> stored = name -> ColumnNames.storable(name, false);
    TargetTable target =
        TargetTable.of(database, table, rowType(stored))
            .withPrimaryKey(key.stream().map(stored).toArray(String[]::new))
            .withSource(source)
            .withNotes(notes(stored));
    for (ConnectField column : columns) {
      target = column.isVector() ? target.withVector(stored.apply(column.column())) : target;
    }
    return defaults == null ? target : target.withDefaults(Base64.getDecoder().decode(defaults));
  }

  private SourceNotes notes(UnaryOperator<String> stored) {
    Set<String> json = new HashSet<>();
    Map<String, String> sentAs = new HashMap<>();
    for (ConnectField column : columns) {
      if (column.logical().equals("Json")) {
        json.add(stored.apply(column.column()));
      } else if (!column.logical().isEmpty() || column.items() != null) {
        sentAs.put(
            stored.apply(column.column()), StoredJson.MAPPER.valueToTree(column.as("")).toString());
      }
    }
    return new SourceNotes(
        json,
        sentAs,
        logged == null ? "" : logged.epoch(),
        logged == null
            ? List.of()
            : logged.renames().stream()
                .map(
                    rename ->
                        new SourceNotes.Rename(
                            stored.apply(rename.from()), stored.apply(rename.to())))
                .toList(),
        true);
  }

  /**
   * Times get microseconds whatever the mode, so that a change of it or of a column's precision
   * changes no table.
   */
  private LogicalType typeOf(ConnectField schema, int depth) {
    if (depth > SchemaRules.MAX_DEPTH) {
      throw new BadRowException(
          "", "a column is nested deeper than " + SchemaRules.MAX_DEPTH + " levels");
    }
    boolean mysql = connector.equals("mysql") || connector.equals("mariadb");
    return switch (schema.logical()) {
      case "Decimal" -> decimal(schema);
      case "VariableScaleDecimal", "StructuredZonedTime", "StructuredDuration" -> TEXT;
      case "Date", "IsoDate", "StructuredDate" -> new DateType();
      case "Time", "MicroTime", "NanoTime" ->
          mysql ? LanceTypes.exactDuration() : LanceTypes.exactTime(MICROS);
      case "IsoTime", "StructuredTime" -> LanceTypes.exactTime(MICROS);
      case "Timestamp", "MicroTimestamp", "IsoTimestamp", "StructuredTimestamp" ->
          new TimestampType(MICROS);
      // Only other databases have finer times than microseconds.
      case "NanoTimestamp" ->
          new TimestampType(mysql || connector.equals("postgresql") ? MICROS : NANOS);
      case "ZonedTimestamp", "StructuredZonedTimestamp" -> new LocalZonedTimestampType(MICROS);
      case "MicroDuration", "NanoDuration" -> LanceTypes.exactDuration();
      // Both databases keep a vector's elements as 32-bit floats.
      case "DoubleVector", "FloatVector", "SparseDoubleVector" -> new ArrayType(new FloatType());
      default -> schema.declaredType().orElseGet(() -> asSent(schema, depth));
    };
  }

  private LogicalType asSent(ConnectField schema, int depth) {
    return switch (String.valueOf(schema.type())) {
      case "boolean" -> new BooleanType();
      case "int8" -> new TinyIntType();
      case "int16" -> new SmallIntType();
      case "int32" -> new IntType();
      case "int64" -> new BigIntType();
      case "float", "float32" -> new FloatType();
      case "double", "float64" -> new DoubleType();
      case "bytes" -> new VarBinaryType(VarBinaryType.MAX_LENGTH);
      case "array" ->
          schema.items() == null ? TEXT : new ArrayType(typeOf(schema.items(), depth + 1));
      case "struct" ->
          schema.children().isEmpty()
              ? TEXT
              : new RowType(
                  schema.children().stream()
                      .map(child -> new RowType.RowField(child.column(), typeOf(child, depth + 1)))
                      .toList());
      // A map becomes JSON text, since not every file format holds one.
      default -> TEXT;
    };
  }

  /** One with too many digits becomes exact text. */
  private static LogicalType decimal(ConnectField schema) {
    int scale = schema.parameter("scale").orElse(0);
    int digits =
        Math.max(
            scale,
            schema.parameter("connect.decimal.precision").orElse(MOST_DIGITS) - Math.min(scale, 0));
    return digits < 1 || digits > MOST_DIGITS ? TEXT : new DecimalType(digits, Math.max(scale, 0));
  }
}
