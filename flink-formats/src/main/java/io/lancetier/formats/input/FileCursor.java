package io.lancetier.formats.input;

import io.lancetier.engine.LakeException;
import io.lancetier.formats.value.BadRecords;
import io.lancetier.formats.value.JsonValues;
import io.lancetier.lake.write.BadRowException;
import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.util.Optional;
import java.util.zip.ZipException;
import org.apache.flink.table.data.RowData;
import org.jspecify.annotations.Nullable;

/**
 * Steps through the records of a file that may still be growing. It reads one record ahead, to know
 * which is the last, and holds that back if its end is missing.
 */
public final class FileCursor implements Closeable {
  /**
   * One record.
   *
   * @param doubtful whether it is a line without its end, which may be whole or not
   */
  public record Entry(RowData row, int hash, int size, boolean doubtful) {}

  /** Starts reading. */
  interface Opening {
    FileRecords open() throws IOException;
  }

  private final InputFile file;
  private final @Nullable Integer checksum;
  private @Nullable FileRecords records;
  private @Nullable Entry ahead;
  private @Nullable String aheadJson;
  private @Nullable LakeException failure;
  private @Nullable String shortfall;

  /** With a {@code checksum}, that stands for the text of each record. */
  FileCursor(InputFile file, @Nullable Integer checksum, Opening opening) throws IOException {
    this.file = file;
    this.checksum = checksum;
    try {
      records = opening.open();
    } catch (LakeException e) {
      note(e);
    } catch (EOFException e) {
      note(file.damaged(e));
    }
    try {
      readAhead();
    } catch (IOException | RuntimeException e) {
      close();
      throw e;
    }
  }

  /** The next record, or null after the last that is not known to be cut short. */
  public @Nullable Entry next() throws IOException {
    Entry entry = ahead;
    String json = aheadJson;
    if (entry == null) {
      if (failure != null) {
        throw failure;
      }
      return null;
    }
    readAhead();
    if (ahead != null || failure != null || shortfall != null || !file.endsInLine()) {
      return entry;
    }
    if (json == null ? BadRecords.isCarried(entry.row()) : !isWholeObject(json)) {
      shortfall = file.name() + " ends in the middle of a line.";
      return null;
    }
    return new Entry(entry.row(), entry.hash(), entry.size(), json == null);
  }

  /** At the end: what shows that more is to come. */
  public Optional<String> shortfall() {
    return Optional.ofNullable(shortfall);
  }

  private void readAhead() throws IOException {
    ahead = null;
    if (records == null) {
      return;
    }
    try {
      RowData row = records.read();
      if (row != null) {
        ahead =
            new Entry(row, checksum == null ? records.textHash() : checksum, records.size(), false);
        aheadJson = records.json();
      }
    } catch (LakeException e) {
      note(e);
    } catch (EOFException | ZipException e) {
      note(file.damaged(e));
    } catch (OutOfMemoryError e) {
      throw file.tooLarge(e);
    }
  }

  private void note(LakeException problem) {
    // Half of a header names the wrong columns.
    if (problem instanceof CutShortException || file.endsInFirstLine()) {
      shortfall = problem.getMessage();
    } else {
      failure = problem;
    }
  }

  private static boolean isWholeObject(String json) {
    try {
      return json.stripLeading().startsWith("{")
          && !JsonValues.whole(json, "", parser -> parser.skipChildren().currentToken())
              .isStructStart();
    } catch (BadRowException cutShort) {
      return false;
    }
  }

  @Override
  public void close() throws IOException {
    if (records != null) {
      records.close();
    }
  }
}
