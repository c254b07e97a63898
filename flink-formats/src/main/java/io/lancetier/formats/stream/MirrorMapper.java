package io.lancetier.formats.stream;

import io.lancetier.flink.DynamicRow;
import io.lancetier.flink.DynamicRowMapper;
import io.lancetier.flink.TargetTable;
import io.lancetier.formats.value.BadRecords;
import java.util.HashMap;
import java.util.Map;
import org.apache.flink.api.java.tuple.Tuple5;

/** Hands the changes of a {@link MirrorReader} to the sink. */
public final class MirrorMapper
    implements DynamicRowMapper<Tuple5<String, byte[], byte[], String, String>> {
  private static final long serialVersionUID = 1L;
  private static final int MOST_SCHEMAS = 10_000;

  private final Map<String, TargetTable> tables = new HashMap<>();

  @Override
  public DynamicRow map(Tuple5<String, byte[], byte[], String, String> record) {
    if (record.f0.isEmpty()) {
      throw BadRecords.unpack(record.f4);
    }
    if (tables.size() > MOST_SCHEMAS) {
      tables.clear();
    }
    TargetTable table =
        tables.computeIfAbsent(record.f0, json -> MirroredTable.JSON.read(json).target());
    return DynamicRow.of(table, ChangeRecords.unpack(record, table.rowType().getFieldCount()));
  }
}
