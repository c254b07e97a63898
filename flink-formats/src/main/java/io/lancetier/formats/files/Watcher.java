package io.lancetier.formats.files;

import io.lancetier.engine.LakeException;
import io.lancetier.formats.value.Notices;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.LongSupplier;
import java.util.regex.Pattern;
import org.apache.flink.core.fs.FileStatus;
import org.apache.flink.core.fs.Path;

/**
 * Reads each record of a folder once, while programs append to its files, replace, rename, copy and
 * compress them. A file is known by its records, since names and inodes are both used again.
 */
final class Watcher {
  /** How long a file that has left the folder is known if it comes back. */
  private static final Duration MEMORY = Duration.ofDays(1);

  /** Programs write under these names, and leave them behind when they fail. */
  private static final Pattern DRAFT =
      Pattern.compile("(?is).*(\\.(tmp|temp|part|partial|filepart|crdownload|_COPYING_)|~)");

  /** Returns false if the folder has changed under it. */
  private interface Step {
    boolean take(Sighting file) throws IOException, InterruptedException;
  }

  private final Watch watch;
  private final Ledger ledger;
  private final LongSupplier clock;
  private final Advance.Taker out;
  private final NewRecords records;
  private final Map<String, Sighting> unread = new HashMap<>();
  private Map<String, FileStatus> listed = Map.of();
  private boolean listedOnce;

  Watcher(Watch watch, List<FileMark> saved, LongSupplier clock, Advance.Taker taker) {
    this.watch = watch;
    this.clock = clock;
    ledger = new Ledger(saved);
    out =
        advance -> {
          advance.marks().forEach(ledger::put);
          advance.forgotten().forEach(ledger::remove);
          taker.take(advance);
        };
    records = new NewRecords(watch, out);
  }

  /** Looks at the folder once. What is left of known files comes before any new file. */
  void scan() throws IOException, InterruptedException {
    long now = clock.getAsLong();
    try {
      listed = watch.folder().list(true, !listedOnce);
      listedOnce = true;
    } catch (IOException e) {
      Notices.warn("cannot list %s, and will try again: %s".formatted(watch.folder().root(), e));
      return;
    }
    noteLosses(now);
    List<Sighting> files = sight(now);
    Set<Sighting> tried = new HashSet<>();
    for (Sighting file : files) {
      if (file.isWorthTrying() && attempt(file, this::goOn)) {
        tried.add(file);
      }
    }
    for (Sighting file : files) {
      if (ledger.hasLost() && isUnknown(file) && tried.contains(file) && file.stamp().size() > 0) {
        attempt(file, this::follow);
      }
    }
    boolean behind = watch.inOrder() && files.stream().anyMatch(this::isHalfRead);
    for (Sighting file : files) {
      if (isUnknown(file) && behind && !file.hasWaited(2)) {
        continue;
      }
      if (tried.contains(file) && (!isUnknown(file) || attempt(file, this::begin))) {
        file.tried();
      }
      behind |= watch.inOrder() && !isRead(file.name, file.stamp()) && !file.isQuiet();
    }
    unread.values().removeIf(file -> isRead(file.name, file.stamp()));
  }

  private void noteLosses(long now) throws InterruptedException {
    List<FileMark> lost = new ArrayList<>();
    List<Long> forgotten = new ArrayList<>();
    for (FileMark mark : ledger.all()) {
      FileMark.Lost since = mark.lost();
      if (since != null && now - since.at() > MEMORY.toMillis()) {
        forgotten.add(mark.id());
      } else if (!listed.containsKey(mark.name()) && (since == null || since.replaced())) {
        lost.add(mark.lose(since == null ? now : since.at(), false));
      }
    }
    if (!lost.isEmpty() || !forgotten.isEmpty()) {
      // A copy that was held back may now be the only one.
      unread.values().forEach(Sighting::tryAgain);
      out.take(new Advance(List.of(), lost, forgotten));
    }
  }

  /** The files that may have more to give, in order. */
  private List<Sighting> sight(long now) throws IOException {
    unread.keySet().retainAll(listed.keySet());
    List<Sighting> files = new ArrayList<>();
    for (Map.Entry<String, FileStatus> entry : listed.entrySet()) {
      String name = entry.getKey();
      Path path = entry.getValue().getPath();
      Stamp stamp = Stamp.of(entry.getValue()).orElse(null);
      if (stamp == null || isRead(name, stamp)) {
        continue;
      }
      Sighting file =
          unread.computeIfAbsent(
              name, first -> new Sighting(name, path, stamp, now, watch.quiet()));
      file.seen(stamp, now);
      if (!isDraft(file)) {
        files.add(file);
      } else if (file.isQuiet() && file.isWorthTrying()) {
        file.tried();
        Notices.warn(path.getPath() + " has a temporary name, and is read once it has another.");
      }
    }
    return files;
  }

  private boolean isDraft(Sighting file) {
    return watch.folder().pattern() == null
        && isUnknown(file)
        && !file.path.getPath().equals(watch.folder().root().getPath())
        && DRAFT.matcher(file.name).matches();
  }

  private boolean isRead(String name, Stamp stamp) {
    return ledger.at(name).filter(mark -> mark.done() && mark.stamp().equals(stamp)).isPresent();
  }

  private boolean isUnknown(Sighting file) {
    return ledger.at(file.name).isEmpty();
  }

  private boolean isHalfRead(Sighting file) {
    return !isUnknown(file) && !isRead(file.name, file.stamp()) && !file.isQuiet();
  }

  /**
   * Returns false if the step is to be tried again. What cannot be read fails the job only once its
   * writer has had the time to finish it.
   */
  private boolean attempt(Sighting file, Step step) throws IOException, InterruptedException {
    try {
      return (!watch.format().showsItsEnd() && !file.isFinished()) || step.take(file);
    } catch (IOException | RuntimeException e) {
      if ((file.isQuiet() || file.hasWaited(1)) && isStill(file.path, file.stamp())) {
        throw e;
      }
      return false;
    }
  }

  /** Whether the file at {@code path} is that of {@code stamp}, which may have grown. */
  private static boolean isStill(Path path, Stamp stamp) throws IOException {
    try {
      return Stamp.of(path.getFileSystem().getFileStatus(path))
          .filter(current -> current.equals(stamp) || current.grewFrom(stamp))
          .isPresent();
    } catch (FileNotFoundException gone) {
      return false;
    }
  }

  /** Reads on in a known file, or finds that another has taken its name. */
  private boolean goOn(Sighting file) throws IOException, InterruptedException {
    FileMark mark = ledger.at(file.name).orElse(null);
    if (mark != null && !records.read(file, mark)) {
      out.take(new Advance(List.of(), List.of(mark.lose(file.now(), true)), List.of()));
    }
    return true;
  }

  /** Reads on in a file if it is a lost one. */
  private boolean follow(Sighting file) throws IOException, InterruptedException {
    Optional<FileMark> mark = Likeness.of(file, watch, ledger).movedFrom();
    return mark.isEmpty() || records.read(file, mark.get());
  }

  /** Reads a file from its start, once it is certain to be a new one. */
  private boolean begin(Sighting file) throws IOException, InterruptedException {
    if (file.stamp().size() == 0) {
      return true;
    }
    Likeness likeness = Likeness.of(file, watch, ledger);
    if (likeness.isUndecided()) {
      return true;
    }
    // The listing is as old as this scan, and the answers above are as old as the listing.
    boolean current = likeness.movedFrom().isEmpty() && isStill(file.path, file.stamp());
    for (FileMark original : likeness.originals()) {
      FileStatus place = listed.get(original.name());
      current &= place != null && isStill(place.getPath(), original.stamp());
    }
    if (!current) {
      return false;
    }
    Optional<FileMark> edited = likeness.editOf();
    if (edited.isPresent() && !watch.inOrder()) {
      throw new LakeException(
          "%s has changed within its first %d records, which the job has read already. Put those back as they were, or give the file another name to have all of it read."
              .formatted(file.path.getPath(), edited.get().read().count()));
    }
    return records.read(
        file, new FileMark(ledger.nextId(), file.name, file.stamp(), Tally.Sum.NONE, false, null));
  }
}
