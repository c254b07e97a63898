package io.lancetier.lake.maintenance.index;

import static java.util.stream.Collectors.toSet;

import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.table.FragmentInfo;
import io.lancetier.engine.table.IndexKind;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.engine.table.TableIndex;
import io.lancetier.lake.config.IndexSpec;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.metadata.Declarations;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Schema;

/** Decides what the indexes of one version need. It changes nothing. */
public final class IndexPlanner {
  /** Product quantization trains 256 codes. Below this, an exact scan is quick anyway. */
  static final int LEAST_VECTORS = 256;

  /** Retraining when the table has doubled costs, over the table's life, twice the last build. */
  private static final int RETRAIN_GROWTH = 2;

  private final Snapshot snapshot;
  private final TableOptions options;
  private final List<FragmentInfo> fragments;
  private final List<TableIndex> indexes;
  private final Map<String, String> metadata;
  private final long rows;

  public IndexPlanner(Snapshot snapshot, TableOptions options) {
    this.snapshot = snapshot;
    this.options = options;
    this.fragments = snapshot.fragments();
    this.indexes = TableIndex.withHidden(snapshot);
    this.metadata = snapshot.metadata();
    this.rows = fragments.stream().mapToLong(FragmentInfo::rows).sum();
  }

  /** Whether a BTree has been built and still awaits its commit. */
  public boolean hasPendingBuild() {
    return IndexRecord.allPending(metadata).findAny().isPresent();
  }

  /**
   * Lists the work.
   *
   * @param thorough whether every index is to take in every row
   * @param idle whether the table is at rest, so that dead fragments are worth removing by
   *     themselves
   */
  public List<IndexWork> plan(boolean thorough, boolean idle, Instant now) {
    Map<String, IndexWork> work = new TreeMap<>();
    for (IndexSpec spec : Declarations.of(snapshot).indexes(options)) {
      Scope.within(snapshot, spec.column(), ready -> create(ready, spec))
          .ifPresent(create -> work.put(create.name(), create));
    }
    for (TableIndex index : indexes) {
      if (work.containsKey(index.name()) || !index.isMaintained()) {
        continue;
      }
      long unindexed =
          Scope.within(snapshot, index.column(), ready -> index.unindexedRows(ready.fragments()));
      long refreshedAt = IndexRecord.of(metadata, index.name()).refreshedAt();
      // No unindexed row can be older than the index's last refresh.
      boolean late =
          Instant.ofEpochMilli(refreshedAt > 0 ? refreshedAt : index.createdAt())
              .plus(options.get(Property.MAX_INDEX_LAG))
              .isBefore(now);
      boolean extend =
          unindexed > 0
              && (thorough
                  || late
                  || unindexed
                      >= options.get(Property.UNINDEXED_RATIO) * index.indexedRows(fragments));
      long dead = index.deadFragments(fragments);
      boolean spent = SegmentPolicy.of(snapshot, index, options).hasSpentSegments();
      if (spent && (extend || idle || thorough) && canRebuild(index)) {
        work.put(index.name(), new IndexWork.Purge(index.name(), dead));
      } else if (extend && !spent) {
        work.put(index.name(), new IndexWork.Extend(index.name(), unindexed));
      } else if (!spent
          && index.segments().size() > 1
          && SegmentPolicy.isDeclaredWhole(snapshot, index, options)) {
        work.put(index.name(), new IndexWork.Join(index.name(), index.segments().size()));
      }
    }
    return List.copyOf(work.values());
  }

  private boolean canRebuild(TableIndex index) {
    return index.kind() != IndexKind.VECTOR
        || Scope.within(snapshot, index.column(), ready -> ready.countValues(index.column()))
            >= LEAST_VECTORS;
  }

  private Optional<IndexWork> create(Snapshot indexable, IndexSpec spec) {
    Optional<TableIndex> existing =
        indexes.stream()
            .filter(
                index -> index.column().equals(spec.column()) && index.kind() == spec.type().kind())
            .findFirst();
    if (existing.isPresent() && !existing.get().isMaintained()) {
      return Optional.empty();
    }
    String name = existing.map(TableIndex::name).orElseGet(() -> freeName(spec));
    IndexRecord record = IndexRecord.of(metadata, name);
    // An index that someone else made serves as it is, unless it is asked to have ranges or
    // full-text settings.
    boolean changed =
        record.declared().isEmpty()
            ? spec.rangePartitions() != null || !spec.textParams().isEmpty()
            : !record.declared().equals(declaration(spec, snapshot.schema()));
    changed |= spec.rangePartitions() != null && spec.rangePartitions() != record.ranges();
    boolean mayHaveGrown =
        record.trainedRows() > 0 && rows >= RETRAIN_GROWTH * record.trainedRows();
    if (rows == 0
        || Fields.atPath(snapshot.schema().getFields(), spec.column()).isEmpty()
        || (existing.isPresent() && !changed && !mayHaveGrown)) {
      return Optional.empty();
    }
    long values = spec.type().isVector() ? indexable.countValues(spec.column()) : rows;
    if (spec.type().isVector()
        && values < Math.max(LEAST_VECTORS, Objects.requireNonNullElse(spec.numPartitions(), 1))) {
      return Optional.empty();
    }
    if (existing.isEmpty() || changed) {
      return Optional.of(
          new IndexWork.Create(
              name,
              spec,
              values,
              existing.isEmpty() ? "it is declared" : "its declaration has changed"));
    }
    return values >= RETRAIN_GROWTH * record.trainedRows()
        ? Optional.of(
            new IndexWork.Create(
                name,
                spec,
                values,
                "it was trained on %,d vectors, and there are now %,d"
                    .formatted(record.trainedRows(), values)))
        : Optional.empty();
  }

  private String freeName(IndexSpec spec) {
    Set<String> taken = indexes.stream().map(TableIndex::name).collect(toSet());
    // The SDK cannot pass a name with an emoji to the engine.
    String stem = spec.column().replaceAll("[^\\x{0}-\\x{FFFF}]", "_");
    Stream<String> numbered =
        Stream.iterate(1, i -> i + 1)
            .map(i -> stem + "_" + spec.type().label() + (i > 1 ? "_" + i : "") + "_idx");
    return Stream.concat(Stream.of(stem + "_idx"), numbered)
        .filter(name -> !taken.contains(name))
        .findFirst()
        .orElseThrow();
  }

  /**
   * The settings whose change calls for a new index. The number of ranges is remembered apart, so
   * leaving it out changes nothing.
   */
  static String declaration(IndexSpec spec, Schema schema) {
    if (spec.type() == IndexSpec.Type.INVERTED
        && Fields.atPath(schema.getFields(), spec.column())
            .filter(field -> Fields.isList(field.getType()))
            .isPresent()) {
      // An index that is recorded as plain "inverted" has a document for each element.
      return "inverted/joined" + spec.textParams();
    }
    return spec.type().label()
        + (spec.type().isVector()
            ? "/%s/%s/%s"
                .formatted(spec.metric(), spec.numPartitions(), spec.numSubVectors())
                .toLowerCase(Locale.ROOT)
            : spec.textParams());
  }
}
