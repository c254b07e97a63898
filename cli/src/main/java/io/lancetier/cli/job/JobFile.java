package io.lancetier.cli.job;

import io.lancetier.engine.Spelling;
import io.lancetier.engine.store.TableLocation;
import io.lancetier.formats.stream.MirrorReader;
import io.lancetier.lake.config.Warehouse;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A job file, checked as far as that is possible without starting it. */
public record JobFile(
    String name,
    Path stateDir,
    Section flink,
    List<SqlText> sql,
    List<TableJob> tables,
    List<Mirror> mirrors,
    InferredColumns.OfJob inferred) {
  private static final List<String> COMMON_SETTINGS =
      List.of(
          "parallelism.default",
          "execution.checkpointing.interval",
          "execution.checkpointing.dir",
          "execution.checkpointing.mode",
          "execution.runtime-mode",
          "pipeline.object-reuse");

  /** Options, with the places in the file where they stand. */
  public record Section(Map<String, String> values, Map<String, String> places, String place) {
    /** An error at the first key that {@code problem} mentions, or else at the section. */
    public UsageException error(String problem) {
      String at =
          places.entrySet().stream()
              .filter(
                  entry ->
                      Pattern.compile(
                              "(?<![\\w.-])" + Pattern.quote(entry.getKey()) + "(?![\\w-]|\\.\\w)")
                          .matcher(problem)
                          .find())
              .max(
                  Comparator.comparingInt(
                          (Map.Entry<String, String> entry) -> quotedRank(problem, entry.getKey()))
                      .thenComparingInt(entry -> entry.getKey().length()))
              .map(Map.Entry::getValue)
              .orElse(place);
      return new UsageException(at + ": " + problem);
    }

    /** A key in quotes is meant as a key, and the first one is the one at fault. */
    private static int quotedRank(String problem, String key) {
      int at = problem.indexOf("'" + key + "'");
      return at < 0 ? 0 : problem.length() - at;
    }

    UsageException errorAt(String key, String problem) {
      return new UsageException(places.getOrDefault(key, place) + ": " + problem);
    }

    Section with(Map<String, String> newValues) {
      return new Section(newValues, places, place);
    }

    @Override
    public String toString() {
      return "options at " + place;
    }
  }

  /**
   * One source and its table.
   *
   * @param uid follows from the sink's path as it is written, not from its place in the file
   */
  public record TableJob(
      Section source,
      Columns columns,
      @Nullable SqlText query,
      TableSink sink,
      Section sinkOptions,
      String uid) {
    /** Whether the table's columns follow the source's records. */
    public boolean grows() {
      return columns.inferred() && query == null && StrictFormats.grows(source.values());
    }

    /** The table's key, unless a query makes part of it. */
    List<String> sourceKey() {
      return columns.type().getFieldNames().containsAll(sink.key()) ? sink.key() : List.of();
    }
  }

  /**
   * One source of a whole database's changes, and its warehouse.
   *
   * @param sections all options that can hold a secret
   */
  public record Mirror(
      Section source,
      MirrorReader.Selection selection,
      Warehouse warehouse,
      List<Section> sections,
      String uid) {}

  /** Flink ignores a setting that it does not know, so a slip in a common one is pointed out. */
  public List<String> warnings() {
    return flink.places.entrySet().stream()
        .flatMap(
            entry ->
                Spelling.slipOf(entry.getKey(), COMMON_SETTINGS)
                    .map(
                        meant ->
                            "%s: Flink ignores '%s'. Did you mean '%s'?"
                                .formatted(entry.getValue(), entry.getKey(), meant))
                    .stream())
        .toList();
  }

  /** {@code text} without the secrets of this job. */
  public String hideSecrets(String text) {
    String hidden = TableLocation.hideSecrets(text, flink.values);
    for (TableJob table : tables) {
      hidden =
          TableLocation.hideSecrets(
              TableLocation.hideSecrets(hidden, table.source.values), table.sinkOptions.values);
    }
    for (Section section : mirrors.stream().flatMap(mirror -> mirror.sections.stream()).toList()) {
      hidden = TableLocation.hideSecrets(hidden, section.values);
    }
    for (SqlText statement :
        Stream.concat(
                sql.stream(), tables.stream().flatMap(table -> Stream.ofNullable(table.query)))
            .toList()) {
      hidden = TableLocation.hideSecrets(hidden, statement.options().values);
    }
    return hidden;
  }
}
