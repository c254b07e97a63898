package io.lancetier.cli.job;

import static java.util.Objects.requireNonNull;

import io.lancetier.formats.avro.SchemaRegistry;
import io.lancetier.formats.change.ChangeOptions;
import io.lancetier.formats.files.FilesFactory;
import io.lancetier.formats.input.LinesFactory;
import io.lancetier.formats.value.BadRecords;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.types.Row;
import org.jspecify.annotations.Nullable;

/**
 * A source of change events, read as raw records for a {@link ChangeReader}. Flink's own formats
 * would parse them before the sink could see what they lose.
 *
 * @param options the connector's, without those of the format
 * @param parallelism for the source and its reader alike, so that no shuffle between them breaks
 *     the order of changes
 */
record ChangeSource(
    boolean files,
    Map<String, String> options,
    ChangeOptions format,
    @Nullable Integer parallelism) {
  private static final String SCAN_PARALLELISM = "scan.parallelism";

  /**
   * Nothing unless the connector and the format are among those that are read strictly. {@code key}
   * has the types of the key's columns.
   */
  static Optional<ChangeSource> of(JobFile.Section source, List<LogicalType> key) {
    Map<String, String> options = new LinkedHashMap<>(source.values());
    String connector = requireNonNull(options.remove("connector"));
    String side = options.containsKey("value.format") ? "value." : "";
    String name = options.getOrDefault(side + "format", "");
    boolean upserts =
        connector.equals(ChangeOptions.UPSERTS)
            && !side.isEmpty()
            && name.equals("json")
            && hasReadableKey(options, key);
    if (!upserts
        && !(ChangeOptions.isFormat(name)
            && (connector.equals("kafka") || connector.equals("filesystem")))) {
      return Optional.empty();
    }
    ChangeOptions format =
        new ChangeOptions(upserts ? ChangeOptions.UPSERTS : name, new Configuration());
    String prefix = side + name + ".";
    for (String option : List.copyOf(options.keySet())) {
      try {
        if (option.startsWith(prefix)) {
          format.set(
              prefix, option.substring(prefix.length()), requireNonNull(options.remove(option)));
        }
      } catch (IllegalArgumentException e) {
        throw source.errorAt(option, String.valueOf(e.getMessage()));
      }
    }
    if (name.equals(ChangeOptions.DEBEZIUM_AVRO)) {
      if (!connector.equals("kafka")) {
        throw source.errorAt("format", "the 'format' " + name + " needs the 'connector' kafka.");
      }
      Refusals.ofInput(source, () -> SchemaRegistry.serversIn(format.values()));
    }
    if (upserts) {
      format
          .values()
          .set(ChangeOptions.RAW_KEY, "raw".equals(options.get("key.format")))
          .set(ChangeOptions.KEY_PREFIX, options.getOrDefault("key.fields-prefix", ""));
      options.put("scan.startup.mode", "earliest-offset");
    }
    options
        .keySet()
        .removeIf(
            option ->
                option.matches("(value\\.)?format|value\\.fields-include|key\\..*|sink\\..*"));
    String parallelism = options.remove(SCAN_PARALLELISM);
    if (parallelism != null && !parallelism.matches("[1-9][0-9]{0,4}")) {
      throw source.errorAt(
          SCAN_PARALLELISM, "'" + SCAN_PARALLELISM + "' must be a whole number from 1.");
    }
    boolean files = connector.equals("filesystem");
    return Optional.of(
        new ChangeSource(
            files,
            options,
            format,
            files
                ? Integer.valueOf(1)
                : parallelism == null ? null : Integer.valueOf(parallelism)));
  }

  private static boolean hasReadableKey(Map<String, String> options, List<LogicalType> key) {
    String format = options.getOrDefault("key.format", "");
    boolean raw =
        format.equals("raw")
            && key.size() == 1
            && options.keySet().stream().noneMatch(option -> option.startsWith("key.raw."))
            && (key.get(0)
                    .isAnyOf(LogicalTypeFamily.CHARACTER_STRING, LogicalTypeFamily.BINARY_STRING)
                || key.get(0).isAnyOf(LogicalTypeRoot.INTEGER, LogicalTypeRoot.BIGINT));
    return raw || (format.equals("json") && !key.isEmpty());
  }

  /** What a {@link ChangeReader} needs to ask Kafka. */
  Map<String, String> kafka() {
    return files ? Map.of() : options;
  }

  /** The records, through the Table API so that every option of the connector works. */
  DataStream<Row> records(StreamTableEnvironment env) {
    Map<String, String> all = new LinkedHashMap<>(options);
    Schema.Builder schema = Schema.newBuilder();
    if (files) {
      schema
          .column("text", DataTypes.STRING())
          .column("place", DataTypes.STRING())
          .column(BadRecords.COLUMN, DataTypes.STRING());
      all.put("format", LinesFactory.ID);
      all.put(FilesFactory.IN_ORDER.key(), "true");

    } else {
      schema
          .column("k", DataTypes.BYTES())
          .column("v", DataTypes.BYTES())
          .columnByMetadata("headers", DataTypes.MAP(DataTypes.STRING(), DataTypes.BYTES()), true)
          .columnByMetadata("topic", DataTypes.STRING(), true)
          .columnByMetadata("partition", DataTypes.INT(), true)
          .columnByMetadata("offset", DataTypes.BIGINT(), true);
      all.putAll(
          Map.of(
              "key.format",
              "raw",
              "key.fields",
              "k",
              "value.format",
              "raw",
              "value.fields-include",
              "EXCEPT_KEY"));
      SourceTables.readCommitted(all);
    }
    return env.toDataStream(
        env.from(SourceTables.descriptor(files ? FilesFactory.ID : "kafka", schema.build(), all)));
  }

  /** The options can hold secrets. */
  @Override
  public String toString() {
    return "source of " + format.format();
  }
}
