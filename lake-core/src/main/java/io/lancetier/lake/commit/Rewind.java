package io.lancetier.lake.commit;

import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.history.SinkPosition;
import java.util.List;
import java.util.Optional;

/**
 * Restored state that is neither the table's tip nor pending on top of it.
 *
 * @param what what happened, as a clause about the table
 * @param unlanded the state's pending commits that the table does not show
 * @param rollbackTarget the last version before the first commit that the state knows nothing of,
 *     if a rollback can mend this
 */
record Rewind(String what, List<Commit> unlanded, Optional<Long> rollbackTarget) {

  static Optional<Rewind> find(Snapshot latest, TableState state) {
    SinkHistory history = new SinkHistory(latest, state.landed());
    SinkPosition actual = history.actual();
    List<Commit> unlanded =
        state.pending().stream().dropWhile(commit -> actual.holds(commit.id())).toList();
    long shared = state.landed().sequence() + state.pending().size() - unlanded.size();
    Optional<String> loss = history.loss();
    if (loss.isPresent()) {
      return Optional.of(new Rewind(loss.get(), unlanded, Optional.empty()));
    }
    if (actual.sequence() > shared) {
      String what =
          "it holds this sink's commits up to number %d, and the restored state knows only those up to %d. The state is older than the table, or another job went on from it"
              .formatted(actual.sequence(), shared);
      return Optional.of(
          new Rewind(what, unlanded, history.versionOf(shared + 1).map(version -> version - 1)));
    }
    return unlanded.stream()
        .findFirst()
        .flatMap(commit -> history.whyOutcomeUnknown(commit, true))
        .map(why -> new Rewind(why, unlanded, Optional.empty()));
  }
}
