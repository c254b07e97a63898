package io.lancetier.fluss.tiering;

import io.lancetier.lake.ingest.RowFormat;
import io.lancetier.lake.write.ColumnBuilder;
import java.util.List;
import java.util.function.Consumer;
import org.apache.fluss.metadata.TableInfo;
import org.apache.fluss.record.LogRecord;

/** The records of one Fluss table. Their updates come without a first half. */
record RecordFormat(TableInfo table) implements RowFormat<LogRecord> {
  @Override
  public List<String> columns() {
    return table.getRowType().getFieldNames();
  }

  @Override
  public List<String> key() {
    return table.getPrimaryKeys();
  }

  @Override
  public Kind kind(LogRecord record) {
    return switch (record.getChangeType()) {
      case APPEND_ONLY, INSERT -> Kind.INSERT;
      case UPDATE_BEFORE -> Kind.UPDATE_BEFORE;
      case UPDATE_AFTER -> Kind.UPDATE_AFTER;
      case DELETE -> Kind.DELETE;
    };
  }

  @Override
  public Consumer<LogRecord> copier(List<ColumnBuilder> targets) {
    FieldCopier fields = new FieldCopier(table.getRowType(), targets);
    return record -> fields.accept(record.getRow());
  }

  @Override
  public String json(LogRecord record) {
    return RowText.of(record.getRow(), table.getRowType());
  }
}
