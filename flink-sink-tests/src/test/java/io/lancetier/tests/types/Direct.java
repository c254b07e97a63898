package io.lancetier.tests.types;

import io.lancetier.flink.internal.SinkSpec;
import io.lancetier.flink.internal.convert.RowCopier;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.write.BadRowException;
import io.lancetier.lake.write.RowWriter;
import io.lancetier.lake.write.TableTarget;
import io.lancetier.lake.write.WriteListener;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeParser;

/** Writes rows as the sink does, without a cluster. */
final class Direct {
  private Direct() {}

  /** Commits the good rows, and returns what was wrong with the others. */
  static List<String> write(TableOptions options, RowType type, List<? extends RowData> rows) {
    List<String> bad = new ArrayList<>();
    try (RowWriter writer =
        TableTarget.open(options, SinkSpec.of(type, List.of(), options).schema(), true)
            .newWriter(WriteListener.NONE)) {
      RowCopier copier = new RowCopier(type, writer.columns());
      for (RowData row : rows) {
        try {
          writer.write(row, copier);
        } catch (BadRowException e) {
          bad.add(e.getMessage());
        }
      }
      Tables.commit(options, writer.finish());
    }
    return bad;
  }

  static RowType type(String fields) {
    return (RowType) LogicalTypeParser.parse("ROW<" + fields + ">", Direct.class.getClassLoader());
  }

  static List<String> column(TableOptions options, String name) {
    return Tables.rows(options).stream()
        .map(row -> row.get(name).toString().replace("\"", ""))
        .toList();
  }
}
