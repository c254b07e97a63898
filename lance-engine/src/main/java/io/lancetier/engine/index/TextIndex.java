package io.lancetier.engine.index;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.lancetier.engine.index.TextQuery.Hit;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.engine.table.TableIndex;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.UInt8Vector;
import org.jspecify.annotations.Nullable;

/**
 * A full-text search that finds the same rows however far its index has come.
 *
 * <p>Among unindexed rows the engine finds no phrase, misses a word that occurs more often than
 * there are rows, takes each element of an array for a row, and fails on a query of stop words. So
 * it gets the indexed fragments alone, and the others are indexed apart for this one search.
 */
public record TextIndex(Snapshot snapshot, TableIndex index, @Nullable String scratchFolder) {
  /** How many indexed rows help to tell which words are rare. */
  private static final int SAMPLE_ROWS = 2000;

  /** The engine cannot always tell them, so a plain search of indexed rows does without. */
  public ObjectNode settings() {
    return IndexRecipe.of(snapshot, index).textSettings();
  }

  /**
   * The best {@code limit} rows, best first.
   *
   * @param scans gives a new scan each time, with the filter that the rows must pass
   * @param mended other settings than the index has, by which all rows are then indexed apart
   */
  public List<Hit> find(
      TextQuery query, Supplier<Scan> scans, long limit, Optional<ObjectNode> mended) {
    Set<Integer> usable = mended.isEmpty() ? index.fragments() : Set.of();
    List<Integer> indexed = snapshot.fragmentIds().stream().filter(usable::contains).toList();
    List<Integer> others =
        snapshot.fragmentIds().stream().filter(id -> !usable.contains(id)).toList();
    List<Hit> hits = new ArrayList<>();
    if (!indexed.isEmpty()) {
      hits.addAll(amongIndexed(query, scans.get(), limit, indexed));
    }
    if (!others.isEmpty()) {
      try (ScratchText texts =
          new ScratchText(scratchFolder, mended.orElseGet(this::settings), query)) {
        read(scans.get().fragments(others), texts::add);
        if (!indexed.isEmpty()) {
          read(new Scan().fragments(indexed).limit(SAMPLE_ROWS), (id, text) -> texts.weighIn(text));
        }
        hits.addAll(texts.finish());
      }
    }
    return hits.stream()
        .sorted(Comparator.comparing(Hit::score).reversed().thenComparing(Hit::id))
        .limit(limit)
        .toList();
  }

  /**
   * Before a search, the engine looks for the rows of a filter, or of a list of fragments, in the
   * first segment alone. With more segments the filter is therefore applied to all matches.
   */
  private List<Hit> amongIndexed(TextQuery query, Scan scan, long limit, List<Integer> indexed) {
    Scan search =
        index.segments().size() > 1 && scan.hasFilter()
            ? scan.filteredAfterSearch()
            : scan.limit(limit);
    if (indexed.size() == snapshot.fragmentIds().size()) {
      return query.hits(snapshot, index.column(), search);
    }
    try (Snapshot view = snapshot.withOnly(Set.copyOf(indexed))) {
      return query.hits(view, index.column(), search);
    }
  }

  private void read(Scan scan, BiConsumer<Long, Object> texts) {
    try (Batches rows = snapshot.scan(scan.columns(List.of(index.column())).withIds())) {
      while (rows.next()) {
        UInt8Vector ids = (UInt8Vector) rows.batch().getVector(Scan.ID);
        FieldVector values = rows.batch().getVector(0);
        IntStream.range(0, ids.getValueCount())
            .filter(row -> !values.isNull(row))
            .forEach(row -> texts.accept(ids.get(row), values.getObject(row)));
      }
    }
  }
}
