package io.lancetier.lake.maintenance;

import static java.util.stream.Collectors.groupingBy;

import io.lancetier.engine.rewrite.RewritableColumns;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.table.FragmentInfo;
import io.lancetier.engine.table.IndexSummary;
import io.lancetier.engine.table.Lineage;
import io.lancetier.engine.table.ReuseIndex;
import io.lancetier.engine.table.ReuseStatus;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.engine.table.TableIndex;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.embed.VectorReport;
import io.lancetier.lake.history.CleanupRecord;
import io.lancetier.lake.history.SinkPosition;
import io.lancetier.lake.lease.LeaseRecord;
import io.lancetier.lake.maintenance.compact.CompactionPlanner;
import io.lancetier.lake.maintenance.compact.TableShape;
import io.lancetier.lake.maintenance.cycle.Backoff;
import io.lancetier.lake.maintenance.cycle.CycleListener;
import io.lancetier.lake.metadata.Declarations;
import io.lancetier.lake.metadata.ExpiryRule;
import io.lancetier.lake.metadata.PrimaryKey;
import io.lancetier.lake.metadata.Retention;
import io.lancetier.lake.metadata.Thinned;
import io.lancetier.lake.read.Pins;
import io.lancetier.lake.schema.ChunkRule;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A table's health. Its fields, in snake case, are the public output of {@code inspect --json}. */
public record TableReport(
    String path,
    long version,
    String fileFormatVersion,
    long rows,
    long deletedRows,
    long bytes,
    int fragments,
    long smallFragments,
    List<Bucket> fragmentRows,
    int reuseIndexEntries,
    List<Column> schema,
    List<String> primaryKey,
    Declarations declared,
    @Nullable ExpiryRule expiry,
    History history,
    @Nullable ChunkRule chunks,
    List<VectorReport> embeddings,
    List<Index> indexes,
    List<Sink> sinks,
    Maintenance maintenance) {

  /**
   * A sink writes its position at least once a minute, so only recent versions can hold anything
   * newer.
   */
  private static final int RECENT_VERSIONS = 300;

  /** How many fragments have from {@code from} up to ten times as many rows. */
  public record Bucket(long from, long fragments) {}

  /** A top-level column. */
  public record Column(String name, String type, boolean nullable) {}

  /**
   * A user's index. {@code reason} says why it is not maintained. One that awaits repair may lack
   * rows, and Lance Tier's readers do not use it.
   */
  public record Index(
      String name,
      String column,
      String type,
      long indexedRows,
      long unindexedRows,
      long deadFragments,
      int segments,
      boolean awaitsRepair,
      boolean maintained,
      @Nullable String reason) {}

  /** A step that failed at a cost, and when it is tried again. */
  public record WaitingStep(String step, int failures, String retryAt, String reason) {}

  /**
   * Which old versions can be read.
   *
   * @param thinnedBelow below this version, only those that are {@code kept} or tagged
   */
  public record History(
      @Nullable String retainAllFor,
      long thinnedBelow,
      List<Long> kept,
      Map<String, Pins.Pin> readers) {
    static History of(Snapshot snapshot) {
      Thinned thinned = Thinned.of(snapshot.table());
      long removedBelow = CleanupRecord.of(snapshot.metadata()).removedBelow();
      return new History(
          Retention.stored(snapshot).orElse(null),
          thinned.below(),
          thinned.kept().stream()
              .map(Thinned.Kept::version)
              .filter(version -> version >= removedBelow)
              .toList(),
          new Pins(snapshot.table()).all());
    }
  }

  /** A sink's last commit. */
  public record Sink(String id, long sequence, long version, String time) {}

  /**
   * How maintenance has gone over the table's life.
   *
   * @param notCompacted why the table is never compacted; null if it is
   */
  public record Maintenance(
      boolean running,
      @Nullable String lastSuccess,
      long rowsRewritten,
      long bytesRewritten,
      long conflicts,
      long failures,
      @Nullable String lastFailure,
      List<CycleListener.Compacted> lastGroups,
      List<WaitingStep> backoff,
      @Nullable String notCompacted) {}

  /**
   * Reports on a version. Finding each sink's last commit reads recent history, which {@code
   * withSinks} can spare.
   */
  public static TableReport of(Snapshot snapshot, TableOptions options, boolean withSinks) {
    TableShape shape = TableShape.of(snapshot);
    List<FragmentInfo> fragments = shape.fragments();
    Map<Long, Long> histogram =
        fragments.stream()
            .collect(
                groupingBy(
                    fragment -> (long) Math.pow(10, Long.toString(fragment.rows()).length() - 1),
                    TreeMap::new,
                    Collectors.counting()));
    MaintenanceStatus status = MaintenanceStatus.of(snapshot);
    List<TableIndex> hidden = TableIndex.hidden(snapshot);
    List<String> unfit =
        ReuseStatus.unfitForQueries(snapshot).stream().map(TableIndex::name).toList();
    return new TableReport(
        options.location().uri(),
        snapshot.version(),
        snapshot.formatLabel(),
        fragments.stream().mapToLong(FragmentInfo::rows).sum(),
        fragments.stream().mapToLong(FragmentInfo::deletedRows).sum(),
        fragments.stream().mapToLong(FragmentInfo::bytes).sum(),
        fragments.size(),
        fragments.stream().filter(new CompactionPlanner(options, shape)::isSmall).count(),
        histogram.entrySet().stream()
            .map(bucket -> new Bucket(bucket.getKey(), bucket.getValue()))
            .toList(),
        ReuseIndex.of(snapshot).map(ReuseIndex::size).orElse(0),
        snapshot.schema().getFields().stream()
            .map(field -> new Column(field.getName(), Fields.describe(field), field.isNullable()))
            .toList(),
        PrimaryKey.of(snapshot),
        Declarations.of(snapshot),
        ExpiryRule.stored(snapshot).orElse(null),
        History.of(snapshot),
        ChunkRule.of(snapshot.schema()).orElse(null),
        VectorReport.of(snapshot),
        shape.indexes().stream()
            .map(
                index ->
                    new Index(
                        index.name(),
                        index.column(),
                        hidden.contains(index)
                            ? index.kind().label()
                            : IndexSummary.of(snapshot, index).type(),
                        index.indexedRows(fragments),
                        index.unindexedRows(fragments),
                        index.deadFragments(fragments),
                        index.segments().size(),
                        unfit.contains(index.name()),
                        index.isMaintained(),
                        index.objection()))
            .toList(),
        withSinks ? sinks(snapshot) : List.of(),
        new Maintenance(
            LeaseRecord.of(snapshot).filter(LeaseRecord::inForce).isPresent(),
            status.lastSuccess() == 0
                ? null
                : Instant.ofEpochMilli(status.lastSuccess()).toString(),
            status.rowsRewritten(),
            status.bytesRewritten(),
            status.conflicts(),
            status.failures(),
            status.lastFailure().isEmpty() ? null : status.lastFailure(),
            status.lastGroups(),
            Backoff.of(snapshot).steps().entrySet().stream()
                .filter(step -> step.getValue().waits())
                .map(
                    step ->
                        new WaitingStep(
                            step.getKey(),
                            step.getValue().failures(),
                            Instant.ofEpochMilli(step.getValue().notBefore()).toString(),
                            step.getValue().reason()))
                .toList(),
            shape.objection()));
  }

  /** A line for each thing that maintenance leaves alone. */
  public static List<String> leftAlone(Snapshot snapshot) {
    return Stream.concat(
            RewritableColumns.objection(snapshot).map(why -> "not compacting, as " + why).stream(),
            TableIndex.withHidden(snapshot).stream()
                .filter(index -> !index.isMaintained())
                .map(
                    index ->
                        "leaving the index '%s' and the fragments that it covers alone, as %s"
                            .formatted(index.name(), index.objection())))
        .toList();
  }

  private static List<Sink> sinks(Snapshot snapshot) {
    return SinkPosition.all(
            snapshot.metadata(),
            Lineage.after(snapshot, Math.max(0, snapshot.version() - RECENT_VERSIONS)))
        .values()
        .stream()
        .filter(position -> position.sequence() > 0)
        .sorted(Comparator.comparingLong(SinkPosition::version).reversed())
        .map(
            position ->
                new Sink(
                    position.sink(),
                    position.sequence(),
                    position.version(),
                    Instant.ofEpochMilli(position.time()).toString()))
        .toList();
  }
}
