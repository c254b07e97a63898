package io.lancetier.formats.files;

import io.lancetier.formats.input.FileCursor;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import org.apache.commons.io.FilenameUtils;
import org.jspecify.annotations.Nullable;

/**
 * How a file without a mark compares with the files that start with the same record. It may be one
 * of them under a new name, a copy that is about to take one's place, or a file of its own.
 */
final class Likeness {
  private final Sighting file;
  private final List<FileMark> held = new ArrayList<>();
  private final List<FileMark> longer = new ArrayList<>();
  private @Nullable FileMark edited;

  private Likeness(Sighting file) {
    this.file = file;
  }

  static Likeness of(Sighting file, Watch watch, Ledger ledger) throws IOException {
    Likeness likeness = new Likeness(file);
    try (FileCursor records = watch.format().open(file.path, file.stamp().size(), Long.MAX_VALUE)) {
      FileCursor.Entry first = records.next();
      if (first != null) {
        Tally tally = new Tally();
        tally.add(first);
        List<FileMark> alike =
            ledger.startingWith(tally.hash()).stream()
                .filter(mark -> mayBecome(mark, file, watch, ledger))
                .sorted(Comparator.comparingLong(mark -> mark.expectedOf(file.stamp()).count()))
                .toList();
        FileMark former =
            alike.stream()
                .filter(
                    mark -> isReplacedBy(mark, file, ledger) && mark.read().last() != first.hash())
                .findFirst()
                .orElse(null);
        likeness.compare(records, tally, new ArrayDeque<>(alike), former);
      }
    }
    return likeness;
  }

  /**
   * Equal records do not make one file of two: a folder may get the same small file every day. So a
   * mark that is lost goes only to a file that its time, its name or its inode links to it.
   */
  private static boolean mayBecome(FileMark mark, Sighting file, Watch watch, Ledger ledger) {
    FileMark.Lost lost = mark.lost();
    Stamp stamp = file.stamp();
    if (lost == null || stamp.modified() == mark.stamp().modified()) {
      return true;
    }
    if (mark.name().equals(file.name) && ledger.isSucceeded(mark)) {
      return false;
    }
    if (isReplacedBy(mark, file, ledger)) {
      return true;
    }
    boolean grew = stamp.grewFrom(mark.stamp());
    if (!isNamedAfter(mark.name(), file.name)) {
      // The inode of a file that was deleted goes to the next new one.
      return grew && Stamp.existedAt(file.path, mark.stamp().changed());
    }
    return grew
        || (mark.read().count() > 1 && stamp.modified() <= lost.at() + watch.quiet().toMillis());
  }

  /** As app.log.1, app-2026-01-31.log.gz and old/app.log are after app.log. */
  private static boolean isNamedAfter(String original, String other) {
    String stem = FilenameUtils.getBaseName(original);
    return FilenameUtils.getName(other).matches(Pattern.quote(stem) + "(?s)([-._].*)?");
  }

  private static boolean isReplacedBy(FileMark mark, Sighting file, Ledger ledger) {
    FileMark.Lost lost = mark.lost();
    return lost != null
        && lost.replaced()
        && mark.name().equals(file.name)
        && !ledger.isSucceeded(mark);
  }

  /** Reads on while any of {@code open}, which are sorted by length, can still match. */
  private void compare(
      FileCursor records, Tally tally, Deque<FileMark> open, @Nullable FileMark former)
      throws IOException {
    while (true) {
      while (!open.isEmpty() && open.getFirst().expectedOf(file.stamp()).count() <= tally.count()) {
        FileMark mark = open.removeFirst();
        if (mark.expectedOf(file.stamp()).hash() == tally.hash()) {
          held.add(mark);
        }
      }
      if (Long.bitCount(tally.count()) == 1) {
        open.removeIf(mark -> tally.departsFrom(mark.read()));
      }
      FileCursor.Entry next =
          open.isEmpty() && (former == null || edited != null) ? null : records.next();
      if (next == null) {
        longer.addAll(open);
        return;
      }
      tally.add(next);
      edited = former != null && next.hash() == former.read().last() ? former : edited;
    }
  }

  /** The lost file that this one is. Of several, the longest, and then that of its inode. */
  Optional<FileMark> movedFrom() {
    return held.stream()
        .filter(mark -> mark.lost() != null)
        .max(
            Comparator.comparingLong((FileMark mark) -> mark.read().count())
                .thenComparing(mark -> mark.stamp().inode() == file.stamp().inode()));
  }

  /** The files that are still there, and all of whose records this one has too. */
  List<FileMark> originals() {
    return held.stream().filter(mark -> mark.lost() == null).toList();
  }

  /** Whether it may yet turn out to be another file, once it is written or its original is gone. */
  boolean isUndecided() {
    return !file.isQuiet() && (!longer.isEmpty() || (!held.isEmpty() && !file.hasWaited(1)));
  }

  /** The file of this name whose first and last records it has, with others between them. */
  Optional<FileMark> editOf() {
    return Optional.ofNullable(edited);
  }
}
