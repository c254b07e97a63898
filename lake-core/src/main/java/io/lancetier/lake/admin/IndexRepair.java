package io.lancetier.lake.admin;

import io.lancetier.engine.change.ColumnChanges;
import io.lancetier.engine.index.UnusableIndexException;
import io.lancetier.engine.index.Withdrawal;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.engine.table.TableIndex;
import io.lancetier.lake.maintenance.cycle.CostlyFailure;
import io.lancetier.lake.maintenance.cycle.Cycle;
import io.lancetier.lake.maintenance.index.IndexBuilder;
import io.lancetier.lake.maintenance.index.IndexPlanner;
import io.lancetier.lake.maintenance.index.IndexWork;
import io.lancetier.lake.metadata.Declarations;
import java.time.Instant;
import java.util.List;

/** Builds indexes again from the table's rows, using nothing of their old files. */
public final class IndexRepair {
  private IndexRepair() {}

  /** Repairs those of these names that Lance Tier can build, and returns their names. */
  static List<String> run(AdminContext context, List<String> names) {
    List<TableIndex> indexes =
        context.table().withLatest(TableIndex::of).stream()
            .filter(index -> names.contains(index.name()) && index.isMaintained())
            .toList();
    context.exclusively(
        cycle -> {
          // From here on every reader gets right answers, and catching up reads no damaged file.
          cycle.onFresh(
              fresh ->
                  Withdrawal.commit(
                      fresh,
                      indexes.stream().filter(index -> index.kind().survivesDeferral()).toList(),
                      fresh.fragmentIds()));
          IndexBuilder builder = AdminContext.settle(cycle);
          indexes.forEach(index -> rebuild(cycle, builder, index.name()));
          return true;
        });
    return indexes.stream().map(TableIndex::name).toList();
  }

  /**
   * The reuse index must be empty. An index whose settings cannot be read, or for which too few
   * rows are left, is declared and built as a new one.
   */
  public static void rebuild(Cycle cycle, IndexBuilder builder, String name) {
    cycle.listener().progress("build the index '" + name + "' again");
    try {
      cycle
          .table()
          .retry(
              () ->
                  cycle.fresh(
                      fresh ->
                          TableIndex.named(fresh, name)
                              .map(
                                  index -> {
                                    try {
                                      return builder.rebuild(fresh, index);
                                    } catch (EngineException e) {
                                      if (e.kind() == EngineException.Kind.CONFLICT
                                          || e.kind() == EngineException.Kind.DENIED) {
                                        throw e;
                                      }
                                      throw new UnusableIndexException(
                                          String.valueOf(e.getMessage()));
                                    }
                                  })));
    } catch (UnusableIndexException | CostlyFailure e) {
      cycle
          .listener()
          .progress(
              "the index '"
                  + name
                  + "' cannot be built as it was, and starts anew: "
                  + e.getMessage());
      cycle
          .fresh(fresh -> TableIndex.named(fresh, name))
          .ifPresent(index -> replace(cycle, builder, index));
    }
  }

  private static void replace(Cycle cycle, IndexBuilder builder, TableIndex index) {
    cycle.onFresh(fresh -> Declarations.adopt(cycle.options(), fresh, index));
    cycle.onFresh(fresh -> ColumnChanges.dropIndex(fresh, index.name()));
    create(cycle, builder, index);
  }

  /**
   * Lance drops a vector index with the last row that it covers. This builds those of {@code
   * before} anew.
   */
  static void replaceLost(Cycle cycle, Snapshot before) {
    for (TableIndex index : TableIndex.of(before)) {
      if (index.isMaintained()
          && cycle.fresh(fresh -> TableIndex.named(fresh, index.name())).isEmpty()) {
        Declarations.adopt(cycle.options(), before, index);
        create(cycle, AdminContext.settle(cycle), index);
      }
    }
  }

  private static void create(Cycle cycle, IndexBuilder builder, TableIndex index) {
    cycle
        .fresh(fresh -> new IndexPlanner(fresh, cycle.options()).plan(true, true, Instant.now()))
        .stream()
        .filter(
            work ->
                work instanceof IndexWork.Create create
                    && create.spec().column().equals(index.column()))
        .forEach(builder::run);
  }
}
