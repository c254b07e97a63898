package io.lancetier.formats.value;

import io.lancetier.engine.schema.SchemaRules;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Warnings of the formats, which Flink gives no metric group. They go to the log, and to a command
 * in the same JVM.
 */
public final class Notices {
  private static final Logger LOG = LoggerFactory.getLogger(Notices.class);
  private static final List<Consumer<String>> FOLLOWERS = new CopyOnWriteArrayList<>();

  private static final List<Consumer<String>> NOTE_FOLLOWERS = new CopyOnWriteArrayList<>();

  private Notices() {}

  /** Passes each different warning on once, until the result is run. */
  public static Runnable follow(Consumer<String> follower) {
    Consumer<String> once = once(follower);
    FOLLOWERS.add(once);
    return () -> FOLLOWERS.remove(once);
  }

  public static void warn(String warning) {
    LOG.warn("{}", warning);
    FOLLOWERS.forEach(follower -> follower.accept(warning));
  }

  /** The same as {@link #follow} for what is only worth knowing. */
  public static Runnable followNotes(Consumer<String> follower) {
    NOTE_FOLLOWERS.add(follower);
    return () -> NOTE_FOLLOWERS.remove(follower);
  }

  public static void note(String note) {
    LOG.info("{}", note);
    NOTE_FOLLOWERS.forEach(follower -> follower.accept(note));
  }

  /** Passes each different warning on once. */
  public static Consumer<String> once(Consumer<String> follower) {
    Set<String> seen = ConcurrentHashMap.newKeySet();
    return warning -> {
      if (seen.size() < SchemaRules.MAX_FIELDS && seen.add(warning)) {
        follower.accept(warning);
      }
    };
  }
}
