package io.lancetier.engine.file;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.schema.FileFormat;

/**
 * A finished file in the table's data folder that no version names yet.
 *
 * @param bytes its size on disk where the store is local, and otherwise the size of the Arrow data
 *     in it
 * @param rowBytes the Arrow bytes of a row in its widest batch, which compression can hide
 */
public record WrittenFile(
    @JsonProperty("name") String name,
    @JsonProperty("format") FileFormat format,
    @JsonProperty("rows") long rows,
    @JsonProperty("bytes") long bytes,
    @JsonProperty("row_bytes") long rowBytes) {
  public WrittenFile {
    // Stored JSON reads an unknown value as null.
    requireNonNull(format, "a data file has a format that only a newer release knows");
  }
}
