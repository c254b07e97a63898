package io.lancetier.lake.write;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.file.WrittenFile;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What one writer wrote for one table between two barriers.
 *
 * @param writer tells the writers of one job apart
 * @param deletedKeys files of key columns alone; they never become part of a version
 * @param form how the files are to be read
 * @param truncates whether the table was emptied before these changes; every writer hears of that
 *     between the same two barriers
 */
public record WriterOutput(
    @JsonProperty("writer") int writer,
    @JsonProperty("rows") List<WrittenFile> rows,
    @JsonProperty("deleted_keys") List<WrittenFile> deletedKeys,
    @JsonProperty("form") @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable Form form,
    @JsonProperty("truncates") @JsonInclude(JsonInclude.Include.NON_DEFAULT) boolean truncates) {
  /**
   * Without a form, the rows have all the columns of their files, and no key has two rows. The
   * deletes come before the rows.
   */
  public enum Form {
    /** Every change in its order. Rows can mark columns as unchanged. */
    LOG,
    /** The same, and the table's columns that the files lack are unchanged too. */
    LOG_KEEPING
  }

  public WriterOutput(int writer, List<WrittenFile> rows, List<WrittenFile> deletedKeys) {
    this(writer, rows, deletedKeys, null);
  }

  public WriterOutput(
      int writer, List<WrittenFile> rows, List<WrittenFile> deletedKeys, @Nullable Form form) {
    this(writer, rows, deletedKeys, form, false);
  }

  public static WriterOutput none(int writer) {
    return new WriterOutput(writer, List.of(), List.of());
  }

  /** What is left of outputs, in their order of arrival, after each writer's last truncate. */
  public static List<WriterOutput> sinceTruncate(List<WriterOutput> outputs) {
    List<WriterOutput> left = new ArrayList<>();
    for (WriterOutput output : outputs) {
      if (output.truncates) {
        left.removeIf(earlier -> earlier.writer == output.writer);
      }
      left.add(output);
    }
    return left;
  }

  /** The files that hold their rows. */
  public static List<WrittenFile> rowsOf(List<WriterOutput> outputs) {
    return outputs.stream().flatMap(output -> output.rows.stream()).toList();
  }

  public WriterOutput afterTruncate() {
    return new WriterOutput(writer, rows, deletedKeys, form, true);
  }

  public boolean changesRows() {
    return !rows.isEmpty() || !deletedKeys.isEmpty() || truncates;
  }
}
