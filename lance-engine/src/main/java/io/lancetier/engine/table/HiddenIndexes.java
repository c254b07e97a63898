package io.lancetier.engine.table;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import io.lancetier.engine.manifest.Manifest;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.store.TableLocation;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.lance.CommitBuilder;
import org.lance.Dataset;
import org.lance.index.Index;
import org.lance.operation.CreateIndex;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Carries the indexes of a newer Lance through commits.
 *
 * <p>The engine hides an index whose version it does not know, and a commit writes the list of
 * indexes without it. But a session remembers the list that it has just written, unfiltered. So the
 * indexes are first committed once more as they are, and later commits of that session carry them.
 * Where another writer's version comes in between, they are put back right afterwards.
 */
final class HiddenIndexes {
  private static final Logger LOG = LoggerFactory.getLogger(HiddenIndexes.class);

  /** A session also remembers each manifest, so it is not kept for ever. */
  private static final int COMMITS_PER_SESSION = 100;

  private static final Map<TableLocation, Carrier> CARRIERS = new ConcurrentHashMap<>();

  /**
   * One table's session. Committing an index conflicts with another tool's compaction, so that must
   * not be done before each commit.
   */
  private static final class Carrier {
    private @Nullable Snapshot last;
    private int commits;

    synchronized long commit(LanceTable table, Function<CommitBuilder, Dataset> commit) {
      try (Snapshot latest = table.latest()) {
        if (last == null
            || last.version() != latest.version()
            || !last.time().equals(latest.time())
            || ++commits >= COMMITS_PER_SESSION) {
          replace(remember(latest, latest));
          commits = 0;
        }
      }
      Snapshot next = new Snapshot(table, commit.apply(through(requireNonNull(last))));
      replace(next);
      return next.version();
    }

    private void replace(Snapshot next) {
      if (last != null) {
        last.close();
      }
      last = next;
    }
  }

  private HiddenIndexes() {}

  /** The segments in a version's manifest that the SDK does not list. */
  static List<Index> in(LanceTable table, long version) {
    return Manifest.find(table.store(), version)
        .map(found -> in(table, version, found))
        .orElse(List.of());
  }

  static List<Index> in(LanceTable table, long version, Manifest manifest) {
    List<Index> unfamiliar =
        table.call("read", manifest::indexes).stream()
            .filter(
                index -> !index.name().equals(ReuseIndex.NAME) && !IndexSupport.knowsVersion(index))
            .toList();
    if (unfamiliar.isEmpty()) {
      return unfamiliar;
    }
    Set<UUID> listed =
        uuids(
            table.withVersion(version, snapshot -> snapshot.read(snapshot.dataset()::getIndexes)));
    return unfamiliar.stream().filter(index -> !listed.contains(index.uuid())).toList();
  }

  private static Set<UUID> uuids(List<Index> indexes) {
    return indexes.stream().map(Index::uuid).collect(toSet());
  }

  /** Makes a commit in a session that knows the hidden indexes, and returns the new version. */
  static long carry(LanceTable table, Function<CommitBuilder, Dataset> commit) {
    return CARRIERS.computeIfAbsent(table.location(), first -> new Carrier()).commit(table, commit);
  }

  /** Has the session of {@code handle} remember the latest version's hidden indexes. */
  static void remember(Snapshot handle) {
    handle.table().withLatest(latest -> remember(handle, latest)).close();
  }

  private static Snapshot remember(Snapshot handle, Snapshot latest) {
    LanceTable table = handle.table();
    List<Index> hidden = CommitGuard.check(table, latest.version());
    Snapshot carrying =
        new Snapshot(
            table,
            table.open("carry index", through(handle), latest.version(), create(hidden), Map.of()));
    if (carrying.version() > latest.version() + 1
        && putBack(table, latest.version(), carrying.version(), false)) {
      carrying.close();
      throw new EngineException(
          EngineException.Kind.CONFLICT, "An index of " + table + " changed during a commit.");
    }
    return carrying;
  }

  private static CommitBuilder through(Snapshot handle) {
    return new CommitBuilder(handle.dataset())
        .writeParams(handle.table().location().storage())
        .skipAutoCleanup(true);
  }

  private static CreateIndex create(List<Index> indexes) {
    return CreateIndex.builder().withNewIndices(indexes).withRemovedIndices(List.of()).build();
  }

  /**
   * Restores the hidden indexes that the commits after {@code floor}, up to {@code version}, have
   * dropped. Returns whether there were any.
   */
  static boolean putBack(LanceTable table, long floor, long version, boolean defersRemap) {
    Optional<Manifest> own = Manifest.find(table.store(), version);
    if (own.isEmpty()) {
      return false;
    }
    // Only a newer Lance can have removed such an index on purpose.
    List<Index> wanted = List.of();
    for (long before = version - 1; before >= floor && wanted.isEmpty(); before--) {
      Optional<Manifest> manifest = Manifest.find(table.store(), before);
      if (manifest.isEmpty()) {
        return false;
      }
      wanted = in(table, before, manifest.get());
      if (!manifest.get().message().getWriter().equals(own.get().message().getWriter())) {
        break;
      }
    }
    Set<Integer> fields = own.get().fieldPaths().keySet();
    List<Index> kept = wanted.stream().filter(index -> fields.containsAll(index.fields())).toList();
    if (uuids(kept).equals(uuids(in(table, version, own.get())))) {
      return false;
    }
    List<String> names = kept.stream().map(Index::name).distinct().toList();
    if (defersRemap && in(table, floor).isEmpty()) {
      LOG.error(
          "The indexes {} of {} arrived during a compaction, which dropped them. Build them again.",
          names,
          table);
      return false;
    }
    LOG.info("Putting back the indexes {} of {}, which a commit has dropped", names, table);
    table.commitUnguarded("put back index", version, create(kept), Map.of());
    return true;
  }
}
