package io.lancetier.lake.commit;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.history.CommitId;
import io.lancetier.lake.history.SinkPosition;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Brings restored state and its tables back in line, as {@code on_rewind} says. Doing so again
 * after a failover changes nothing.
 */
final class Recovery {
  static final String APPEND_OR_FRESH =
      "To go on from the job's state and accept that rows may be repeated or missing, restore it"
          + " with 'on_rewind' = append. Or start the job without its state (--fresh).";

  private static final Logger LOG = LoggerFactory.getLogger(Recovery.class);

  /** A table, with the sink's state for it. */
  record Part(TableOptions options, TableState state) {
    LanceTable table() {
      return new LanceTable(options);
    }

    Optional<Rewind> rewind() {
      return table().withLatest(latest -> Rewind.find(latest, state));
    }
  }

  private Recovery() {}

  /**
   * Returns the states to go on from. The first part is the sink's own table, and any other holds
   * its dead letters.
   */
  static List<TableState> run(List<Part> parts) {
    parts.forEach(part -> Rollback.verify(part.table(), part.state.landed()));
    Part main = parts.get(0);
    if (main.options.get(Property.ON_REWIND) == Property.OnRewind.APPEND) {
      return parts.stream().map(Recovery::append).toList();
    }
    Map<Part, Rewind> rewinds = new LinkedHashMap<>();
    parts.forEach(part -> part.rewind().ifPresent(rewind -> rewinds.put(part, rewind)));
    if (!rewinds.isEmpty()) {
      rollBackOrRefuse(main, rewinds);
      // The old receipts name commits that are undone.
      rewinds
          .keySet()
          .forEach(part -> new Receipt(part.state.landed(), List.of()).write(part.table()));
    }
    return parts.stream().map(Part::state).toList();
  }

  private static void rollBackOrRefuse(Part main, Map<Part, Rewind> rewinds) {
    Map.Entry<Part, Rewind> first = rewinds.entrySet().iterator().next();
    String situation =
        "The restored state does not match the table "
            + first.getKey().table()
            + ": "
            + first.getValue().what()
            + ". ";
    List<Rollback> rollbacks = new ArrayList<>();
    for (Map.Entry<Part, Rewind> entry : rewinds.entrySet()) {
      Part part = entry.getKey();
      Optional<Rollback> rollback =
          entry
              .getValue()
              .rollbackTarget()
              .map(target -> new Rollback(part.options, part.state.landed().sink(), target));
      Optional<String> obstacle =
          rollback.isEmpty()
              ? Optional.of("its history does not lead back to that state")
              : part.table().withLatest(rollback.get()::obstacle);
      if (obstacle.isPresent()) {
        throw new LakeException(
            situation
                + "A rollback of "
                + part.table()
                + " is not possible: "
                + obstacle.get()
                + ". "
                + APPEND_OR_FRESH);
      }
      // The sink's own table goes last: while it is at the named version, a failover can finish the
      // work.
      rollbacks.add(0, rollback.orElseThrow());
    }
    Optional<Long> named =
        main.options
            .find(Property.ROLLBACK_FROM_VERSION)
            .filter(version -> main.options.get(Property.ON_REWIND) == Property.OnRewind.ROLLBACK);
    Consumer<Snapshot> requireConsent =
        latest -> {
          if (named
              .filter(version -> Rollback.onlyMetadata(latest, version, latest.version()))
              .isEmpty()) {
            throw new LakeException(
                situation
                    + named
                        .map(
                            version ->
                                "'rollback_from_version' is "
                                    + version
                                    + ", but the table is at version "
                                    + latest.version()
                                    + ", so nothing was rolled back. ")
                        .orElse("")
                    + "Choose one: restore the job's newest state; set 'on_rewind' = rollback and"
                    + " 'rollback_from_version' = "
                    + latest.version()
                    + " to remove the later rows and write them again; or set 'on_rewind' = append"
                    + " to keep them and accept repeats.");
          }
        };
    main.table()
        .withLatest(
            latest -> {
              requireConsent.accept(latest);
              return true;
            });
    for (Rollback rollback : rollbacks) {
      rollback.run(
          rollback.table().location().equals(main.options.location())
              ? requireConsent
              : latest -> {});
    }
  }

  /**
   * Goes on under a new sink id. That id follows from the state, so after a failover the same one
   * is found again.
   */
  private static TableState append(Part start) {
    Part part = start;
    for (Optional<Rewind> rewind = part.rewind(); rewind.isPresent(); rewind = part.rewind()) {
      TableState state = part.state;
      String lineage =
          state.landed().sink()
              + state.lastPrepared().map(id -> "/" + id.sequence() + "/" + id.attempt()).orElse("");
      String sink = UUID.nameUUIDFromBytes(lineage.getBytes(UTF_8)).toString();
      LOG.warn("Appending to {} as sink {}, although {}", part.table(), sink, rewind.get().what());
      long base = register(part.table(), sink);
      List<Commit> pending = new ArrayList<>();
      rewind
          .get()
          .unlanded()
          .forEach(
              commit ->
                  pending.add(commit.withId(new CommitId(sink, pending.size() + 1L, sink), base)));
      part =
          new Part(
              part.options,
              new TableState(SinkPosition.empty(sink, base), pending, state.collected()));
    }
    return part.state;
  }

  /**
   * Gives the new sink a position, which tells a later attempt where to start looking for its
   * commits.
   */
  private static long register(LanceTable table, String sink) {
    return table.withLatest(
        latest ->
            SinkPosition.stored(latest.metadata(), sink)
                .map(SinkPosition::through)
                .orElseGet(
                    () -> {
                      SinkPosition empty = SinkPosition.empty(sink, latest.version());
                      table.updateMetadata(
                          "store position",
                          latest.version(),
                          Map.of(empty.key(), SinkPosition.JSON.write(empty)),
                          Set.of());
                      return empty.through();
                    }));
  }
}
