package io.lancetier.lake.admin.erase;

import static java.util.stream.Collectors.toSet;

import io.lancetier.engine.change.OldVersions;
import io.lancetier.engine.rewrite.RewritableColumns;
import io.lancetier.engine.store.Retry;
import io.lancetier.engine.table.FragmentInfo;
import io.lancetier.engine.table.FragmentSizes;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.engine.table.TableIndex;
import io.lancetier.lake.admin.AdminContext;
import io.lancetier.lake.admin.IndexRepair;
import io.lancetier.lake.commit.RowStatements;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.embed.SavedAnswers;
import io.lancetier.lake.history.CommitNote;
import io.lancetier.lake.history.TieredVersions;
import io.lancetier.lake.maintenance.cleanup.Cleanup;
import io.lancetier.lake.maintenance.compact.Purge;
import io.lancetier.lake.maintenance.cycle.Cycle;
import io.lancetier.lake.maintenance.expire.TimeRanges;
import io.lancetier.lake.maintenance.index.IndexBuilder;
import io.lancetier.lake.metadata.Thinned;
import io.lancetier.lake.read.Pins;
import io.lancetier.lake.read.Selection;
import io.lancetier.lake.read.SplitReader;
import io.lancetier.lake.upsert.LookupFolder;
import io.lancetier.lake.upsert.Tombstones;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Deletes rows, and then removes their bytes from all that Lance Tier has written for the table.
 *
 * <p>Nothing tells which deleted row was an earlier form of an erased one, or what an index has
 * kept of it. So every fragment with deleted rows and every index is written again, and all history
 * goes. It goes last: until then, a run that was cut short still finds the rows.
 *
 * @param force whether to go on although no version has the rows, and without waiting for readers
 *     and other machines
 * @param patience how long to wait for those
 */
public record Eraser(AdminContext context, String filter, boolean force, Duration patience) {
  /** A reader notes its version once a minute, and an idle job looks at its table as often. */
  public static final Duration PATIENCE = Duration.ofMinutes(3);

  private static final Duration POLL = Duration.ofMillis(500);

  /** Changes nothing. */
  public Erasure plan() {
    return context.table().withLatest(latest -> plan(latest, trace(latest)));
  }

  private Traces trace(Snapshot latest) {
    TieredVersions.refuseChanges(latest);
    latest.requireKnownFeatures();
    Filters.require(latest, filter);
    context.progress().accept("look for the rows in every version");
    return new Traces(latest, filter);
  }

  private Erasure plan(Snapshot latest, Traces traces) {
    boolean found = force || traces.firstVersion().isPresent();
    Set<Long> tagged = Set.copyOf(new OldVersions(latest).tags().values());
    List<Long> versions =
        new OldVersions(latest)
            .below(latest.version() + 1).stream()
                .filter(version -> !tagged.contains(version))
                .sorted()
                .toList();
    Holders holders = new Holders(context.options(), filter, traces);
    List<Holder> left = new ArrayList<>(holders.deadLetters(latest));
    left.addAll(holders.uncommitted(latest, Leftovers.uncommitted(latest)));
    if (!found) {
      if (mayHaveUnseen(latest)) {
        left.add(
            new Holder(
                "indexes",
                "all",
                "They may have kept values of rows whose data files are gone. If the filter is"
                    + " right, force the erasure."));
      }
      return new Erasure(false, 0, 0, 0, List.of(), 0, "", left, true);
    }
    left.addAll(holders.tagsAndBranches(latest));
    left.addAll(holders.leftAlone(latest, cleanFrom(latest, traces)));
    String sql = Filters.require(latest, filter);
    List<FragmentInfo> fragments =
        FragmentSizes.of(latest).stream()
            .filter(
                fragment ->
                    fragment.deletedRows() > 0
                        || !SplitReader.matches(
                                latest, new Scan().fragments(List.of(fragment.id())).filter(sql))
                            .isEmpty())
            .toList();
    return new Erasure(
        true,
        traces.liveRows(),
        fragments.size(),
        fragments.stream().mapToLong(FragmentInfo::bytes).sum(),
        TableIndex.of(latest).stream()
            .filter(TableIndex::isMaintained)
            .map(TableIndex::name)
            .toList(),
        versions.size(),
        versions.stream()
            .flatMap(version -> latest.withVersion(version, Snapshot::time).stream())
            .findFirst()
            .orElse(latest.time())
            .toString(),
        left,
        true);
  }

  /**
   * Whether an index is there that has seen versions which cannot be searched any more, and no
   * erasure has followed them.
   */
  private static boolean mayHaveUnseen(Snapshot latest) {
    List<Long> whole = Thinned.wholeVersions(latest);
    long first = Math.max(1, LookupFolder.erasedAt(latest));
    return !TableIndex.withHidden(latest).isEmpty()
        && whole.stream().filter(version -> version >= first).count() <= latest.version() - first;
  }

  /**
   * A second run, for what the first has named, must accept an index that was built between them.
   */
  private static long cleanFrom(Snapshot latest, Traces traces) {
    return traces.in(latest) == Traces.Finding.NONE && LookupFolder.erasedAt(latest) > 0
        ? LookupFolder.erasedAt(latest)
        : latest.version() + 1;
  }

  public Erasure run() {
    Erasure first = plan();
    if (!first.found()) {
      return first.done(first.holders(), false);
    }
    Instant start = Instant.now();
    // The lease keeps the versions that are searched, and this handle on them, from cleanup.
    return context.exclusively(
        cycle ->
            cycle.fresh(
                before -> {
                  Traces traces = trace(before);
                  Set<String> uncommitted = Leftovers.uncommitted(before);
                  Erasure plan = plan(before, traces);

                  long clean = cleanFrom(before, traces);
                  deleteAndRewrite(cycle);
                  cycle
                      .lease()
                      .store(
                          "note erasure",
                          Map.of(
                              LookupFolder.ERASED_KEY,
                              Long.toString(cycle.fresh(Snapshot::version) + 1)),
                          Set.of());
                  long keepFrom = cycle.fresh(LookupFolder::erasedAt);
                  List<Holder> left = new ArrayList<>(clearBeside(cycle, traces));
                  left.addAll(awaitOthers(cycle, keepFrom));
                  Holders holders = new Holders(context.options(), filter, traces);
                  cycle.onFresh(
                      fresh -> {
                        left.addAll(holders.tagsAndBranches(fresh));
                        left.addAll(holders.leftAlone(fresh, clean));
                        left.addAll(holders.deadLetters(fresh));
                        uncommitted.retainAll(Leftovers.uncommitted(fresh));
                        left.addAll(holders.uncommitted(fresh, uncommitted));
                        left.addAll(Leftovers.free(fresh, start));
                        if (RewritableColumns.objection(fresh).isEmpty()
                            && traces.in(fresh) == Traces.Finding.SOME) {
                          left.add(
                              new Holder(
                                  "latest version",
                                  Long.toString(fresh.version()),
                                  "A job has written such rows meanwhile. Remove them from its"
                                      + " source."));
                        }
                      });
                  boolean read = left.stream().anyMatch(holder -> holder.kind().equals("reader"));
                  if (!read) {
                    Cleanup.removeBefore(cycle, latest -> keepFrom);
                  }
                  return plan.done(left, read);
                }));
  }

  private void deleteAndRewrite(Cycle cycle) {
    IndexBuilder builder = AdminContext.settle(cycle);
    cycle.lease().pauseUpserts(context.options().get(Property.MAX_PAUSE));
    RowStatements.delete(
        new Selection(
            context.options().with(Map.of(Property.READ_FILTER.key(), filter)),
            List.of(),
            List.of()),
        CommitNote.COMMAND_KEY,
        AdminContext.idOf("erase"));
    if (cycle.fresh(RewritableColumns::objection).isEmpty()) {
      Purge.run(cycle);
    }
    cycle.lease().pauseUpserts(Duration.ZERO);
    cycle.fresh(TableIndex::of).stream()
        .filter(TableIndex::isMaintained)
        .forEach(index -> IndexRepair.rebuild(cycle, builder, index.name()));
  }

  /** Statistics, remembered deletes and cached embeddings. */
  private List<Holder> clearBeside(Cycle cycle, Traces traces) {
    TimeRanges.forget(cycle.table());
    new Tombstones(context.options())
        .erase(traces::hasKeyOf)
        .ifPresent(
            theirs ->
                context
                    .of(theirs)
                    .exclusively(
                        own -> {
                          Purge.run(own);
                          Cleanup.removeBefore(own, Snapshot::version);
                          return true;
                        }));
    return await(
        cycle,
        fresh ->
            SavedAnswers.remove(context.options(), fresh, AdminContext.idOf("erase")).stream()
                .map(
                    column ->
                        new Holder(
                            "cached embeddings",
                            column,
                            "A job is filling that column. Let it finish."))
                .toList());
  }

  /** Readers must get past the deletes, and jobs on other machines must drop their lookup files. */
  private List<Holder> awaitOthers(Cycle cycle, long keepFrom) {
    Pins pins = new Pins(cycle.table());
    Supplier<Set<String>> readers =
        () ->
            pins.all().entrySet().stream()
                .filter(pin -> pin.getValue().version() < keepFrom)
                .map(Map.Entry::getKey)
                .collect(toSet());
    if (force) {
      pins.remove(readers.get());
      LookupFolder.forget(cycle.table(), cycle.fresh(LookupFolder::eraseStale));
      return List.of();
    }
    return await(
        cycle,
        fresh ->
            Stream.concat(
                    readers.get().stream()
                        .map(
                            reader ->
                                new Holder(
                                    "reader",
                                    reader,
                                    "It has not read past the erasure, so the history stays. Let it"
                                        + " catch up, or force the erasure, which ends it.")),
                    LookupFolder.eraseStale(fresh).stream()
                        .map(
                            folder ->
                                new Holder(
                                    "lookup files",
                                    folder,
                                    "They have the keys. Let the job there run, or delete the"
                                        + " folder and force the erasure.")))
                .toList());
  }

  private List<Holder> await(Cycle cycle, Function<Snapshot, List<Holder>> look) {
    Instant end = Instant.now().plus(patience);
    List<Holder> holders = cycle.fresh(look);
    holders.forEach(
        holder ->
            context
                .progress()
                .accept(
                    "wait up to %d s for the %s %s"
                        .formatted(patience.toSeconds(), holder.kind(), holder.name())));
    while (!holders.isEmpty() && Instant.now().isBefore(end)) {
      Retry.pause(POLL);
      holders = cycle.fresh(look);
    }
    return holders;
  }
}
