package io.lancetier.engine.index;

import io.lancetier.engine.schema.Aliases;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.table.IndexKind;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import java.util.Collection;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.lance.Dataset;

/**
 * The handle on which the engine builds one index: the version itself or, where the engine would
 * mishandle the column, a view of it with {@link Aliases} or {@link JoinedText}.
 */
final class IndexSource implements AutoCloseable {
  private final Snapshot snapshot;
  private final JoinedText texts;
  private final Snapshot view;
  private final String column;

  /** The build reads no other fragments than {@code fragments}. */
  IndexSource(Snapshot snapshot, String path, IndexKind kind, Collection<Integer> fragments) {
    this.snapshot = snapshot;
    this.texts = new JoinedText(snapshot, path);
    UnaryOperator<String> names =
        kind == IndexKind.VECTOR ? Aliases::forVectorBuild : Aliases::forScan;
    if (kind == IndexKind.INVERTED
        && Fields.atPath(snapshot.schema().getFields(), path)
            .filter(field -> Fields.isList(field.getType()))
            .isPresent()) {
      column = JoinedText.COLUMN;
      view = snapshot.view(texts.write(fragments));
    } else {
      column = Aliases.inPath(path, names);
      view = column.equals(path) ? snapshot : snapshot.renamed(names);
    }
  }

  Dataset dataset() {
    return view.dataset();
  }

  /** The column's name on that handle. */
  String column() {
    return column;
  }

  /** Makes a call that commits, and returns the new version. */
  long commit(String step, Consumer<Dataset> call) {
    if (view.isView()) {
      // The engine builds a commit on its handle's manifest unless there is a newer one, and would
      // store the view.
      LanceTable table = snapshot.table();
      table.withLatest(
          latest ->
              latest.version() > snapshot.version()
                  ? 0
                  : table.updateMetadata(
                      "outdate view", latest.version(), Map.of(), Set.of("lance_tier.none")));
    }
    return view.commit(step, false, () -> call.accept(view.dataset()));
  }

  @Override
  public void close() {
    if (!view.equals(snapshot)) {
      view.close();
    }
    texts.close();
  }
}
