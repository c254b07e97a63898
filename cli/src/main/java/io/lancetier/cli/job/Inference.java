package io.lancetier.cli.job;

import io.lancetier.engine.Spelling;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.flink.LanceTypes;
import io.lancetier.formats.files.FilesFactory;
import io.lancetier.formats.infer.Sample;
import io.lancetier.formats.input.InputFile;
import io.lancetier.formats.input.WholeFileFactory;
import io.lancetier.formats.value.NameMatch;
import io.lancetier.lake.config.TableOptions;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;

/**
 * Finds the columns of a source that declares none: in its existing table, its files' schema, or
 * its first records.
 */
final class Inference {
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
    if (connector.equals("fluss")) {
      return InferredColumns.of(
          byName(FlussTables.columns(source)), Map.of(), "from the Fluss table");
    }
    if (format.equals(StrictFormats.WHOLE_FILE)) {
      return InferredColumns.of(byName(WholeFileFactory.COLUMNS), Map.of(), "of the format");
    }
    boolean sampled = fillSample();
    Map<String, LogicalType> found = Refusals.ofInput(source, sample::columns);
    Map<String, Integer> vectors = sample.vectorSizes();
    String origin =
        format.equals("parquet")
            ? "from the Parquet schema"
            : "from "
                + (sample.isFull() ? "a sample of " : "")
                + Spelling.count(sample.records(), "record", "records");
    List<Field> stored = sink.map(Inference::storedColumns).orElse(List.of());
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

  /** Returns false for a source that cannot be sampled. */
  private boolean fillSample() {
    return Refusals.ofInput(
        source,
        () -> {
          if (connector.equals("kafka") && format.equals("json")) {
            TopicSample.fill(sample, source.values());
            return true;
          }
          if (!connector.equals("filesystem")
              || !source.values().containsKey("path")
              || !List.of("json", "csv", "tsv", "parquet").contains(format)) {
            return false;
          }
          for (InputFile file : FilesFactory.filesOf(source.values())) {
            if (!sample.wantsFiles()) {
              break;
            }
            try {
              switch (format) {
                case "json" -> sample.addJson(file);
                case "parquet" -> sample.addParquet(file);
                default -> sample.addCsv(file, StrictFormats.formatOptions(source.values()));
              }
            } catch (OutOfMemoryError e) {
              throw file.tooLarge(e);
            }
          }
          return true;
        });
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
