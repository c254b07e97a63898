package io.lancetier.flink.internal.route;

import io.lancetier.lake.config.TableName;
import io.lancetier.lake.metadata.Origin;
import io.lancetier.lake.schema.SourceNotes;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;

/** The table, columns and key of some rows, as the operators see the public {@code TargetTable}. */
public interface RowSchema {
  TableName name();

  RowType rowType();

  List<String> primaryKey();

  /** The vector columns, with 0 for a length that the first value decides. */
  Map<String, Integer> vectors();

  /** The values that the columns have in the rows of schemas from before them. */
  Optional<RowData> defaults();

  Origin origin();

  SourceNotes notes();
}
