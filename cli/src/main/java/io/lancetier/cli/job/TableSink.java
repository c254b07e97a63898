package io.lancetier.cli.job;

import io.lancetier.flink.LanceSink;
import io.lancetier.lake.config.TableOptions;
import java.util.List;
import java.util.Map;
import org.apache.flink.table.types.logical.RowType;

/** What a job writes to one table. */
public record TableSink(RowType rowType, List<String> key, TableOptions options) {
  /** Refuses whatever the sink would refuse without looking at the table. */
  static TableSink of(RowType rowType, List<String> key, Map<String, String> properties) {
    LanceSink.forRowData(rowType)
        .options(properties)
        .primaryKey(key.toArray(String[]::new))
        .build();
    return new TableSink(rowType, List.copyOf(key), TableOptions.parse(properties));
  }

  /** The table, and that of its dead letters. */
  public List<TableOptions> tables() {
    return options.withDeadLetterTable();
  }
}
