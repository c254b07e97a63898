package io.lancetier.flink.internal.convert;

import io.lancetier.engine.table.Snapshot;
import io.lancetier.flink.internal.SinkSpec;
import io.lancetier.flink.internal.read.FlinkTypes;
import io.lancetier.flink.internal.read.SourceSpec;
import io.lancetier.flink.internal.read.StoredTable;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.read.RowStream;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.write.BadRowException;
import io.lancetier.lake.write.RowWriter;
import io.lancetier.lake.write.TableTarget;
import io.lancetier.lake.write.WriteListener;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeParser;

/** Writes rows as the sink does, without a cluster. */
public final class Direct {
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

  public static RowType type(String fields) {
    return (RowType) LogicalTypeParser.parse("ROW<" + fields + ">", Direct.class.getClassLoader());
  }

  public static List<String> column(TableOptions options, String name) {
    return Tables.rows(options).stream()
        .map(row -> row.get(name).toString().replace("\"", ""))
        .toList();
  }

  /** Reads all rows as the source does. */
  static List<RowData> read(TableOptions options, RowType type) {
    SourceSpec spec = SourceSpec.of(options, type, List.of(), List.of());
    FlinkTypes.check(type, StoredTable.of(options).columns(), options.location());
    try (Snapshot version = spec.open();
        RowStream<RowData> rows = spec.rows(version, List.copyOf(version.fragmentIds()), 0)) {
      return Stream.generate(rows::next).takeWhile(Objects::nonNull).flatMap(List::stream).toList();
    }
  }
}
