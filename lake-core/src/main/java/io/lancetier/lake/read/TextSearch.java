package io.lancetier.lake.read;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.lancetier.engine.index.IndexRecipe;
import io.lancetier.engine.index.TextIndex;
import io.lancetier.engine.index.TextQuery;
import io.lancetier.engine.index.TextQuery.Hit;
import io.lancetier.engine.table.IndexKind;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.engine.table.TableIndex;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.metadata.Declarations;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/** How one column of one version is searched for words. */
public record TextSearch(TextIndex text, TableOptions options) {
  private static final List<String> WORD_FILTERS = List.of("remove_stop_words", "stem");

  /** Nothing if the column has no full-text index. */
  public static Optional<TextSearch> of(Snapshot snapshot, String column, TableOptions options) {
    return TableIndex.of(snapshot).stream()
        .filter(index -> index.column().equals(column) && index.kind() == IndexKind.INVERTED)
        .findFirst()
        .map(
            index ->
                new TextSearch(
                    new TextIndex(snapshot, index, options.find(Property.SPILL_DIR).orElse(null)),
                    options));
  }

  public boolean findsPhrases() {
    return text.settings().path("with_position").asBoolean();
  }

  /** The best {@code limit} rows that pass the filter of {@code scans}, best first. */
  public List<Hit> find(TextQuery query, Supplier<Scan> scans, long limit) {
    return text.find(query, scans, limit, mendedSettings());
  }

  /**
   * The settings that the index should have, if it filters words against its declaration. Such an
   * index of n-grams lacks "and" until maintenance builds it again.
   */
  private Optional<ObjectNode> mendedSettings() {
    return Declarations.of(text.snapshot()).indexes(options).stream()
        .filter(spec -> spec.column().equals(text.index().column()) && !spec.textParams().isEmpty())
        .findFirst()
        .map(spec -> IndexRecipe.textSettings(spec.textParams()).retain(WORD_FILTERS))
        .filter(filters -> !filters.isEmpty())
        .flatMap(
            filters -> {
              ObjectNode built = text.settings();
              ObjectNode wanted = built.deepCopy().setAll(filters);
              return wanted.equals(built) ? Optional.empty() : Optional.of(wanted);
            });
  }
}
