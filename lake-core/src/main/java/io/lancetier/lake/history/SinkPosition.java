package io.lancetier.lake.history;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.table.HistoryEntry;
import io.lancetier.engine.table.Lineage;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * How far a sink has come in a table: which of its commits have landed, and in which version the
 * last one did.
 *
 * <p>The sink keeps its position in Flink's state. A copy in the table's metadata lets it tell,
 * after cleanup has removed the versions, whether a restored commit has landed and whether another
 * job has gone on from the same state.
 *
 * @param runs the most recent runs, oldest first
 * @param version the version that holds the last commit
 * @param through no version up to this one holds a later commit of the sink
 * @param time when the last commit landed, in milliseconds since the epoch
 * @param finished whether the sink's input has ended
 */
public record SinkPosition(
    @JsonProperty("sink") String sink,
    @JsonProperty("runs") List<Run> runs,
    @JsonProperty("version") long version,
    @JsonProperty("through") long through,
    @JsonProperty("time") long time,
    @JsonProperty("finished") boolean finished) {
  public static final String KEY_PREFIX = "lance_tier.sink.";
  public static final StoredJson<SinkPosition> JSON =
      new StoredJson<>("position of a sink", SinkPosition.class, 1);

  private static final int MOST_RUNS = 32;

  /**
   * Consecutive commits that one attempt prepared. Storing ranges keeps a position small, however
   * many commits there have been.
   */
  public record Run(
      @JsonProperty("attempt") String attempt,
      @JsonProperty("first") long first,
      @JsonProperty("last") long last) {}

  public static SinkPosition empty(String sink, long through) {
    return new SinkPosition(sink, List.of(), 0, through, 0, false);
  }

  public static Optional<SinkPosition> stored(Map<String, String> metadata, String sink) {
    return JSON.find(metadata, KEY_PREFIX + sink);
  }

  /**
   * Every sink's stored position, moved on by the commits in {@code lineage}. Records of a newer
   * format are left out.
   */
  public static Map<String, SinkPosition> all(Map<String, String> metadata, Lineage lineage) {
    Map<String, SinkPosition> positions = new TreeMap<>();
    for (String key : metadata.keySet()) {
      if (key.startsWith(KEY_PREFIX)) {
        JSON.findUnlessNewer(metadata, key)
            .ifPresent(position -> positions.put(key.substring(KEY_PREFIX.length()), position));
      }
    }
    for (HistoryEntry entry : lineage.entries()) {
      CommitNote.of(entry)
          .ifPresent(
              note -> {
                String sink = note.id().sink();
                positions.put(
                    sink,
                    positions
                        .getOrDefault(sink, empty(sink, 0))
                        .after(note.id(), entry.version(), note.time()));
              });
    }
    return positions;
  }

  public String key() {
    return KEY_PREFIX + sink;
  }

  /** The sequence of the last commit, or 0. */
  public long sequence() {
    return runs.isEmpty() ? 0 : runs.get(runs.size() - 1).last;
  }

  public Optional<CommitId> last() {
    return runs.isEmpty()
        ? Optional.empty()
        : Optional.of(new CommitId(sink, sequence(), runs.get(runs.size() - 1).attempt));
  }

  /** An attempt's commits land in order, and a version that holds several names only the last. */
  public boolean holds(CommitId id) {
    return runs.stream()
        .anyMatch(run -> run.attempt.equals(id.attempt()) && id.sequence() <= run.last);
  }

  /** This position once {@code id} has landed. It only ever moves forward. */
  public SinkPosition after(CommitId id, long landedAt, long landedTime) {
    if (id.sequence() <= sequence()) {
      return this;
    }
    List<Run> more = new ArrayList<>(runs);
    boolean sameRun = last().filter(last -> last.attempt().equals(id.attempt())).isPresent();
    more.add(
        new Run(
            id.attempt(),
            sameRun ? more.remove(more.size() - 1).first : id.sequence(),
            id.sequence()));
    return new SinkPosition(
        sink,
        List.copyOf(more.subList(Math.max(0, more.size() - MOST_RUNS), more.size())),
        landedAt,
        Math.max(through, landedAt),
        landedTime,
        false);
  }

  public SinkPosition seenThrough(long seen) {
    return new SinkPosition(sink, runs, version, Math.max(through, seen), time, finished);
  }

  public SinkPosition seenOnlyBefore(long next) {
    return new SinkPosition(sink, runs, version, Math.min(through, next - 1), time, finished);
  }

  public SinkPosition finishing() {
    return new SinkPosition(sink, runs, version, through, time, true);
  }
}
