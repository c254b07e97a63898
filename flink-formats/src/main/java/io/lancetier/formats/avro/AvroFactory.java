package io.lancetier.formats.avro;

import io.lancetier.formats.input.FileFormatAdapter;
import io.lancetier.formats.input.NamedFormat;
import io.lancetier.formats.value.Lossless;
import java.util.Set;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.connector.file.table.factories.BulkReaderFormatFactory;
import org.apache.flink.connector.file.table.format.BulkDecodingFormat;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.factories.DynamicTableFactory;

/** Avro files. Flink's own format cannot tell a file's columns. */
public final class AvroFactory extends NamedFormat implements BulkReaderFormatFactory {
  public static final String ID = PREFIX + "avro";

  public AvroFactory() {
    super(ID, Set.of(Lossless.INFERRED));
  }

  @Override
  public BulkDecodingFormat<RowData> createDecodingFormat(
      DynamicTableFactory.Context context, ReadableConfig options) {
    boolean inferred = options.get(Lossless.INFERRED);
    return FileFormatAdapter.of((file, type) -> new AvroRecords(file, type, inferred));
  }
}
