package io.lancetier.formats.parquet;

import io.lancetier.formats.input.FileFormatAdapter;
import io.lancetier.formats.input.NamedFormat;
import io.lancetier.formats.value.Lossless;
import java.util.Set;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.connector.file.table.factories.BulkReaderFormatFactory;
import org.apache.flink.connector.file.table.format.BulkDecodingFormat;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.factories.DynamicTableFactory;

/** Parquet files. Flink's own format needs Hadoop, and cannot tell a file's columns. */
public final class ParquetFactory extends NamedFormat implements BulkReaderFormatFactory {
  public static final String ID = PREFIX + "parquet";

  public ParquetFactory() {
    super(ID, Set.of(Lossless.INFERRED));
  }

  @Override
  public BulkDecodingFormat<RowData> createDecodingFormat(
      DynamicTableFactory.Context context, ReadableConfig options) {
    boolean inferred = options.get(Lossless.INFERRED);
    return FileFormatAdapter.of(
        FileFormatAdapter.Layout.CLOSED, (file, type) -> new ParquetRecords(file, type, inferred));
  }
}
