package io.lancetier.cli.job;

import static java.util.Objects.requireNonNull;

import io.lancetier.engine.ConfigException;
import io.lancetier.engine.store.TableLocation;
import io.lancetier.flink.LanceJobs;
import io.lancetier.formats.change.ChangeOptions;
import io.lancetier.formats.database.Database;
import io.lancetier.formats.stream.MirrorReader;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.config.Warehouse;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Reads the entries under a job file's {@code mirrors}. */
final class MirrorBlocks {
  private static final List<String> KEYS =
      List.of("source", "include", "exclude", "primary_keys", "sink", "overrides");

  private final JobFileReader reader;
  private final List<JobFile.TableJob> tables;

  MirrorBlocks(JobFileReader reader, List<JobFile.TableJob> tables) {
    this.reader = reader;
    this.tables = tables;
  }

  JobFile.Mirror read(YamlNode block) {
    Map<String, YamlNode> entries = block.entries(KEYS);
    JobFile.Section source =
        source(reader.source(JobFileReader.required(block, entries, "source").section()));
    JobFile.Section sink = JobFileReader.required(block, entries, "sink").section();
    List<JobFile.Section> sections = new ArrayList<>(List.of(source, sink));
    Warehouse warehouse = at(sink, () -> new Warehouse(reader.withPaths(sink.values())));
    for (YamlNode table : byTable(entries.get("overrides"))) {
      JobFile.Section own = table.section();
      Warehouse earlier = warehouse;
      warehouse = at(own, () -> earlier.with(table.name(), reader.withPaths(own.values())));
      sections.add(own);
    }
    Map<String, List<String>> keys = new HashMap<>();
    byTable(entries.get("primary_keys"))
        .forEach(
            table ->
                keys.put(
                    table.name(), table.items().stream().map(YamlNode::text).distinct().toList()));
    for (JobFile.TableJob table : tables) {
      TableLocation inside = warehouse.shared().location();
      if (table.sink().tables().stream().anyMatch(other -> other.location().encloses(inside))) {
        throw sink.errorAt(
            "",
            "the warehouse lies inside the table "
                + table.sink().options().location()
                + ". Give each a folder of its own.");
      }
    }
    String written =
        requireNonNull(TableOptions.canonical(sink.values()).get(Property.WAREHOUSE.key()));
    Pattern include =
        Objects.requireNonNullElse(
            pattern(entries.get("include")), Pattern.compile(".*", Pattern.DOTALL));
    return new JobFile.Mirror(
        source,
        new MirrorReader.Selection(include, pattern(entries.get("exclude")), keys),
        warehouse,
        sections,
        reader.distinctUid(
            warehouse.shared().find(Property.SINK_UID).orElse(LanceJobs.uidFor(written))));
  }

  /** A mirror must see every event, also those of topics that are made later. */
  private static JobFile.Section source(JobFile.Section source) {
    if (Database.isConnector(requireNonNull(source.values().get("connector")))) {
      Refusals.ofInput(source, () -> Database.of(source.values()));
    } else if (ChangeSource.of(source, List.of())
        .filter(changes -> changes.format().isDebezium())
        .isEmpty()) {
      throw source.errorAt(
          "format",
          "a mirror needs the 'connector' postgres or mysql, or else kafka or filesystem with the"
              + " 'format' debezium-json or debezium-avro-confluent.");
    }
    Map<String, String> options = new LinkedHashMap<>(source.values());
    if ("kafka".equals(options.get("connector"))) {
      options.putIfAbsent("scan.startup.mode", "earliest-offset");
      options.putIfAbsent("scan.topic-partition-discovery.interval", "10s");
    }
    return source.with(options);
  }

  private static Collection<YamlNode> byTable(@Nullable YamlNode node) {
    Collection<YamlNode> tables = node == null ? List.of() : node.entries().values();
    for (YamlNode table : tables) {
      if (!table.name().contains(".")) {
        throw table.error(
            "'"
                + table.name()
                + "' must name a table as <database>.<table>, such as public."
                + table.name()
                + ".");
      }
    }
    return tables;
  }

  /** A list of expressions matches what any of them does. */
  private static @Nullable Pattern pattern(@Nullable YamlNode node) {
    try {
      return node == null
          ? null
          : ChangeOptions.pattern(
              node.name(),
              node.items().stream()
                  .map(item -> "(?:" + ChangeOptions.pattern(node.name(), item.text()) + ")")
                  .collect(Collectors.joining("|")));
    } catch (IllegalArgumentException e) {
      throw requireNonNull(node).error(String.valueOf(e.getMessage()));
    }
  }

  private static <T> T at(JobFile.Section section, Supplier<T> step) {
    try {
      return step.get();
    } catch (ConfigException e) {
      throw section.errorAt(e.key(), String.valueOf(e.getMessage()));
    }
  }
}
