package io.lancetier.formats.json;

import io.lancetier.formats.input.FileFormatAdapter;
import io.lancetier.formats.input.NamedFormat;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.connector.file.table.factories.BulkReaderFormatFactory;
import org.apache.flink.connector.file.table.format.BulkDecodingFormat;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.factories.DynamicTableFactory;

/** JSON files: a record on each line, or an array of records. */
public final class JsonLinesFactory extends NamedFormat implements BulkReaderFormatFactory {
  public static final String ID = PREFIX + "json";

  public JsonLinesFactory() {
    super(ID, JsonRecords.OPTIONS);
  }

  @Override
  public BulkDecodingFormat<RowData> createDecodingFormat(
      DynamicTableFactory.Context context, ReadableConfig options) {
    JsonRecords records = new JsonRecords(options);
    return FileFormatAdapter.of(records::open);
  }
}
