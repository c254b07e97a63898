package io.lancetier.formats.files;

import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import org.apache.flink.core.fs.Path;
import org.jspecify.annotations.Nullable;

/** What the watcher has lately seen of a file that it has not read to its end. It is not saved. */
final class Sighting {
  /** Their files appear whole. */
  private static final Pattern OBJECT_STORES = Pattern.compile("s3[apn]?|gs|oss|abfss?|wasbs?");

  final String name;
  final Path path;

  private final long quietMillis;
  private Stamp stamp;
  private long now;
  private long unchangedSince;
  private long waitingSince;
  private @Nullable Attempt tried;

  /** Trying again gives the same result until one of these changes. */
  private record Attempt(Stamp stamp, boolean quiet, boolean overdue) {}

  Sighting(String name, Path path, Stamp stamp, long now, Duration quiet) {
    this.name = name;
    this.path = path;
    this.stamp = stamp;
    this.now = now;
    quietMillis = quiet.toMillis();
    unchangedSince = now;
    waitingSince = now;
  }

  void seen(Stamp current, long time) {
    unchangedSince = current.equals(stamp) ? unchangedSince : time;
    stamp = current;
    now = time;
  }

  Stamp stamp() {
    return stamp;
  }

  long now() {
    return now;
  }

  /** Whether nothing has been done to the file for a while, by its clock or by ours. */
  boolean isQuiet() {
    return now - Math.min(unchangedSince, TimeUnit.MICROSECONDS.toMillis(stamp.changed()))
        >= quietMillis;
  }

  /** Whether no more is expected to be written to the file. */
  boolean isFinished() {
    return isWhole() || isQuiet();
  }

  private boolean isWhole() {
    return OBJECT_STORES.matcher(String.valueOf(path.toUri().getScheme())).matches();
  }

  /** Whether the file has given no record for this many quiet times. */
  boolean hasWaited(int times) {
    return now - waitingSince >= times * quietMillis;
  }

  void gaveRecords() {
    waitingSince = now;
  }

  boolean isWorthTrying() {
    return !attempt().equals(tried);
  }

  void tried() {
    tried = attempt();
  }

  void tryAgain() {
    tried = null;
  }

  private Attempt attempt() {
    return new Attempt(stamp, isQuiet(), hasWaited(1));
  }
}
