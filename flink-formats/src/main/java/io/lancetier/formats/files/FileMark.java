package io.lancetier.formats.files;

import com.fasterxml.jackson.annotation.JsonProperty;
import org.jspecify.annotations.Nullable;

/**
 * How far one file of a watched folder has been read. The mark follows the file's records, and its
 * name is only where they were last seen.
 *
 * @param id grows with each new file
 * @param stamp the file's when it was last read
 * @param done whether it had no more than {@code read} then
 * @param lost set while the records are under no known name
 */
record FileMark(
    @JsonProperty("id") long id,
    @JsonProperty("name") String name,
    @JsonProperty("stamp") Stamp stamp,
    @JsonProperty("read") Tally.Sum read,
    @JsonProperty("done") boolean done,
    @JsonProperty("lost") @Nullable Lost lost) {

  /**
   * When the records were missed.
   *
   * @param replaced whether a file of the name has been there ever since
   */
  record Lost(@JsonProperty("at") long at, @JsonProperty("replaced") boolean replaced) {}

  /** A number of records, and their hash. */
  record Position(long count, long hash) {}

  FileMark lose(long now, boolean replaced) {
    return new FileMark(id, name, stamp, read, false, new Lost(now, replaced));
  }

  /** What a file must start with to be this one. A last line without its end may have gone on. */
  Position expectedOf(Stamp file) {
    Long before = read.beforeDoubt();
    return before != null && file.grewFrom(stamp)
        ? new Position(read.count() - 1, before)
        : new Position(read.count(), read.hash());
  }
}
