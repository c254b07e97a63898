package io.lancetier.cli.job;

import io.lancetier.engine.Spelling;
import io.lancetier.engine.store.TableLocation;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.lang3.StringUtils;
import org.apache.flink.configuration.IllegalConfigurationException;
import org.apache.flink.table.api.SqlParserException;
import org.apache.flink.table.api.TableException;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.catalog.exceptions.CatalogException;

/** Puts Flink's refusals of a job file in that file's terms. */
final class Refusals {
  private Refusals() {}

  /**
   * Reports Flink's refusal at the option that it names. Its outer messages list every option,
   * secrets too, so the innermost is used.
   */
  static <T> T blame(JobFile.Section section, Supplier<T> step) {
    try {
      return step.get();
    } catch (UsageException e) {
      throw e;
    } catch (IllegalArgumentException
        | IllegalStateException
        | IllegalConfigurationException
        | ValidationException
        | TableException
        | SqlParserException
        | CatalogException e) {
      Throwable cause = e;
      while (cause.getCause() != null
          && (cause.getCause() instanceof ValidationException
              || String.valueOf(cause.getMessage())
                  .matches("(?s).*(Table|Catalog) options are.*"))) {
        cause = cause.getCause();
      }
      throw section.error(
          TableLocation.hideSecrets(
              condense(
                  StrictFormats.inUsersWords(String.valueOf(cause.getMessage()), section.values())),
              section.values()));
    }
  }

  /** Reports any failure to look at a source's input at that source. */
  static <T> T ofInput(JobFile.Section source, Callable<T> step) {
    try {
      return step.call();
    } catch (ValidationException | IllegalArgumentException e) {
      throw source.error(
          TableLocation.hideSecrets(String.valueOf(e.getMessage()), source.values()));
    } catch (Exception e) {
      throw source.errorAt(
          "", TableLocation.hideSecrets(String.valueOf(e.getMessage()), source.values()));
    }
  }

  private static String hint(String option, List<String> supported) {
    String prefix = StringUtils.substringBefore(option, '.');
    return List.of("csv", "tsv", "json", "parquet").contains(prefix)
            && supported.stream().noneMatch(other -> other.startsWith(prefix + "."))
        ? " The source's format is not " + prefix + "."
        : Spelling.suggest(option, supported);
  }

  private static String condense(String message) {
    if (message.contains("Was expecting")) {
      return "this is not valid SQL. "
          + message.lines().findFirst().orElse("")
          + " A name that is a keyword goes in `backticks`.";
    }
    Matcher unknown =
        Pattern.compile(
                "(?s)Unsupported options found for '(.*?)'.*Unsupported"
                    + " options:\\s*(\\S+).*Supported options:(.*)")
            .matcher(message);
    if (unknown.find()) {
      return "the %s connector has no option '%s'.".formatted(unknown.group(1), unknown.group(2))
          + hint(unknown.group(2), unknown.group(3).strip().lines().toList());
    }
    Matcher missing =
        Pattern.compile(
                "Could not find any (format )?factory for identifier '(.*?)'( that implements"
                    + " '.*?Format)?")
            .matcher(message);
    if (missing.find()) {
      boolean format = missing.group(1) != null || missing.group(3) != null;
      return format
          ? StrictFormats.missing(missing.group(2))
          : "the 'connector' cannot be '%s'. Those built in include filesystem, kafka, upsert-kafka, fluss and datagen, and for a mirror postgres and mysql; for another, name its jar in LANCE_TIER_CLASSPATH, or put it in Flink's lib."
              .formatted(missing.group(2));
    }
    return message
        .strip()
        .replaceAll(":\\s*\\n\\s*", ": ")
        .replaceAll("\\s*\\n\\s*\\n\\s*", " ")
        .replaceAll("\\s*\\n\\s*", ", ");
  }
}
