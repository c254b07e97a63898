package io.lancetier.formats;

import io.lancetier.flink.DynamicLanceSink;
import io.lancetier.flink.LanceJobs;
import io.lancetier.flink.LanceSink;
import io.lancetier.flink.LanceTypes;
import io.lancetier.formats.change.ChangeOptions;
import io.lancetier.formats.stream.ChangeEvent;
import io.lancetier.formats.stream.ChangeReader;
import io.lancetier.formats.stream.KeyedChange;
import io.lancetier.formats.stream.MirrorMapper;
import io.lancetier.formats.stream.MirrorReader;
import io.lancetier.formats.stream.TableChangeReader;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.config.Warehouse;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamSink;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.Row;

/**
 * Writes a stream of change events, each one JSON text, into Lance.
 *
 * <pre>{@code
 * ChangeStream.of(events, "debezium-json").sinkTo(rowType, List.of("id"), Map.of("path", "s3://lake/orders.lance"));
 * }</pre>
 *
 * <p>One subtask must have all events of a key, in their order, and for a truncate all of the
 * table's. An event that cannot be read goes to the sink's {@code on_bad_row}.
 */
@PublicEvolving
public final class ChangeStream {
  private final DataStream<String> events;
  private final ChangeOptions options;

  private ChangeStream(DataStream<String> events, ChangeOptions options) {
    this.events = events;
    this.options = options;
  }

  /**
   * The {@code format} is {@code debezium-json}, {@code canal-json}, {@code maxwell-json} or {@code
   * ogg-json}.
   */
  public static ChangeStream of(DataStream<String> events, String format) {
    if (!ChangeOptions.isFormat(format) || format.equals(ChangeOptions.DEBEZIUM_AVRO)) {
      throw new IllegalArgumentException(
          "The format must be debezium-json, canal-json, maxwell-json or ogg-json, but is '"
              + format
              + "'.");
    }
    return new ChangeStream(events, new ChangeOptions(format, new Configuration()));
  }

  /** This stream with an option of the format, such as {@code table.include}. */
  public ChangeStream option(String key, String value) {
    ChangeOptions more = new ChangeOptions(options.format(), new Configuration(options.values()));
    more.set("", key, value);
    return new ChangeStream(events, more);
  }

  /**
   * Applies one upstream table's events to the Lance table with these columns, key and properties.
   */
  public DataStreamSink<?> sinkTo(
      DataType rowType, List<String> primaryKey, Map<String, String> properties) {
    if (!(rowType.getLogicalType() instanceof RowType type) || primaryKey.isEmpty()) {
      throw new IllegalArgumentException(
          "Change events need a ROW of the table's columns, and a primary key.");
    }
    LanceSink<ChangeEvent> sink =
        LanceSink.forType(
                DataTypes.of(LanceTypes.withExactTimes(type)),
                ChangeEvent.mapper(type.getFieldCount()))
            .options(properties)
            .primaryKey(primaryKey.toArray(String[]::new))
            .build()
            .withPartialRows();
    TableOptions table = TableOptions.parse(properties);
    String uid = table.find(Property.SINK_UID).orElse(LanceJobs.uidFor(table.location().uri()));
    return read(new TableChangeReader(type, List.copyOf(primaryKey), table, uid, options, Map.of()))
        .sinkTo(sink);
  }

  /**
   * Mirrors each table of Debezium's events into the warehouse that the properties name.
   *
   * @param primaryKeys by {@code <database>.<table>}; a table without one takes inserts only
   */
  public DataStreamSink<?> mirrorTo(
      Map<String, List<String>> primaryKeys, Map<String, String> properties) {
    if (!options.format().equals(ChangeOptions.DEBEZIUM) || options.choosesTables()) {
      throw new IllegalArgumentException(
          "A mirror needs the format debezium-json, and takes every table of its stream.");
    }
    Map<String, List<String>> keys = new HashMap<>();
    primaryKeys.forEach((table, key) -> keys.put(table, List.copyOf(key)));
    MirrorReader.Selection all = new MirrorReader.Selection(Pattern.compile("(?s).*"), null, keys);
    return read(new MirrorReader(
            all, new MirrorReader.Target(new Warehouse(properties), null), options, Map.of()))
        .sinkTo(DynamicLanceSink.builder(new MirrorMapper()).options(properties).build());
  }

  private DataStream<ChangeEvent> read(ChangeReader reader) {
    DataStream<Row> records =
        beside(
            events
                .map(
                    text -> Row.of(text, "", null),
                    Types.ROW(Types.STRING, Types.STRING, Types.STRING))
                .name("Events"));
    DataStream<KeyedChange> read =
        beside(records.flatMap(reader, KeyedChange.TYPE).name("Read changes"));
    return beside(read.map(KeyedChange::event, ChangeEvent.TYPE).name("Changes"));
  }

  /** A change of parallelism would deal a key's changes out in turn. */
  private <T> DataStream<T> beside(DataStream<T> step) {
    step.getTransformation()
        .setParallelism(
            events.getParallelism(), events.getTransformation().isParallelismConfigured());
    return step;
  }
}
