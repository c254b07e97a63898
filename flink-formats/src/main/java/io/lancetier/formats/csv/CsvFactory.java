package io.lancetier.formats.csv;

import io.lancetier.formats.input.FileFormatAdapter;
import io.lancetier.formats.input.NamedFormat;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.connector.file.table.factories.BulkReaderFormatFactory;
import org.apache.flink.connector.file.table.format.BulkDecodingFormat;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.factories.DynamicTableFactory;

/** CSV files. */
public final class CsvFactory extends NamedFormat implements BulkReaderFormatFactory {
  public static final String ID = PREFIX + "csv";

  public CsvFactory() {
    super(ID, CsvSettings.OPTIONS);
  }

  @Override
  public BulkDecodingFormat<RowData> createDecodingFormat(
      DynamicTableFactory.Context context, ReadableConfig options) {
    CsvSettings settings = CsvSettings.of(options);
    return FileFormatAdapter.of((file, type) -> new CsvRecords(settings, file, type));
  }
}
