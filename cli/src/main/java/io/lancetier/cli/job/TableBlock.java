package io.lancetier.cli.job;

import static java.util.stream.Collectors.joining;

import io.lancetier.engine.ConfigException;
import io.lancetier.engine.schema.SchemaException;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.flink.LanceJobs;
import io.lancetier.formats.files.FilesFactory;
import io.lancetier.formats.files.FolderColumns;
import io.lancetier.formats.input.WholeFileFactory;
import io.lancetier.lake.config.OptionKey;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.metadata.PrimaryKey;
import io.lancetier.lake.schema.DeclarationChecks;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/**
 * One table of a job as it was typed, in a job file or as the arguments of {@code load}.
 *
 * @param places where each declared column stands, then {@code ""} for all of them
 * @param keyPlace where the primary key stands
 */
record TableBlock(
    JobFile.Section source,
    Columns declared,
    Map<String, String> places,
    List<String> key,
    String keyPlace,
    @Nullable SqlText query,
    JobFile.Section sink) {
  private static final List<String> KEYS =
      List.of("source", "columns", "primary_key", "query", "sink");

  static TableBlock read(YamlNode table, JobFileReader reader) {
    Map<String, YamlNode> entries = table.entries(KEYS);
    JobFile.Section source =
        reader.source(JobFileReader.required(table, entries, "source").section());
    Map<String, YamlNode> lines =
        Optional.ofNullable(entries.get("columns")).map(YamlNode::entries).orElse(Map.of());
    Map<String, String> places =
        new HashMap<>(Map.of("", entries.getOrDefault("columns", table).place()));
    lines.forEach((name, line) -> places.put(name, line.place()));
    return new TableBlock(
        source,
        ColumnBlock.read(lines.values()),
        places,
        JobFileReader.items(entries, "primary_key").stream().map(YamlNode::text).toList(),
        entries.getOrDefault("primary_key", table).place(),
        Optional.ofNullable(entries.get("query")).map(YamlNode::sql).orElse(null),
        JobFileReader.required(table, entries, "sink").section());
  }

  /**
   * Settles the columns. Those that have to be inferred are taken from {@code inferred}, or added
   * to it.
   */
  JobFile.TableJob resolve(
      JobFileReader reader, List<SqlText> statements, Map<String, InferredColumns> inferred) {
    try {
      Map<String, String> given =
          source.values().containsKey("table")
              ? TableOptions.withTableName(
                  sink.values(),
                  source.values().getOrDefault("database", FlussTables.DEFAULT_DATABASE),
                  source.values().get("table"))
              : sink.values();
      Map<String, String> resolved = reader.withPaths(given);
      Map<String, String> written = TableOptions.canonical(given);
      TableOptions options = TableOptions.parse(resolved);
      String path =
          written.getOrDefault(
              Property.PATH.key(),
              Stream.of(Property.WAREHOUSE, Property.DATABASE, Property.TABLE)
                  .map(part -> written.get(part.key()))
                  .collect(joining("/")));
      requireInput(options);
      String uid =
          reader.distinctUid(options.find(Property.SINK_UID).orElse(LanceJobs.uidFor(path)));

      List<String> key = keyInForce(options);
      if (StreamExecutionEnvironment.areExplicitEnvironmentsAllowed()) {
        DeclarationChecks.checkKeyInForce(options, key);
      }
      if (query == null && !StrictFormats.grows(source.values())) {
        inferred.computeIfPresent(
            uid, (same, earlier) -> Inference.inStoredTypes(earlier, options));
      }
      InferredColumns found =
          !declared.inferred()
              ? null
              : inferred.computeIfAbsent(
                  uid,
                  unknown ->
                      new Inference(source)
                          .columns(query == null ? Optional.of(options) : Optional.empty(), key));
      Columns columns = found == null ? HiveFolders.among(declared, source) : withMetadata(found);
      checkWholeFile(columns);
      RowType type =
          query == null ? columns.type() : QueryStep.resultOf(query, statements, columns);
      if (found != null) {
        found
            .vectors()
            .forEach(
                (name, size) -> {
                  if (type.getFieldIndex(name) >= 0
                      && type.getTypeAt(type.getFieldIndex(name))
                          .equals(found.rowType().getTypeAt(found.rowType().getFieldIndex(name)))
                      && !options.vectorSizes().containsKey(name)) {
                    resolved.put(name + OptionKey.VECTOR_SUFFIX, size.toString());
                  }
                });
      }
      return new JobFile.TableJob(
          withStoredPaths(options),
          columns,
          query,
          // The sink refuses a stream that lacks the table's key, and names that key.
          TableSink.of(type, type.getFieldNames().containsAll(key) ? key : this.key, resolved),
          sink.with(resolved),
          uid);
    } catch (ConfigException e) {
      throw sink.errorAt(e.key(), String.valueOf(e.getMessage()));
    } catch (SchemaException e) {
      String problem = String.valueOf(e.getMessage());
      String column =
          declared.type().getFieldNames().stream()
              .filter(name -> problem.contains("column '" + name + "'"))
              .findFirst()
              .orElse("");
      throw new UsageException(
          (problem.contains("primary key")
                  ? keyPlace
                  : query != null ? query.place() : places.get(column))
              + ": "
              + problem);
    }
  }

  private boolean readsFiles() {
    return "filesystem".equals(source.values().get("connector"))
        && source.values().containsKey("path");
  }

  /** A wrong path or pattern must not empty the table. A file without records may. */
  private void requireInput(TableOptions options) {
    if (options.overwrites()
        && readsFiles()
        && !FilesFactory.watches(source.values())
        && Refusals.ofInput(source, () -> FilesFactory.filesOf(source.values())).isEmpty()) {
      throw source.errorAt(
          "path",
          "the source matches no file, so 'write_mode' = %s would empty %s. Check 'path' and 'source.path.regex-pattern'. To empty the table, give it a file without records."
              .formatted(options.syncs() ? "sync" : "overwrite", options.location()));
    }
  }

  /** The source, set to go on with the absolute paths that its table may have. */
  private JobFile.Section withStoredPaths(TableOptions options) {
    String option = StrictFormats.WHOLE_FILE + "." + WholeFileFactory.PATH_PREFIX.key();
    if (!readsFiles()
        || !StrictFormats.formatOf(source.values()).equals(StrictFormats.WHOLE_FILE)
        || source.values().containsKey(option)) {
      return source;
    }
    Map<String, String> values = new LinkedHashMap<>(source.values());
    Refusals.ofInput(
            source, () -> StoredPaths.prefixIn(options, key, FilesFactory.folderOf(values)))
        .ifPresent(prefix -> values.put(option, prefix));
    return source.with(values);
  }

  /**
   * The declared key, or else the table's. The sink would adopt that by itself, but only a job that
   * knows it reads its files in order, and takes changes. A cluster's client loads no engine for
   * it.
   */
  private List<String> keyInForce(TableOptions options) {
    if (!key.isEmpty()
        || !(declared.inferred() || StreamExecutionEnvironment.areExplicitEnvironmentsAllowed())) {
      return key;
    }
    try (Snapshot latest = new LanceTable(options).find().orElse(null)) {
      return latest == null ? key : PrimaryKey.of(latest);
    } catch (EngineException e) {
      // The check before the start tries again, and reports it.
      return key;
    }
  }

  /** A metadata column takes the place of a field of its name, which an existing table has too. */
  private Columns withMetadata(InferredColumns found) {
    Map<String, String> metadata = new LinkedHashMap<>();
    found
        .folders()
        .forEach((column, folder) -> metadata.put(column, FolderColumns.PREFIX + folder));
    metadata.putAll(declared.metadata());
    Stream<RowType.RowField> fields =
        found.rowType().getFields().stream()
            .filter(field -> !declared.metadata().containsKey(field.getName()))
            .sorted(Comparator.comparing(field -> metadata.containsKey(field.getName())));
    return new Columns(
        new RowType(false, Stream.concat(fields, declared.type().getFields().stream()).toList()),
        metadata,
        true);
  }

  private void checkWholeFile(Columns columns) {
    if (StrictFormats.formatOf(source.values()).equals(StrictFormats.WHOLE_FILE)) {
      for (String name : columns.physical()) {
        if (!WholeFileFactory.hasColumn(
            name, columns.type().getTypeAt(columns.type().getFieldIndex(name)))) {
          throw new UsageException(
              places.get(name)
                  + ": whole-file has only the columns 'path: STRING' and 'bytes: BYTES'. Rename"
                  + " them in a 'query'.");
        }
      }
    }
  }
}
