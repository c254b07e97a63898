package io.lancetier.formats.files;

import io.lancetier.formats.input.FileCursor;
import io.lancetier.formats.value.Notices;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.table.data.RowData;

/** Reads the records of a file that lie beyond its mark. */
final class NewRecords {
  private static final int BATCH_ROWS = 256;
  private static final int BATCH_BYTES = 1 << 20;

  private final Watch watch;
  private final Advance.Taker out;

  NewRecords(Watch watch, Advance.Taker out) {
    this.watch = watch;
    this.out = out;
  }

  /**
   * Returns false, having passed nothing on, if the file does not start with the mark's records.
   */
  boolean read(Sighting file, FileMark mark) throws IOException, InterruptedException {
    FileMark.Position expected = mark.expectedOf(file.stamp());
    try (FileCursor records =
        watch.format().open(file.path, file.stamp().size(), expected.count())) {
      Tally tally = new Tally();
      while (tally.count() < expected.count()) {
        FileCursor.Entry known = records.next();
        if (known == null || tally.departsFrom(mark.read())) {
          // Half a character after a record that had no line end spoils it for a moment.
          return known == null
              && records.shortfall().isPresent()
              && file.stamp().grewFrom(mark.stamp());
        }
        tally.add(known);
      }
      if (tally.hash() != expected.hash()) {
        return false;
      }
      passOn(file, mark, records, tally);
      return true;
    }
  }

  private void passOn(Sighting file, FileMark mark, FileCursor records, Tally tally)
      throws IOException, InterruptedException {
    RowData metadata =
        FileMetadata.valuesOf(
            watch.metadata(), file.path, file.stamp().size(), file.stamp().modified());
    List<RowData> rows = new ArrayList<>();
    long bytes = 0;
    FileCursor.Entry next = records.next();
    for (; next != null && (!next.doubtful() || file.isFinished()); next = records.next()) {
      boolean again = tally.count() < mark.read().count();
      if (again && tally.hashWith(next) == mark.read().hash()) {
        tally.add(next);
        continue;
      }
      if (again) {
        Notices.warn(
            "the last line of %s was read without its end, after 'source.quiet-time', and then went on. Record %d is now read again, whole."
                .formatted(file.path.getPath(), mark.read().count()));
      }
      tally.add(next);
      rows.add(FileMetadata.join(watch.format().output(next.row()), metadata));
      bytes += next.size();
      if (rows.size() >= BATCH_ROWS || bytes >= BATCH_BYTES) {
        advance(file, mark, rows, tally, false);
        rows = new ArrayList<>();
        bytes = 0;
      }
    }
    if (tally.count() >= Math.max(1, mark.read().count())) {
      advance(file, mark, rows, tally, next == null && records.shortfall().isEmpty());
    }
    if (file.isQuiet()) {
      records
          .shortfall()
          .ifPresent(why -> Notices.warn(why + " The job waits for the rest of that file."));
    }
  }

  private void advance(Sighting file, FileMark mark, List<RowData> rows, Tally tally, boolean done)
      throws InterruptedException {
    if (!rows.isEmpty()) {
      file.gaveRecords();
    }
    FileMark moved = new FileMark(mark.id(), file.name, file.stamp(), tally.sum(), done, null);
    out.take(new Advance(rows, List.of(moved), List.of()));
  }
}
