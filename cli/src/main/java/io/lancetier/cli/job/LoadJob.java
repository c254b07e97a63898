package io.lancetier.cli.job;

import static java.util.Objects.requireNonNull;

import io.lancetier.engine.store.TableLocation;
import io.lancetier.flink.LanceJobs;
import io.lancetier.formats.files.FilesFactory;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The job of one {@code load}.
 *
 * @param options for the source and its format, and for the table
 * @param format null to go by the files' extensions
 */
public record LoadJob(
    String input, @Nullable String format, List<String> key, Map<String, String> options) {
  private static final String PLACE = "load";
  private static final Pattern SOURCE_OPTION =
      Pattern.compile(
          "(?!.*\\.(arrow\\.fixed-size-list\\.size|compression|type)$)(csv|json|avro|whole-file|source)\\..*");
  private static final Map<String, String> FORMATS =
      Map.of(
          "json", "json", "jsonl", "json", "ndjson", "json", "csv", "csv", "tsv", "tsv", "tab",
          "tsv", "parquet", "parquet", "pq", "parquet", "avro", "avro", "orc", "orc");

  /** {@code earlier} is as for {@link JobFileReader}. */
  public JobFile read(Function<Path, Map<String, InferredColumns>> earlier) throws IOException {
    JobFileReader reader = new JobFileReader(Path.of("").toAbsolutePath());
    String path = reader.resolve(input);
    if (!TableLocation.hasScheme(path) && !Files.isReadable(Path.of(path))) {
      throw new UsageException("The input " + path + " does not exist or cannot be read.");
    }
    Map<String, String> source =
        new LinkedHashMap<>(Map.of("connector", "filesystem", "path", path));
    Map<String, String> sink = new LinkedHashMap<>();
    options.forEach(
        (option, value) ->
            (SOURCE_OPTION.matcher(option).matches() ? source : sink).put(option, value));
    TableLocation table = TableOptions.parse(reader.withPaths(sink)).location();
    if (table.isLocal()
        && !TableLocation.hasScheme(path)
        && Path.of(table.uri()).startsWith(Path.of(path))) {
      throw new UsageException(
          "The table would lie inside the input, whose files are all read. Put it elsewhere.");
    }
    source.put("format", format != null ? format : formatOf(source));
    sink.put(Property.PATH.key(), table.uri());

    // Each pair of input and table resumes by itself.
    Path state =
        (table.isLocal()
                ? requireNonNull(Path.of(table.uri()).getParent())
                : Path.of("").toAbsolutePath())
            .resolve("." + LanceJobs.uidFor(path + "\n" + table.uri()));
    Map<String, InferredColumns> inferred = new HashMap<>(earlier.apply(state));
    JobFile.TableJob job =
        new TableBlock(
                section(source),
                ColumnBlock.read(List.of()),
                Map.of("", PLACE),
                key,
                "--key",
                null,
                section(sink))
            .resolve(reader, List.of(), inferred);
    return new JobFile(
        PLACE,
        state,
        section(Map.of()),
        List.of(),
        List.of(job),
        List.of(),
        new InferredColumns.OfJob(inferred));
  }

  private static JobFile.Section section(Map<String, String> values) {
    return new JobFile.Section(values, Map.of(), PLACE);
  }

  private String formatOf(Map<String, String> source) throws IOException {
    Map<String, String> examples = new TreeMap<>();
    FilesFactory.filesOf(source)
        .forEach(
            file -> examples.putIfAbsent(FORMATS.getOrDefault(file.extension(), ""), file.name()));
    if (examples.isEmpty()) {
      throw new UsageException(
          input + " has no files to load. Names that start with . or _ are passed over.");
    }
    if (examples.size() > 1) {
      throw new UsageException(
          "%s has files of several kinds, such as %s. Pick some with -o source.path.regex-pattern=REGEX, or give --format."
              .formatted(input, String.join(" and ", examples.values())));
    }
    if (examples.containsKey("")) {
      throw new UsageException(
          "The name of "
              + examples.get("")
              + " does not tell its format. Give --format json, csv, tsv or parquet, or whole-file"
              + " for one row with each file's bytes. Save a spreadsheet as CSV first.");
    }
    return examples.keySet().iterator().next();
  }
}
