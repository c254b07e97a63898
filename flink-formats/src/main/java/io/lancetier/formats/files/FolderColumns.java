package io.lancetier.formats.files;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lancetier.engine.LakeException;
import io.lancetier.formats.value.Lossless;
import io.lancetier.lake.write.BadRowException;
import java.io.IOException;
import java.net.URLDecoder;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.lang3.StringUtils;
import org.apache.flink.core.fs.Path;
import org.apache.flink.table.types.logical.LogicalType;
import org.jspecify.annotations.Nullable;

/**
 * The columns that Hive's layout keeps in the names of folders, as in {@code
 * day=2026-01-31/part-0.parquet}.
 */
public final class FolderColumns {
  /** Starts the metadata key of each. */
  public static final String PREFIX = "folder.";

  private static final String NULL = "__HIVE_DEFAULT_PARTITION__";
  private static final Pattern PAIR = Pattern.compile("([^=]+)=(.*)", Pattern.DOTALL);

  private FolderColumns() {}

  /** Each column's values among the folder's files, without nulls. */
  public static Map<String, Set<String>> of(Folder folder) throws IOException {
    Map<String, Set<String>> columns = new LinkedHashMap<>();
    for (String name : folder.list(false, false).keySet()) {
      in(name)
          .forEach(
              (key, value) ->
                  columns
                      .computeIfAbsent(key, first -> new HashSet<>())
                      .addAll(value.stream().toList()));
    }
    return columns;
  }

  /** The value for a file, or null if no folder above it has one. */
  static @Nullable Object valueOf(String key, LogicalType type, Path file) {
    try {
      return in(file.getPath())
          .getOrDefault(key, Optional.empty())
          .map(text -> Lossless.parse(text, type, key))
          .orElse(null);
    } catch (BadRowException e) {
      throw new LakeException(
          "The folder of "
              + file.getPath()
              + " does not fit the table: "
              + e.getMessage()
              + ". Rename it, or declare the column as STRING.");
    }
  }

  private static Map<String, Optional<String>> in(String file) {
    Map<String, Optional<String>> values = new LinkedHashMap<>();
    for (String folder : StringUtils.split(file.substring(0, file.lastIndexOf('/') + 1), '/')) {
      Matcher pair = PAIR.matcher(folder);
      if (pair.matches()) {
        values.put(
            unescaped(pair.group(1)),
            Optional.of(unescaped(pair.group(2)))
                .filter(value -> !value.equals(NULL) && !value.isEmpty()));
      }
    }
    return values;
  }

  /** A plus is itself, and so is a percent sign that starts no escape. */
  private static String unescaped(String text) {
    return URLDecoder.decode(
        text.replace("+", "%2B").replaceAll("%(?!\\p{XDigit}{2})", "%25"), UTF_8);
  }
}
