package io.lancetier.lake.read;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.lancetier.engine.index.IndexRecipe;
import io.lancetier.engine.index.ScratchText;
import io.lancetier.engine.index.TextQuery;
import io.lancetier.engine.index.TextQuery.Hit;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.IndexKind;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.engine.table.TableIndex;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.metadata.Declarations;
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

/**
 * A full-text search that finds the same rows however far its index has come.
 *
 * <p>Among unindexed rows the engine finds no phrase, misses a word that occurs more often than
 * there are rows, takes each element of an array for a row, and fails on a query of stop words. So
 * it gets the indexed fragments alone, and the others are indexed apart for this one search.
 */
public final class TextSearch {
  /** How many indexed rows help to tell which words are rare. */
  private static final int SAMPLE_ROWS = 2000;

  private static final List<String> WORD_FILTERS = List.of("remove_stop_words", "stem");

  private final Snapshot snapshot;
  private final TableIndex index;
  private final TableOptions options;
  private final Supplier<ObjectNode> settings;

  /** Nothing if the column has no full-text index. */
  public static Optional<TextSearch> of(Snapshot snapshot, String column, TableOptions options) {
    return TableIndex.of(snapshot).stream()
        .filter(index -> index.column().equals(column) && index.kind() == IndexKind.INVERTED)
        .findFirst()
        .map(index -> new TextSearch(snapshot, index, options));
  }

  private TextSearch(Snapshot snapshot, TableIndex index, TableOptions options) {
    this.snapshot = snapshot;
    this.index = index;
    this.options = options;
    // A plain search of indexed rows does without them, which the engine cannot always tell.
    this.settings = () -> IndexRecipe.of(snapshot, index).textSettings();
  }

  public boolean findsPhrases() {
    return settings.get().path("with_position").asBoolean();
  }

  /**
   * The best {@code limit} rows, best first.
   *
   * @param scans gives a new scan each time, with the filter that the rows must pass
   */
  public List<Hit> find(TextQuery query, Supplier<Scan> scans, long limit) {
    Optional<ObjectNode> mended = mendedSettings();
    Set<Integer> usable = mended.isEmpty() ? index.fragments() : Set.of();
    List<Integer> indexed = snapshot.fragmentIds().stream().filter(usable::contains).toList();
    List<Integer> others =
        snapshot.fragmentIds().stream().filter(id -> !usable.contains(id)).toList();
    List<Hit> hits = new ArrayList<>();
    if (!indexed.isEmpty()) {
      Scan scan = others.isEmpty() ? scans.get() : scans.get().fragments(indexed);
      hits.addAll(query.hits(snapshot, index.column(), scan.limit(limit)));
    }
    if (!others.isEmpty()) {
      try (ScratchText texts =
          new ScratchText(
              options.find(Property.SPILL_DIR).orElse(null), mended.orElseGet(settings), query)) {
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
   * The settings that the index should have, if it filters words against its declaration. Release
   * 0.1.0 did so for n-grams, and such an index lacks "and" until maintenance builds it again.
   */
  private Optional<ObjectNode> mendedSettings() {
    return Declarations.of(snapshot).indexes(options).stream()
        .filter(spec -> spec.column().equals(index.column()) && !spec.textParams().isEmpty())
        .findFirst()
        .map(spec -> IndexRecipe.textSettings(spec.textParams()).retain(WORD_FILTERS))
        .filter(filters -> !filters.isEmpty())
        .flatMap(
            filters -> {
              ObjectNode built = settings.get();
              ObjectNode wanted = built.deepCopy().setAll(filters);
              return wanted.equals(built) ? Optional.empty() : Optional.of(wanted);
            });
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
