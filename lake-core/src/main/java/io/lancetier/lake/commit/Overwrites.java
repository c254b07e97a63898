package io.lancetier.lake.commit;

import io.lancetier.engine.ConfigException;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.history.CommitNote;
import io.lancetier.lake.history.SinkPosition;

/**
 * Refuses whatever would keep an overwrite from replacing the table with the whole of its input.
 *
 * <p>An overwrite is its sink's first and only commit. Saved state does not name the write mode, so
 * its commits tell in which mode it was saved. State without commits suits either mode, because it
 * still holds every row that the sink has received.
 */
public final class Overwrites {
  private static final String START_ANEW =
      " To replace the table's rows, start the job without its state (--fresh).";

  private Overwrites() {}

  /** Refuses state that has made commits in the other write mode. */
  static void checkRestore(TableOptions options, TableState state) {
    if (!options.overwrites()) {
      if (state.pending().stream().anyMatch(Commit::overwrite)
          && !new LanceTable(options).withLatest(latest -> hasLanded(latest, state))) {
        throw refusal(
            options,
            "has 'write_mode' = append, and the restored state is about to replace the table's"
                + " rows. Restore it with 'write_mode' = overwrite, or start the job without its"
                + " state (--fresh).");
      }
    } else if (hasAppended(options, state)) {
      throw refusal(
          options,
          "has 'write_mode' = overwrite, and the restored state is of a sink that has appended part"
              + " of the input. To go on, set 'write_mode' = append."
              + START_ANEW);
    }
  }

  private static boolean hasLanded(Snapshot latest, TableState state) {
    return new SinkHistory(latest, state.landed()).actual().holds(state.pending().get(0).id());
  }

  private static boolean hasAppended(TableOptions options, TableState state) {
    SinkPosition landed = state.landed();
    if (landed.sequence() + state.pending().size() > 1) {
      return true;
    }
    if (landed.sequence() == 0) {
      return state.pending().stream().anyMatch(commit -> !commit.overwrite());
    }
    // If the version has been cleaned up, the mark that the input had ended has to do.
    return !new LanceTable(options)
        .withLatest(
            latest ->
                latest
                    .historyAt(landed.version())
                    .map(CommitNote::overwrites)
                    .orElseGet(
                        () ->
                            SinkPosition.stored(latest.metadata(), landed.sink())
                                .filter(SinkPosition::finished)
                                .isPresent()));
  }

  /**
   * With 'on_rewind' = append a sink goes on under a new id, without commits. After a finished
   * overwrite, it would then replace the table again, with no rows.
   */
  static void checkRecovery(TableOptions options, TableState saved, TableState recovered) {
    if (options.overwrites()
        && saved.lastPrepared().isPresent()
        && recovered.lastPrepared().isEmpty()) {
      throw alreadyReplaced(options);
    }
  }

  static ConfigException alreadyReplaced(TableOptions options) {
    return refusal(
        options,
        "has 'write_mode' = overwrite, and the restored state has replaced the table's rows"
            + " already. To add further rows, set 'write_mode' = append."
            + START_ANEW);
  }

  /**
   * For a sink that is new to a restored job, whose sources will not repeat what they have read.
   */
  public static ConfigException joinedLate(TableOptions options) {
    return refusal(
        options,
        "has 'write_mode' = overwrite and has no state in the restored job, so it would replace"
            + " the table with only the rest of the input."
            + START_ANEW);
  }

  static String drained(TableOptions options) {
    return "The sink for "
        + options.location()
        + " has 'write_mode' = overwrite, and draining would replace the table with the rows read"
        + " so far. The table is unchanged. Stop the job without --drain, or cancel it.";
  }

  private static ConfigException refusal(TableOptions options, String rest) {
    return new ConfigException(
        Property.WRITE_MODE.key(), "The sink for " + options.location() + " " + rest);
  }
}
