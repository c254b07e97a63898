package io.lancetier.lake.commit;

import io.lancetier.lake.StoredJson;
import io.lancetier.lake.table.Change;
import java.util.Optional;

/**
 * What a commit says of itself in its transaction's properties. It lasts as long as that version.
 *
 * @param time milliseconds since the epoch
 */
public record CommitNote(CommitId id, long rows, boolean overwrite, long time) {
  public static final String KEY = "lance_tier.commit";
  public static final StoredJson<CommitNote> JSON =
      new StoredJson<>("note of a commit", CommitNote.class, 1);

  public static Optional<CommitNote> of(Change change) {
    return JSON.find(change.properties(), KEY);
  }

  static Optional<CommitNote> of(Change change, String sink) {
    return of(change).filter(note -> note.id.sink().equals(sink));
  }

  /** Whether the change replaced all of the table's rows. */
  static boolean overwrites(Change change) {
    return change.kind() == Change.Kind.OVERWRITE
        || of(change).filter(CommitNote::overwrite).isPresent();
  }
}
