package io.lancetier.cli.job;

import io.lancetier.formats.avro.AvroFactory;
import io.lancetier.formats.avro.AvroMessages;
import io.lancetier.formats.csv.CsvFactory;
import io.lancetier.formats.files.FilesFactory;
import io.lancetier.formats.input.LinesFactory;
import io.lancetier.formats.input.WholeFileFactory;
import io.lancetier.formats.json.JsonLinesFactory;
import io.lancetier.formats.parquet.ParquetFactory;
import io.lancetier.formats.value.Lossless;
import java.util.Map;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.file.table.factories.BulkReaderFormatFactory;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.factories.DeserializationFormatFactory;
import org.apache.flink.table.factories.Factory;
import org.apache.flink.table.factories.FactoryUtil;

/** Swaps Flink's formats for the strict ones, which take the same options. */
final class StrictFormats {
  static final String WHOLE_FILE = "whole-file";
  static final String REGISTRY_AVRO = "avro-confluent";

  private static final Map<String, String> JARS =
      Map.of("avro", "flink-sql-avro", "orc", "flink-sql-orc", "protobuf", "flink-sql-protobuf");

  private static final String ORC_NEEDS_HADOOP =
      " Do the same with Hadoop's hadoop-client-api and hadoop-client-runtime.";

  private StrictFormats() {}

  /** Changes {@code options}, and returns whether there is a strict format for them. */
  static boolean apply(String connector, Map<String, String> options, boolean inferred) {
    String key = formatKey(options);
    String strict =
        switch (connector + "/" + formatOf(options)) {
          case "filesystem/json", "kafka/json" -> JsonLinesFactory.ID;
          case "filesystem/csv", "filesystem/tsv", "kafka/csv" -> CsvFactory.ID;
          // A job that brings Flink's own has its positions in its checkpoints.
          case "filesystem/parquet" -> inferred || !isAvailable("parquet") ? ParquetFactory.ID : "";
          case "filesystem/avro" -> inferred || !isAvailable("avro") ? AvroFactory.ID : "";
          case "kafka/" + REGISTRY_AVRO ->
              inferred || !isAvailable(REGISTRY_AVRO) ? AvroMessages.ID : "";
          case "filesystem/" + WHOLE_FILE -> WholeFileFactory.ID;

          default -> "";
        };
    if (strict.isEmpty()) {
      return false;
    }
    Configuration own = formatOptions(options);
    if (inferred) {
      own.set(Lossless.INFERRED, true);
    }
    String prefix = prefix(options);
    options.keySet().removeIf(option -> option.startsWith(prefix));
    options.put(key, strict);
    own.toMap()
        .forEach(
            (option, value) ->
                options.put(key.replace("format", "") + strict + "." + option, value));
    return true;
  }

  /** Whether the source's inferred columns follow its records, unless a query reads them. */
  static boolean grows(Map<String, String> options) {
    return (options.get("connector") + "/" + formatOf(options))
        .matches("filesystem/(json|avro|parquet)|kafka/(json|(debezium-)?avro-confluent)");
  }

  /** The key of one of the format's own options. */
  static String option(Map<String, String> options, ConfigOption<?> option) {
    return prefix(options) + option.key();
  }

  static String formatOf(Map<String, String> options) {
    return options.getOrDefault(formatKey(options), "");
  }

  private static String prefix(Map<String, String> options) {
    return formatKey(options).replace("format", "") + formatOf(options).replace("tsv", "csv") + ".";
  }

  /** The format's own options, without their prefix. */
  static Configuration formatOptions(Map<String, String> options) {
    Configuration own =
        Configuration.fromMap(
            formatOf(options).equals("tsv") ? Map.of("field-delimiter", "\t") : Map.of());
    options.forEach(
        (option, value) -> {
          if (option.startsWith(prefix(options))) {
            own.setString(option.substring(prefix(options).length()), value);
          }
        });
    return own;
  }

  static boolean isAvailable(String format) {
    return isAvailable(format, BulkReaderFormatFactory.class)
        || isAvailable(format, DeserializationFormatFactory.class);
  }

  private static boolean isAvailable(String format, Class<? extends Factory> kind) {
    try {
      FactoryUtil.discoverFactory(Thread.currentThread().getContextClassLoader(), kind, format);
      return true;
    } catch (ValidationException absent) {
      return false;
    }
  }

  /** What to do about a format that is not on the class path. */
  static String missing(String format) {
    return JARS.containsKey(format)
        ? "the 'format' %s needs the jar org.apache.flink:%s, in Flink's version. Name it in LANCE_TIER_CLASSPATH, or put it in Flink's lib.%s"
            .formatted(format, JARS.get(format), format.equals("orc") ? ORC_NEEDS_HADOOP : "")
        : "the 'format' cannot be '%s'. Those built in include json, csv, tsv, parquet, avro, avro-confluent, whole-file and debezium-json; for another, name its jar in LANCE_TIER_CLASSPATH, or put it in Flink's lib."
            .formatted(format);
  }

  /**
   * A message from Flink, with the format and the connector named as in {@code options}, which the
   * user wrote.
   */
  static String inUsersWords(String message, Map<String, String> options) {
    String format = options.getOrDefault(formatKey(options), "json");
    return message
        .replace(JsonLinesFactory.ID, format)
        .replace(CsvFactory.ID, "csv")
        .replace(ParquetFactory.ID, format)
        .replace(AvroMessages.ID, format)
        .replace(AvroFactory.ID, format)
        .replace(WholeFileFactory.ID, format)
        .replace(LinesFactory.ID, format)
        .replace(FilesFactory.ID, "filesystem");
  }

  private static String formatKey(Map<String, String> options) {
    return options.containsKey("value.format") ? "value.format" : "format";
  }
}
