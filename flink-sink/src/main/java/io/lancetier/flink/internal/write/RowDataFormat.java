package io.lancetier.flink.internal.write;

import io.lancetier.flink.internal.convert.RowCopier;
import io.lancetier.flink.internal.convert.RowJson;
import io.lancetier.lake.ingest.RowFormat;
import io.lancetier.lake.write.ColumnBuilder;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.binary.BinaryRowData;
import org.apache.flink.table.data.utils.ProjectedRowData;
import org.apache.flink.table.runtime.typeutils.RowDataSerializer;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;

/** Flink's rows of one type. */
public record RowDataFormat(RowType type, List<String> key, boolean hasPartialRows)
    implements RowFormat<RowData> {
  @Override
  public List<String> columns() {
    return type.getFieldNames();
  }

  @Override
  public Kind kind(RowData row) {
    return switch (row.getRowKind()) {
      case INSERT -> Kind.INSERT;
      case UPDATE_BEFORE -> Kind.UPDATE_BEFORE;
      case UPDATE_AFTER -> Kind.UPDATE_AFTER;
      case DELETE -> Kind.DELETE;
    };
  }

  @Override
  public Consumer<RowData> copier(List<ColumnBuilder> targets) {
    return new RowCopier(type, targets);
  }

  @Override
  public String json(RowData row) {
    return RowJson.of(row, type);
  }

  @Override
  public Optional<Function<RowData, Object>> keyValues() {
    ProjectedRowData projection =
        ProjectedRowData.from(key.stream().mapToInt(type::getFieldIndex).toArray());
    RowDataSerializer keys =
        new RowDataSerializer(
            key.stream()
                .map(name -> type.getTypeAt(type.getFieldIndex(name)).copy(true))
                .toArray(LogicalType[]::new));
    return Optional.of(
        row -> {
          BinaryRowData value = keys.toBinaryRow(projection.replaceRow(row)).copy();
          // The kind is part of a binary row's bytes.
          value.setRowKind(RowKind.INSERT);
          return value;
        });
  }
}
