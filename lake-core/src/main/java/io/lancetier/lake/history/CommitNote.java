package io.lancetier.lake.history;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.table.HistoryEntry;
import java.util.Optional;

/**
 * What a commit says of itself in its transaction's properties. It lasts as long as that version.
 *
 * @param time milliseconds since the epoch
 */
public record CommitNote(
    @JsonProperty("id") CommitId id,
    @JsonProperty("rows") long rows,
    @JsonProperty("overwrite") boolean overwrite,
    @JsonProperty("time") long time) {
  public static final String KEY = "lance_tier.commit";
  public static final StoredJson<CommitNote> JSON =
      new StoredJson<>("note of a commit", CommitNote.class, 1);

  /** The transaction property that marks a version in which rows have expired. */
  public static final String EXPIRY_KEY = "lance_tier.expired";

  /**
   * The transaction property that marks the commits around a savepoint or a restart. Cleanup keeps
   * what a rollback to that point needs.
   */
  public static final String SAVEPOINT_KEY = "lance_tier.savepoint";

  /** The transaction property that marks a version in which rows have only got their vectors. */
  public static final String VECTORS_KEY = "lance_tier.embedded";

  /** The transaction property that holds the id of a SQL statement. */
  public static final String STATEMENT_KEY = "lance_tier.statement";

  /**
   * The transaction property that names the operator's command which made a version, followed by a
   * space and an id.
   */
  public static final String COMMAND_KEY = "lance_tier.command";

  /** The note of any sink, unless a newer release wrote it in a newer format. */
  public static Optional<CommitNote> of(HistoryEntry entry) {
    return JSON.findUnlessNewer(entry.properties(), KEY);
  }

  public static Optional<CommitNote> of(HistoryEntry entry, String sink) {
    return JSON.findOfSink(entry.properties(), KEY, sink)
        .filter(note -> note.id.sink().equals(sink));
  }

  /** Whether the change replaced all of the table's rows. */
  public static boolean overwrites(HistoryEntry entry) {
    return entry.kind() == HistoryEntry.Kind.OVERWRITE
        || of(entry).filter(CommitNote::overwrite).isPresent()
        || JSON.newer(entry.properties(), KEY)
            .filter(note -> note.path("overwrite").asBoolean())
            .isPresent();
  }
}
