package io.lancetier.formats.json;

import io.lancetier.formats.input.MessageFormat;
import io.lancetier.formats.input.NamedFormat;
import java.util.stream.Stream;
import org.apache.flink.api.common.serialization.DeserializationSchema;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.format.DecodingFormat;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.factories.DeserializationFormatFactory;
import org.apache.flink.table.factories.DynamicTableFactory;

/** One JSON object in each message, as from Kafka. */
public final class JsonMessagesFactory extends NamedFormat implements DeserializationFormatFactory {

  public JsonMessagesFactory() {
    super(JsonLinesFactory.ID, JsonRecords.OPTIONS);
  }

  @Override
  public DecodingFormat<DeserializationSchema<RowData>> createDecodingFormat(
      DynamicTableFactory.Context context, ReadableConfig options) {
    JsonRecords records = new JsonRecords(options);
    return new MessageFormat(
        ChangelogMode.insertOnly(),
        type -> {
          JsonRecords.Decoder decoder = records.decoder(type);
          return (MessageFormat.TextDecoder)
              text -> Stream.ofNullable(decoder.row(text, () -> "")).toList();
        });
  }
}
