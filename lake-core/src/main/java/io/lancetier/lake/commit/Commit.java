package io.lancetier.lake.commit;

import io.lancetier.lake.write.Changes;
import java.util.List;

/**
 * One checkpoint's changes to one table.
 *
 * @param baseVersion was seen before the stamping, so only later versions can hold this commit
 * @param key the primary key; empty for appends
 * @param overlapping whether two of the changes can share a key
 * @param changes in the order in which they arrived
 */
public record Commit(
    CommitId id,
    long baseVersion,
    boolean overwrite,
    List<String> key,
    boolean overlapping,
    List<Changes> changes) {
  Commit restamped(CommitId newId, long newBase) {
    return new Commit(newId, newBase, overwrite, key, overlapping, changes);
  }
}
