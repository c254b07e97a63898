package io.lancetier.lake.embed;

import static java.util.Objects.requireNonNull;

import io.lancetier.engine.change.TableFiles;
import io.lancetier.engine.file.RowAccess;
import io.lancetier.engine.file.WrittenFile;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.fence.FencedCommit;
import io.lancetier.lake.history.CommitNote;
import io.lancetier.lake.schema.EmbeddedColumn;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Writes some fragments' vectors anew, and no other column.
 *
 * <p>A file is committed only to a fragment that still has the texts which it was written for. A
 * racing delete costs another commit of the same file. After a compaction the rows wait in their
 * new fragment, and find their vectors by hash. Landing twice changes nothing.
 */
final class VectorCommit {
  private static final String FENCE = "vectors";

  private record Written(String contents, WrittenFile file) {}

  private final EmbeddedColumn column;
  private final Backlog backlog;
  private final Map<Integer, Written> files = new HashMap<>();

  private boolean maybeLanded;

  VectorCommit(EmbeddedColumn column, Backlog backlog) {
    this.column = column;
    this.backlog = backlog;
  }

  void write(Snapshot version, List<Memo> memos, int fragment, boolean keepsRefusals) {
    boolean indexed = wasIndexed(version, fragment);
    Scan scan =
        new Scan()
            .columns(List.of(column.source().from()))
            .batchRows(Placement.batchRows(version, column, fragment));
    try (Batches texts = new RowAccess(version).scanWithDeleted(scan, List.of(fragment))) {
      files.put(
          fragment,
          new Written(
              requireNonNull(backlog.contents(version).get(fragment)),
              new Placement(version, column, memos, keepsRefusals)
                  .write(texts, indexed ? ".lance" : RowAccess.NEVER_INDEXED, true)
                  .orElseThrow()));
    }
  }

  private boolean wasIndexed(Snapshot version, int fragment) {
    return Backlog.indexed(version, column).contains(fragment)
        || new RowAccess(version).anyWrittenInPlace(column.name(), List.of(fragment));
  }

  /** Returns the fragments that have got their files. */
  Set<Integer> land(LanceTable table) {
    return table.withLatest(
        latest -> {
          if (!EmbeddedColumn.allOf(latest.schema()).contains(column)) {
            return Set.of();
          }
          List<String> given =
              files.values().stream()
                  .map(written -> written.file.name())
                  .collect(Collectors.toCollection(ArrayList::new));
          Map<Integer, String> contents = backlog.contents(latest);
          Set<Integer> indexed = Backlog.indexed(latest, column);
          files
              .entrySet()
              .removeIf(
                  each ->
                      !each.getValue().contents.equals(contents.get(each.getKey()))
                          || (indexed.contains(each.getKey())
                              && each.getValue().file.name().endsWith(RowAccess.NEVER_INDEXED)));
          files.values().forEach(written -> given.remove(written.file.name()));
          if (!maybeLanded) {
            new TableFiles(latest).discard(given);
          }
          if (!files.isEmpty()) {
            commit(latest);
          }
          return Set.copyOf(files.keySet());
        });
  }

  private void commit(Snapshot latest) {
    boolean before = maybeLanded;
    maybeLanded = true;
    try {
      FencedCommit.repeatable(
          latest,
          FENCE,
          Map.of(CommitNote.VECTORS_KEY, "1"),
          update ->
              files.forEach((fragment, written) -> update.replaceColumns(fragment, written.file)));
    } catch (EngineException e) {
      maybeLanded = before || e.kind() != EngineException.Kind.CONFLICT;
      throw e;
    }
  }
}
