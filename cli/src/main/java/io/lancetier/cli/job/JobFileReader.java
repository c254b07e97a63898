package io.lancetier.cli.job;

import static java.util.Objects.requireNonNull;

import io.lancetier.engine.store.TableLocation;
import io.lancetier.flink.LanceJobs;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;

/**
 * Reads a job file. Each mistake is a {@link UsageException} with the file, the place and the cure.
 */
public final class JobFileReader {
  private static final List<String> JOB_KEYS =
      List.of("name", "state_dir", "flink", "sql", "tables", "mirrors");

  private static final Set<String> PATH_KEYS =
      Set.of(
          Property.PATH.key(),
          Property.WAREHOUSE.key(),
          Property.DEAD_LETTER_PATH.key(),
          Property.SPILL_DIR.key());

  private final Path folder;
  private final Map<String, Integer> uids = new HashMap<>();

  JobFileReader(Path folder) {
    this.folder = folder;
  }

  public static JobFile read(Path file, Map<String, String> environment) {
    return read(file, environment, stateDir -> Map.of());
  }

  /**
   * {@code earlier} gives the columns that were inferred for the state to be resumed, from the
   * job's {@code state_dir}.
   */
  public static JobFile read(
      Path file,
      Map<String, String> environment,
      Function<Path, Map<String, InferredColumns>> earlier) {
    YamlNode root = YamlNode.read(file, environment);
    JobFileReader reader =
        new JobFileReader(requireNonNull(file.toAbsolutePath().normalize().getParent()));
    Map<String, YamlNode> entries = root.entries(JOB_KEYS);
    String name =
        Optional.ofNullable(entries.get("name"))
            .map(YamlNode::text)
            .orElseGet(() -> file.getFileName().toString().replaceFirst("\\.[^.]*$", ""));
    String stateDir =
        Optional.ofNullable(entries.get("state_dir"))
            .map(YamlNode::text)
            .orElse(".state/" + name.replaceAll("[^\\p{L}\\p{N}_.-]|^\\.", "_"));
    if (TableLocation.hasScheme(stateDir)) {
      throw required(root, entries, "state_dir")
          .error(
              "'state_dir' must be a local folder. To keep checkpoints elsewhere, set"
                  + " 'execution.checkpointing.dir' under 'flink'.");
    }
    List<YamlNode> tables = items(entries, "tables");
    List<YamlNode> mirrors = items(entries, "mirrors");
    if (tables.isEmpty() && mirrors.isEmpty()) {
      throw entries.containsKey("mirrors")
          ? required(root, entries, "mirrors")
              .error("'mirrors' needs at least one mirror, starting with '- source:'.")
          : required(root, entries, "tables")
              .error("'tables' needs at least one table, starting with '- source:'.");
    }
    JobFile.Section flink =
        Optional.ofNullable(entries.get("flink"))
            .map(YamlNode::section)
            .orElse(new JobFile.Section(Map.of(), Map.of(), root.place()));
    List<SqlText> sql =
        items(entries, "sql").stream().map(item -> item.sql().withPaths(reader::resolve)).toList();
    Path state = Path.of(reader.resolve(stateDir));
    Map<String, InferredColumns> inferred = new HashMap<>(earlier.apply(state));
    List<JobFile.TableJob> jobs =
        tables.stream()
            .map(table -> TableBlock.read(table, reader).resolve(reader, sql, inferred))
            .toList();
    inferred
        .keySet()
        .retainAll(
            jobs.stream()
                .filter(job -> job.columns().inferred())
                .map(JobFile.TableJob::uid)
                .toList());
    refuseNesting(jobs);
    return new JobFile(
        name,
        state,
        flink,
        sql,
        jobs,
        mirrors.stream().map(new MirrorBlocks(reader, jobs)::read).toList(),
        new InferredColumns.OfJob(inferred));
  }

  static List<YamlNode> items(Map<String, YamlNode> entries, String key) {
    return Optional.ofNullable(entries.get(key)).map(YamlNode::items).orElse(List.of());
  }

  /** {@code properties} with their paths starting at the job file's folder. */
  Map<String, String> withPaths(Map<String, String> properties) {
    Map<String, String> resolved = new LinkedHashMap<>();
    properties.forEach(
        (typed, value) ->
            resolved.put(
                typed,
                PATH_KEYS.contains(TableOptions.check(typed, value))
                    ? resolve(value.strip())
                    : value));
    return resolved;
  }

  String distinctUid(String uid) {
    return LanceJobs.distinct(uid, uids);
  }

  JobFile.Section source(JobFile.Section source) {
    Map<String, String> values = new LinkedHashMap<>(source.values());
    if (!values.containsKey("connector")) {
      throw source.errorAt("", "'source' needs a 'connector', such as filesystem, kafka or fluss.");
    }
    String path = values.get("path");
    if (values.get("connector").equals("filesystem") && path != null) {
      String resolved = resolve(path.replaceFirst("^file:(//)?", ""));
      if (!TableLocation.hasScheme(resolved) && !Files.isReadable(Path.of(resolved))) {
        throw source.errorAt(
            "path",
            "the input "
                + resolved
                + " does not exist or cannot be read. A relative path starts at the job file's"
                + " folder.");
      }
      values.put("path", resolved);
    }
    return source.with(values);
  }

  /** The cleanup of a table would take the files of one inside it for its own leftovers. */
  private static void refuseNesting(List<JobFile.TableJob> tables) {
    List<TableLocation> places =
        tables.stream()
            .flatMap(table -> table.sink().tables().stream())
            .map(TableOptions::location)
            .toList();
    for (JobFile.TableJob table : tables) {
      for (TableOptions inner : table.sink().tables()) {
        if (places.stream().anyMatch(place -> place.encloses(inner.location()))) {
          throw table
              .sinkOptions()
              .errorAt(
                  "",
                  inner.location()
                      + " lies inside another table of this job. Give each table a folder of its"
                      + " own.");
        }
      }
    }
  }

  String resolve(String path) {
    if (TableLocation.hasScheme(path) || path.contains("\0")) {
      return path;
    }
    return folder
        .resolve(path.startsWith("~/") ? System.getProperty("user.home") + path.substring(1) : path)
        .normalize()
        .toString();
  }

  static YamlNode required(YamlNode parent, Map<String, YamlNode> entries, String key) {
    return Optional.ofNullable(entries.get(key))
        .orElseThrow(() -> parent.error("'" + key + "' is missing here. Add it."));
  }
}
