package io.lancetier.cli.command;

import static java.nio.file.StandardOpenOption.WRITE;

import io.lancetier.cli.job.JobFile;
import io.lancetier.cli.job.UsageException;
import io.lancetier.lake.config.EmbedSpec;
import io.lancetier.lake.config.OptionKey;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Which table properties each command obeys. It refuses the others, rather than ignore them. */
enum CommandOptions {
  SCAN(
      "scan",
      "read\\.(version|tag|as_of_timestamp|mode|filter|columns|limit|batch_size)"
          + "|vector\\.(metric|nprobes|refine_factor|ef)|spill_dir",
      "It takes the store's options, and those of read.* and vector.* that describe one query."),
  INSPECT(
      "inspect",
      "read\\.(version|tag|as_of_timestamp)|compaction\\.target_rows_per_fragment"
          + "|max_(rows|bytes)_per_file",
      "It takes the store's options, a version as read.version, read.tag or read.as_of_timestamp,"
          + " and the sizes that tell which fragments are small."),
  MAINTAIN(
      "maintain",
      "(index|indexing|compaction|cleanup|expiry)\\..*|maintenance\\.(?!enabled).*"
          + "|max_(rows|bytes)_per_file|max_key_memory|spill_dir",
      "It works on the latest version, and takes the store's options and those of maintenance."),
  ADMIN(
      "this command",
      "maintenance\\.task_(timeout|memory)|compaction\\.max_turn|max_(rows|bytes)_per_file|max_key_memory|spill_dir|dead_letter_path",
      "It takes the store's options, and the limits of memory, files and workers."),
  WRITE(
      "a table that is written",
      "(?!read\\.|vector\\.).*",
      "It is for reading a Lance table. To choose rows or columns here, give a job file a"
          + " 'query'.");

  private static final Pattern EVERYWHERE = Pattern.compile("path|retry_timeout|storage\\..*");

  private final String subject;
  private final Pattern obeyed;
  private final String advice;

  CommandOptions(String subject, String obeyed, String advice) {
    this.subject = subject;
    this.obeyed = Pattern.compile(obeyed);
    this.advice = advice;
  }

  static CommandOptions of(String command) {
    return Stream.of(values()).filter(own -> own.subject.equals(command)).findFirst().orElse(ADMIN);
  }

  /** Checks the keys of {@code -o}, as they were typed. */
  void check(Collection<String> keys) {
    objection(keys)
        .ifPresent(
            problem -> {
              throw new UsageException(problem);
            });
  }

  /** Checks the properties of each table that a job writes. */
  static void check(JobFile job) {
    // A mirror's first section is its source.
    List<JobFile.Section> sinks =
        Stream.concat(
                job.tables().stream().map(JobFile.TableJob::sinkOptions),
                job.mirrors().stream().flatMap(mirror -> mirror.sections().stream().skip(1)))
            .toList();
    for (JobFile.Section sink : sinks) {
      WRITE
          .objection(sink.values().keySet())
          .ifPresent(
              problem -> {
                throw sink.error(problem);
              });
    }
  }

  private Optional<String> objection(Collection<String> keys) {
    return keys.stream()
        .filter(typed -> !obeys(OptionKey.of(typed).canonical()))
        .findFirst()
        .map(typed -> "'%s' does not apply to %s. %s".formatted(typed, subject, advice));
  }

  private boolean obeys(String key) {
    if (EmbedSpec.isKey(key)) {
      return this == WRITE || this == MAINTAIN || (this == SCAN && !key.endsWith(".from"));
    }
    // Such a key starts with a column's name, which may well be "vector".
    boolean ofColumn =
        key.endsWith(OptionKey.VECTOR_SUFFIX)
            || OptionKey.isType(key)
            || key.endsWith(OptionKey.COMPRESSION_SUFFIX);
    return ofColumn
        ? this == WRITE
        : EVERYWHERE.matcher(key).matches() || obeyed.matcher(key).matches();
  }
}
