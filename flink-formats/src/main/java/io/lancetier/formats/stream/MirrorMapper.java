package io.lancetier.formats.stream;

import static java.util.Objects.requireNonNull;

import io.lancetier.flink.DynamicRow;
import io.lancetier.flink.DynamicRowMapper;
import io.lancetier.flink.TargetTable;
import io.lancetier.formats.value.BadRecords;
import java.util.HashMap;
import java.util.Map;

/** Hands the changes of a {@link MirrorReader} to the sink. */
public final class MirrorMapper implements DynamicRowMapper<ChangeEvent> {
  private static final long serialVersionUID = 1L;
  private static final int MOST_SCHEMAS = 10_000;

  private final Map<String, TargetTable> tables = new HashMap<>();

  @Override
  public DynamicRow map(ChangeEvent record) {
    if (record.table().isEmpty()) {
      throw BadRecords.unpack(requireNonNull(record.problem()));
    }
    if (tables.size() > MOST_SCHEMAS) {
      tables.clear();
    }
    TargetTable table =
        tables.computeIfAbsent(record.table(), json -> MirroredTable.JSON.read(json).target());
    return DynamicRow.of(table, record.toRow(table.rowType().getFieldCount()));
  }
}
