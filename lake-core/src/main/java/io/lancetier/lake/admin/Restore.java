package io.lancetier.lake.admin;

import io.lancetier.engine.Spelling;
import io.lancetier.engine.schema.ColumnKind;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.schema.SchemaRules;
import io.lancetier.engine.table.HistoryEntry;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Lineage;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.evolve.SchemaEvolution;
import io.lancetier.lake.fence.FencedCommit;
import io.lancetier.lake.history.CommitNote;
import io.lancetier.lake.history.TieredVersions;
import io.lancetier.lake.read.AddressedRows;
import io.lancetier.lake.read.ComparedColumns;
import io.lancetier.lake.read.RowDifference;
import io.lancetier.lake.read.Versions;
import io.lancetier.lake.schema.EmbeddedColumn;
import io.lancetier.lake.schema.SchemaChange;
import io.lancetier.lake.schema.Widening;
import io.lancetier.lake.upsert.Tombstones;
import io.lancetier.lake.write.ColumnCopier;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * Gives a table the rows of an earlier version.
 *
 * <p>Lance's own restore cannot be fenced, and takes the sinks' positions back with everything
 * else. So this is an update like any other: it deletes the rows that have come since, and adds
 * those that have gone. Only a table whose columns can no longer hold them gets Lance's.
 *
 * @param version the one that has those rows now
 * @param columnsBack those that had been dropped
 * @param columnsKept those that have been added since, and are null
 * @param replaced whether Lance's own restore was needed
 */
public record Restore(
    long restored,
    long version,
    long rowsAdded,
    long rowsRemoved,
    List<String> columnsBack,
    List<String> columnsKept,
    boolean replaced,
    boolean dryRun)
    implements Report {
  public static Restore run(AdminContext context, String version, boolean dryRun) {
    long number;
    try (Snapshot target = Versions.open(context.options(), version)) {
      number = target.version();
    }
    Restore plan =
        context
            .table()
            .withLatest(
                latest -> {
                  TieredVersions.refuseChanges(latest);
                  latest.requireKnownFeatures();
                  try (Snapshot target = Versions.open(context.options(), Long.toString(number))) {
                    return plan(context.options(), latest, target, dryRun);
                  }
                });
    return dryRun ? plan : plan.carryOut(context);
  }

  /** Only a dry run counts the rows. */
  private static Restore plan(
      TableOptions options, Snapshot latest, Snapshot target, boolean dryRun) {
    List<String> columns = ComparedColumns.written(latest);
    Map<String, String> old = ComparedColumns.of(target, latest, columns).names();
    List<String> dropped =
        ComparedColumns.written(target).stream()
            .filter(
                name ->
                    !old.containsValue(name)
                        && Fields.named(latest.schema().getFields(), name).isEmpty())
            .toList();
    if (!canHold(latest, target, old)) {
      return new Restore(
          target.version(),
          latest.version(),
          target.countRows(),
          latest.countRows(),
          List.of(),
          List.of(),
          true,
          dryRun);
    }
    SortedMap<String, String> compared = new TreeMap<>(old);
    dropped.forEach(name -> compared.put(name, name));
    RowDifference rows =
        dryRun
            ? RowDifference.of(
                ComparedColumns.of(latest, latest, columns),
                new ComparedColumns(target, compared),
                options)
            : new RowDifference(new TreeMap<>(), new TreeMap<>());
    return new Restore(
        target.version(),
        latest.version(),
        AddressedRows.count(rows.added()),
        AddressedRows.count(rows.removed()),
        dropped,
        columns.stream().filter(name -> !old.containsKey(name)).toList(),
        false,
        dryRun);
  }

  private static boolean canHold(Snapshot latest, Snapshot target, Map<String, String> old) {
    if (latest.hasDictionaries()
        || target.hasDictionaries()
        || !latest.formatLabel().equals(target.formatLabel())
        || Lineage.after(latest, target.version()).entries().stream()
            .anyMatch(entry -> entry.kind() == HistoryEntry.Kind.OVERWRITE)) {
      return false;
    }
    Schema before = target.schema();
    return latest.schema().getFields().stream()
        .filter(now -> !EmbeddedColumn.isDerived(now))
        .allMatch(
            now ->
                (ColumnKind.isBlob(now) || SchemaRules.unwritable(now) == null)
                    && Optional.ofNullable(old.get(now.getName()))
                        .map(before::findField)
                        .map(
                            then ->
                                ColumnCopier.fits(then, now)
                                    || Widening.leadsTo(Fields.withName(then, now.getName()), now))
                        .orElse(now.isNullable()));
  }

  private Restore carryOut(AdminContext context) {
    LanceTable table = context.table();
    Map<String, String> mark = Map.of(CommitNote.COMMAND_KEY, AdminContext.idOf("restore"));
    return context.withUpsertsPaused(
        cycle -> {
          try (Snapshot target = Versions.open(context.options(), Long.toString(restored));
              Snapshot before = table.retry(table::latest);
              RestoredRows rows = new RestoredRows(context.options(), target)) {
            long made;
            if (replaced) {
              made = cycle.fresh(fresh -> table.restore(fresh.version(), restored, mark));
            } else {
              new SchemaEvolution(context.options())
                  .apply(
                      latest ->
                          SchemaChange.adding(
                              latest.schema(),
                              columnsBack.stream()
                                  .filter(
                                      name ->
                                          Fields.named(latest.schema().getFields(), name).isEmpty())
                                  .map(
                                      name ->
                                          Fields.withNullable(
                                              target.schema().findField(name), true))
                                  .toList()));
              made =
                  new FencedCommit(FencedCommit.UPSERT_FENCE, rows, false)
                      .land(
                          table,
                          cycle.fresh(Snapshot::version),
                          mark,
                          CommitNote.COMMAND_KEY,
                          latest -> {
                            cycle.lease().check(latest);
                            return rows.differFrom(latest);
                          });
              IndexRepair.replaceLost(cycle, before);
            }
            new Tombstones(context.options()).forget(restored, made - 1);
            return replaced
                ? new Restore(
                    restored, made, rowsAdded, rowsRemoved, columnsBack, columnsKept, true, false)
                : new Restore(
                    restored,
                    made,
                    rows.added(),
                    rows.removed(),
                    columnsBack,
                    columnsKept,
                    false,
                    false);
          }
        });
  }

  @Override
  public List<String> lines() {
    List<String> lines = new ArrayList<>();
    String counts =
        "%s added, %,d removed".formatted(Spelling.count(rowsAdded, "row", "rows"), rowsRemoved);
    lines.add(
        rowsAdded + rowsRemoved == 0 && !replaced
            ? "The table has the rows of version " + restored + " already."
            : dryRun
                ? "Would restore version %d: %s.".formatted(restored, counts)
                : "Version %d has the rows of version %d: %s."
                    .formatted(version, restored, counts));
    if (!columnsBack.isEmpty()) {
      lines.add(
          "The dropped columns " + columnsBack + " come back, as the last and without indexes.");
    }
    if (!columnsKept.isEmpty()) {
      lines.add(
          "The newer columns "
              + columnsKept
              + " stay, with nulls, since a job may write them. ALTER TABLE drops them.");
    }
    if (replaced) {
      lines.add(
          "The table has been replaced since, or its columns cannot hold those rows, so columns,"
              + " indexes and rules go back too. A job that has written since must start again"
              + " without its state.");
    }
    return lines;
  }
}
