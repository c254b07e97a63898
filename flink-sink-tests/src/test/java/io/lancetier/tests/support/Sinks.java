package io.lancetier.tests.support;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.lancetier.engine.StoredJson;
import io.lancetier.flink.LanceSink;
import io.lancetier.flink.LanceSinkBuilder;
import io.lancetier.flink.RowMapper;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.testing.Tables;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.types.DataType;

/** Sinks of rows that follow from a number. */
public final class Sinks {
  public static final DataType TYPE =
      DataTypes.ROW(
          DataTypes.FIELD("id", DataTypes.BIGINT().notNull()),
          DataTypes.FIELD("tag", DataTypes.STRING()),
          DataTypes.FIELD("vector", DataTypes.ARRAY(DataTypes.FLOAT())));

  private Sinks() {}

  public static RowData row(long id) {
    return GenericRowData.of(
        id, StringData.fromString("t" + id % 5), new GenericArrayData(Tables.vector(id)));
  }

  public static LanceSink<Long> of(TableOptions table, String... keysAndValues) {
    return of(table, Sinks::row, keysAndValues);
  }

  public static LanceSink<Long> of(
      TableOptions table, RowMapper<Long> mapper, String... keysAndValues) {
    LanceSinkBuilder<Long> builder =
        LanceSink.forType(TYPE, mapper)
            .path(table.location().uri())
            .vectorColumn("vector", Tables.DIMENSIONS);
    for (int i = 0; i < keysAndValues.length; i += 2) {
      builder.option(keysAndValues[i], keysAndValues[i + 1]);
    }
    return builder.build();
  }

  /** Compares the table with the model, value by value. */
  public static void assertRows(TableOptions table, long count) {
    assertThat(Tables.ids(table)).isEqualTo(Tables.range(0, count));
    for (JsonNode row : Tables.rows(table)) {
      long id = row.get("id").asLong();
      assertThat(row.get("tag").asText()).isEqualTo("t" + id % 5);
      assertThat(StoredJson.MAPPER.convertValue(row.get("vector"), float[].class))
          .isEqualTo(Tables.vector(id));
    }
  }

  public static void failTask() {
    throw new IllegalStateException("injected failure");
  }
}
