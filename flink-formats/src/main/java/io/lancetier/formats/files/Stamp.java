package io.lancetier.formats.files;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonProperty;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.attribute.FileTime;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.apache.flink.core.fs.FileStatus;

/**
 * What the file system says of a file. While it stays the same, so does the file.
 *
 * @param modified in milliseconds, as programs can set it
 * @param changed in microseconds, when anything was last done to the file; no program can set it
 * @param inode 0 where the file system has none
 */
record Stamp(
    @JsonProperty("size") long size,
    @JsonProperty("modified") long modified,
    @JsonProperty("changed") long changed,
    @JsonProperty("inode") long inode) {

  /** Nothing if the file has gone. */
  static Optional<Stamp> of(FileStatus file) throws IOException {
    if (file.getPath().getFileSystem().isDistributedFS()) {
      long time = file.getModificationTime();
      return Optional.of(new Stamp(file.getLen(), time, TimeUnit.MILLISECONDS.toMicros(time), 0));
    }
    try {
      Map<String, Object> local =
          Files.readAttributes(
              java.nio.file.Path.of(file.getPath().getPath()),
              "unix:size,lastModifiedTime,ctime,ino");
      return Optional.of(
          new Stamp(
              (Long) requireNonNull(local.get("size")),
              ((FileTime) requireNonNull(local.get("lastModifiedTime"))).toMillis(),
              ((FileTime) requireNonNull(local.get("ctime"))).to(TimeUnit.MICROSECONDS),
              (Long) requireNonNull(local.get("ino"))));
    } catch (NoSuchFileException gone) {
      return Optional.empty();
    }
  }

  /**
   * Whether a local file had been created by {@code micros}. Where Java cannot tell, it gives the
   * time of the last write, so a file that was written to since then had not.
   */
  static boolean existedAt(org.apache.flink.core.fs.Path file, long micros) {
    try {
      Object created = Files.getAttribute(java.nio.file.Path.of(file.getPath()), "creationTime");
      return ((FileTime) created).to(TimeUnit.MICROSECONDS) <= micros;
    } catch (IOException gone) {
      return false;
    }
  }

  /** Whether this can be the file of {@code earlier}, with more written to it. */
  boolean grewFrom(Stamp earlier) {
    return inode != 0 && inode == earlier.inode && size > earlier.size;
  }
}
