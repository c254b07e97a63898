package io.lancetier.cli.job;

import io.lancetier.flink.RowMapper;
import io.lancetier.formats.value.BadRecords;
import io.lancetier.lake.write.BadRowException;
import java.util.List;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.Table;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.Row;
import org.jspecify.annotations.Nullable;

/**
 * Reads a row whose fields are Flink's internal values already. One more, if set, holds a record
 * that could not be read.
 *
 * @param origin the positions of a message's topic, partition and offset, or none
 */
record InternalFields(int count, List<Integer> origin) implements RowMapper<Row> {
  @Override
  public RowData map(Row row) {
    BadRowException bad = problem(row);
    if (bad != null) {
      throw bad;
    }
    GenericRowData data = new GenericRowData(row.getKind(), count);
    for (int i = 0; i < count; i++) {
      data.setField(i, row.getField(i));
    }
    return data;
  }

  @Nullable BadRowException problem(Row row) {
    Object carried = row.getArity() > count ? row.getField(count) : null;
    if (carried == null) {
      return null;
    }
    BadRowException bad = BadRecords.unpack(carried);
    return origin.isEmpty()
        ? bad
        : new BadRowException(bad.column(), bad.reason() + originOf(row), bad.record().orElse(""));
  }

  /** Where a message is, to follow an error's reason. */
  String originOf(Row row) {
    return origin.isEmpty()
        ? ""
        : " (topic %s, partition %s, offset %s)"
            .formatted(origin.stream().map(row::getField).toArray());
  }

  /** The type of a stream of such rows, without the further field. */
  static TypeInformation<Row> streamOf(RowType type) {
    return org.apache.flink.table.runtime.typeutils.ExternalTypeInfo.of(
        DataTypes.of(type.copy(false)).toInternal().bridgedTo(Row.class));
  }

  static Schema schemaOf(Table table) {
    return Schema.newBuilder()
        .fromRowDataType(table.getResolvedSchema().toSourceRowDataType().toInternal())
        .build();
  }
}
