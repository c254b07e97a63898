package io.lancetier.cli.job;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.Spelling;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.flink.LanceTypes;
import io.lancetier.formats.avro.AvroColumn;
import io.lancetier.formats.avro.ConnectJson;
import io.lancetier.formats.avro.SchemaRegistry;
import io.lancetier.formats.change.ChangeOptions;
import io.lancetier.formats.change.Message;
import io.lancetier.formats.debezium.ConnectField;
import io.lancetier.formats.files.FilesFactory;
import io.lancetier.formats.infer.OrcColumns;
import io.lancetier.formats.infer.Sample;
import io.lancetier.formats.input.InputFile;
import io.lancetier.formats.input.WholeFileFactory;
import io.lancetier.formats.json.JsonLayout;
import io.lancetier.formats.stream.MirrorReader;
import io.lancetier.formats.value.NameMatch;
import io.lancetier.formats.value.RowTypes;
import io.lancetier.formats.value.UnitedTypes;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.write.BadRowException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.avro.Schema;
import org.apache.commons.lang3.StringUtils;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;

/**
 * Finds the columns of a source that declares none: in its existing table, its files' schema, or
 * its first records.
 */
final class Inference {
  private static final Map<String, String> SCHEMAS =
      Map.of(
          "parquet",
          "from the Parquet schema",
          "avro",
          "from the Avro schema",
          "orc",
          "from the ORC schema",
          StrictFormats.REGISTRY_AVRO,
          "from the registry",
          ChangeOptions.DEBEZIUM_AVRO,
          "from the registry");

  private final JobFile.Section source;
  private final String connector;
  private final String format;
  private final Sample sample = new Sample();

  Inference(JobFile.Section source) {
    this.source = source;
    connector = source.values().getOrDefault("connector", "");
    format = StrictFormats.formatOf(source.values());
  }

  /**
   * {@code sink} is absent where a query stands between, so that the table says nothing of the
   * source.
   */
  InferredColumns columns(Optional<TableOptions> sink, List<String> key) {
    List<Field> stored = sink.map(Inference::storedColumns).orElse(List.of());
    Map<String, LogicalType> types = new HashMap<>();
    stored.forEach(
        column -> LanceTypes.of(column).ifPresent(type -> types.put(column.getName(), type)));
    return HiveFolders.addTo(ofRecords(sink, stored, key), source, types);
  }

  private InferredColumns ofRecords(
      Optional<TableOptions> sink, List<Field> stored, List<String> key) {
    boolean grows = sink.isPresent() && StrictFormats.grows(source.values());
    if (connector.equals("fluss")) {
      return InferredColumns.of(
          byName(FlussTables.columns(source)), Map.of(), "from the Fluss table");
    }
    if (format.equals(StrictFormats.WHOLE_FILE)) {
      return InferredColumns.of(byName(WholeFileFactory.COLUMNS), Map.of(), "of the format");
    }
    // A table that exists says enough to start with.
    boolean sampled = fillSample(Fields.names(stored), stored.isEmpty());
    Map<String, LogicalType> found =
        Refusals.ofInput(source, () -> found(sink, grows && isEndless()));
    Map<String, Integer> vectors = sample.vectorSizes();
    vectors
        .keySet()
        .retainAll(
            found.entrySet().stream()
                .filter(column -> column.getValue() instanceof ArrayType)
                .map(Map.Entry::getKey)
                .toList());
    String origin =
        SCHEMAS.getOrDefault(
            format,
            "from "
                + (sample.isFull() ? "a sample of " : "")
                + Spelling.count(sample.records(), "record", "records"));
    if (format.equals("orc") && !StrictFormats.isAvailable(format)) {
      throw source.errorAt("format", StrictFormats.missing(format));
    }
    if (stored.isEmpty()) {
      if (found.isEmpty()) {
        throw nothingToGoBy(sampled);
      }
      return InferredColumns.of(found, vectors, origin);
    }
    // A JSON field may first appear later. But a column that an upsert lacks is to keep its values.
    boolean all =
        found.isEmpty()
            || (format.equals("json")
                && (key.isEmpty() || !sink.orElseThrow().keepsMissingColumns()));
    if ("false".equalsIgnoreCase(source.values().get("csv.header"))) {
      found.clear();
      all = true;
    }
    Map<String, String> own = new LinkedHashMap<>();
    found.keySet().forEach(name -> own.put(name, name));
    Map<String, String> spelled = new NameMatch(Fields.names(stored)).rename(own);
    Map<String, LogicalType> columns = new LinkedHashMap<>();
    for (Field column : stored) {
      String name = column.getName();
      String given = spelled.getOrDefault(name, name);
      Optional<LogicalType> type = LanceTypes.of(column);
      if (type.isPresent() && (found.remove(given) != null || all)) {
        columns.put(name, type.get());
        vectors.remove(given);
        if (column.getType() instanceof ArrowType.FixedSizeList vector) {
          vectors.put(name, vector.getListSize());
        }
      }
    }
    columns.putAll(found);
    return InferredColumns.of(
        columns,
        vectors,
        (all || columns.keySet().containsAll(Fields.names(stored))
                ? "from the table"
                : "from the table, where the records have them")
            + (found.isEmpty() ? "" : ", and " + origin));
  }

  private boolean isEndless() {
    return connector.equals("kafka") || FilesFactory.watches(source.values());
  }

  /**
   * With {@code waits}, a field that has had only nulls gets its column, and so its type, from its
   * first value.
   */
  private Map<String, LogicalType> found(Optional<TableOptions> sink, boolean waits) {
    sample.warn();
    RowType type = sample.type();
    Map<String, LogicalType> found =
        byName(
            waits && UnitedTypes.known(type).getFieldCount() > 0
                ? UnitedTypes.known(type)
                : (RowType) UnitedTypes.settled(type));
    sink.filter(any -> !SCHEMAS.containsKey(format))
        .map(TableOptions::columnKinds)
        .orElse(Map.of())
        .forEach(
            (column, kind) -> {
              if (type.getFieldIndex(column) >= 0 || waits) {
                RowTypes.of(kind).ifPresent(given -> found.put(column, given));
              }
            });
    return found;
  }

  /** The columns of the first file alone, or none if they cannot be told. */
  List<String> ownColumnsOfFirstFile() {
    try {
      for (InputFile file : FilesFactory.filesOf(source.values()).stream().limit(1).toList()) {
        add(file, List.of());
      }
      return sample.type().getFieldNames();
    } catch (IOException | LakeException e) {
      return List.of();
    }
  }

  /** The columns of an earlier run, of which the table may have widened some since. */
  static InferredColumns inStoredTypes(InferredColumns earlier, TableOptions sink) {
    Map<String, LogicalType> columns = byName(earlier.rowType());
    for (Field column : storedColumns(sink)) {
      LanceTypes.of(column)
          .ifPresent(
              stored ->
                  columns.computeIfPresent(
                      column.getName(),
                      (name, type) ->
                          stored.getChildren().isEmpty() ? stored.copy(type.isNullable()) : type));
    }
    return new InferredColumns(
        InferredColumns.of(columns, earlier.vectors(), earlier.origin()).type(),
        earlier.vectors(),
        earlier.origin(),
        earlier.folders());
  }

  private static List<Field> storedColumns(TableOptions options) {
    LanceTable table = new LanceTable(options);
    return table
        .retry(table::find)
        .map(
            latest -> {
              try (latest) {
                return latest.schema().getFields();
              }
            })
        .orElse(List.of());
  }

  private static Map<String, LogicalType> byName(RowType row) {
    Map<String, LogicalType> columns = new LinkedHashMap<>();
    row.getFields().forEach(field -> columns.put(field.getName(), field.getType()));
    return columns;
  }

  /** Returns false for a source that cannot be sampled. {@code columns} are the table's. */
  private boolean fillSample(List<String> columns, boolean waits) {
    return Refusals.ofInput(
        source,
        () -> {
          if (connector.equals("kafka") && format.equals("json")) {
            new TopicSample(source.values())
                .read(
                    waits,
                    sample::isFull,
                    (message, place) -> sample.addJson(Message.decode(message), place));
            return true;
          }
          if (connector.equals("kafka") && format.endsWith(StrictFormats.REGISTRY_AVRO)) {
            fromRegistry(columns, waits);
            return true;
          }
          if (!connector.equals("filesystem")
              || !source.values().containsKey("path")
              || !List.of("json", "csv", "tsv", "parquet", "avro", "orc").contains(format)) {
            return false;
          }
          for (InputFile file : FilesFactory.filesOf(source.values())) {
            if (!sample.wantsFiles()) {
              break;
            }
            add(file, columns);
          }
          return true;
        });
  }

  private void add(InputFile file, List<String> columns) throws IOException {
    Configuration options = StrictFormats.formatOptions(source.values());
    try {
      switch (format) {
        case "json" ->
            sample.addJson(file, new JsonLayout(options.get(JsonLayout.RECORDS), columns));
        case "parquet" -> sample.addParquet(file);
        case "avro" -> sample.addAvro(file);
        case "orc" -> sample.addDeclared(OrcColumns.of(file));
        default -> sample.addCsv(file, options);
      }
    } catch (OutOfMemoryError e) {
      throw file.tooLarge(e);
    }
  }

  /** A subject that is not named after its topic is found by the oldest messages. */
  private void fromRegistry(List<String> columns, boolean waits) throws IOException {
    SchemaRegistry registry = new SchemaRegistry(StrictFormats.formatOptions(source.values()));
    Set<Schema> schemas = new LinkedHashSet<>();
    Stream.of(StringUtils.split(source.values().getOrDefault("topic", ""), ';'))
        .forEach(topic -> registry.latestOf(topic).ifPresent(schemas::add));
    if (schemas.isEmpty()) {
      List<String> problems = new ArrayList<>();
      new TopicSample(source.values())
          .read(
              waits,
              () -> !schemas.isEmpty(),
              (message, place) -> {
                try {
                  schemas.add(registry.read(message).schema());
                } catch (BadRowException e) {
                  problems.add(e.getMessage() + place);
                }
              });
      if (schemas.isEmpty() && !problems.isEmpty()) {
        throw new IOException(
            "no message can be read to infer the columns from: " + problems.get(0) + ".");
      }
    }
    for (Schema schema : schemas) {
      sample.addDeclared(
          format.equals(ChangeOptions.DEBEZIUM_AVRO)
              ? MirrorReader.plainColumnsOf(ConnectField.parse(ConnectJson.schemaOf(schema)))
              : AvroColumn.ofRecord(schema, columns).rowType());
    }
  }

  private UsageException nothingToGoBy(boolean sampled) {
    if (sampled) {
      return source.errorAt(
          "",
          sample
              .firstProblem()
              .map(problem -> "no record can be read to infer the columns from: " + problem + ".")
              .orElse(
                  "the source has no records yet to infer the columns from. Wait for some, or"
                      + " declare 'columns'."));
    }
    return format.isEmpty() || StrictFormats.isAvailable(format)
        ? source.errorAt(
            "",
            "the columns of this source cannot be inferred. Add 'columns' to a job file, or write"
                + " to a table that exists.")
        : source.errorAt("format", StrictFormats.missing(format));
  }
}
