package io.lancetier.formats.avro;

import static java.util.Objects.requireNonNull;

import io.lancetier.formats.input.MessageFormat;
import io.lancetier.formats.input.NamedFormat;
import io.lancetier.formats.value.BadRecords;
import io.lancetier.formats.value.Casts;
import io.lancetier.formats.value.Lossless;
import io.lancetier.lake.write.BadRowException;
import java.time.DateTimeException;
import java.util.Base64;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.avro.Schema;
import org.apache.flink.api.common.serialization.DeserializationSchema;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.format.DecodingFormat;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.factories.DeserializationFormatFactory;
import org.apache.flink.table.factories.DynamicTableFactory;
import org.apache.flink.table.types.logical.RowType;

/** Messages in the form of Confluent's Avro serializer, each read in the schema that it names. */
public final class AvroMessages extends NamedFormat implements DeserializationFormatFactory {
  public static final String ID = PREFIX + "avro-confluent";

  private record Reader(AvroColumn own, UnaryOperator<Object> cast) {}

  public AvroMessages() {
    super(
        ID,
        Stream.concat(SchemaRegistry.OPTIONS.stream(), Stream.of(Lossless.INFERRED))
            .collect(Collectors.toSet()));
  }

  @Override
  public DecodingFormat<DeserializationSchema<RowData>> createDecodingFormat(
      DynamicTableFactory.Context context, ReadableConfig given) {
    SchemaRegistry.serversIn(given);
    Configuration options = new Configuration();
    optionalOptions()
        .forEach(
            option ->
                given
                    .getOptional(option)
                    .ifPresent(value -> options.setString(option.key(), value.toString())));
    return new MessageFormat(ChangelogMode.insertOnly(), type -> decoder(options, type));
  }

  private static MessageFormat.Decoder decoder(Configuration options, RowType type) {
    SchemaRegistry registry = new SchemaRegistry(options);
    IdentityHashMap<Schema, Reader> readers = new IdentityHashMap<>();
    return message -> {
      try {
        SchemaRegistry.Datum datum = registry.read(message);
        Reader reader =
            readers.computeIfAbsent(
                datum.schema(),
                schema -> {
                  AvroColumn own = AvroColumn.ofRecord(schema, type.getFieldNames());
                  return new Reader(
                      own, Casts.row(own.rowType(), type, "", 1, options.get(Lossless.INFERRED)));
                });
        return List.of(row(requireNonNull(datum.value()), reader.own, reader.cast, type, () -> ""));
      } catch (BadRowException e) {
        return List.of(BadRecords.carry(type, e, "", Base64.getEncoder().encodeToString(message)));
      }
    };
  }

  /** A record as a row of {@code type}, or carried as a bad one. */
  static RowData row(
      Object record,
      AvroColumn own,
      UnaryOperator<Object> cast,
      RowType type,
      Supplier<String> place) {
    RowData typed;
    try {
      typed = (RowData) own.convert().apply(record);
    } catch (BadRowException | DateTimeException | NumberFormatException e) {
      return BadRecords.carry(
          type,
          new BadRowException("", String.valueOf(e.getMessage())),
          place.get(),
          "[" + record + "]");
    }
    try {
      return (RowData) cast.apply(typed);
    } catch (BadRowException e) {
      return BadRecords.carry(type, e, place.get(), typed, own.rowType());
    }
  }
}
