package io.lancetier.lake.maintenance.compact;

import io.lancetier.engine.table.TableIndex;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.maintenance.cycle.CycleListener.Remap;
import java.util.List;
import java.util.Optional;

/** Which way a group's indexes follow its rows, and why. */
public record RemapChoice(Remap remap, String reason) {
  static final RemapChoice TOO_SLOW =
      new RemapChoice(
          Remap.NONE,
          "it would keep upserts waiting, so the indexes take these rows in again afterwards");

  /**
   * Decides for one group. Absent if an index that is not maintained covers it, or if any covers
   * only part of it: the engine then fails, or returns rows twice.
   */
  static Optional<RemapChoice> of(
      List<Integer> fragments,
      List<TableIndex> indexes,
      boolean stableRowIds,
      TableOptions options) {
    List<TableIndex> covering =
        indexes.stream().filter(index -> index.coversAny(fragments)).toList();
    if (covering.stream()
        .anyMatch(
            index ->
                !index.isMaintained()
                    || index.segments().stream()
                        .noneMatch(segment -> segment.fragments().containsAll(fragments)))) {
      return Optional.empty();
    }
    Optional<TableIndex> unsafe =
        covering.stream().filter(index -> !index.kind().survivesDeferral()).findFirst();
    RemapChoice choice;
    if (covering.isEmpty()) {
      choice = new RemapChoice(Remap.NONE, "no index covers these fragments");
    } else if (stableRowIds) {
      choice =
          new RemapChoice(Remap.INLINE, "the table has stable row ids, which rule out deferral");
    } else if (!options.get(Property.DEFER_INDEX_REMAP)) {
      choice = new RemapChoice(Remap.INLINE, "'compaction.defer_index_remap' is false");
    } else if (unsafe.isPresent()) {
      choice =
          new RemapChoice(
              Remap.INLINE,
              "the %s index '%s' is not safe to defer"
                  .formatted(unsafe.get().kind().label(), unsafe.get().name()));
    } else {
      choice = new RemapChoice(Remap.DEFERRED, "every covering index is safe to defer");
    }
    return Optional.of(choice);
  }
}
