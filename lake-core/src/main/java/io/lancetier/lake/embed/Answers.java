package io.lancetier.lake.embed;

import io.lancetier.engine.change.OldVersions;
import io.lancetier.engine.change.RowUpdate;
import io.lancetier.engine.schema.FileFormat;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.fence.FencedCommit;
import io.lancetier.lake.lease.Lease;
import io.lancetier.lake.schema.EmbeddedColumn;
import io.lancetier.lake.upsert.RowLocator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Function;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * The vectors that have been paid for and may not be in the table yet. They are rows of a small
 * table in its folder, so they outlast a kill and need no memory. Its lease lets one process ask at
 * a time.
 */
final class Answers implements AutoCloseable {

  private static final String FENCE = "answers";

  private final LanceTable store;
  private final EmbeddedColumn column;
  private final RowLocator locator;

  Answers(TableOptions options, EmbeddedColumn of) {
    this.store = new LanceTable(options).inside("_lance_tier/answers-" + of.id());
    this.column = EmbeddedColumn.create("vector", of.source(), of.length());
    this.locator = new RowLocator(options);
  }

  Optional<Lease> lease(String owner) {
    store
        .openOrCreate(new Schema(List.of(column.vectors(), column.hashes())), FileFormat.V2_1)
        .close();
    return Lease.acquire(store, owner);
  }

  /** Applies {@code action} to the answers so far, if there have ever been any. */
  <T> T with(Function<List<Memo>, T> action) {
    try (Snapshot latest = store.retry(store::find).orElse(null)) {
      return action.apply(latest == null ? List.of() : List.of(new Memo(latest, column, locator)));
    }
  }

  /** An answer that is saved twice does no harm. */
  void save(Map<UUID, float[]> vectors) {
    store.withLatest(
        latest -> {
          try (VectorFile file = new VectorFile(latest, column, ".lance")) {
            vectors.forEach(file::append);
            return FencedCommit.repeatable(
                latest, FENCE, Map.of(), update -> update.add(List.of(file.finish())));
          }
        });
  }

  boolean isEmpty() {
    return with(memos -> memos.stream().allMatch(memo -> memo.version().fragmentIds().isEmpty()));
  }

  void clear(Lease lease) {
    long version =
        store.withLatest(
            latest -> {
              lease.check(latest);
              return latest.fragmentIds().isEmpty()
                  ? latest.version()
                  : FencedCommit.repeatable(latest, FENCE, Map.of(), RowUpdate::deleteAll);
            });
    store.withLatest(latest -> new OldVersions(latest).removeBefore(version));
  }

  @Override
  public void close() {
    locator.close();
  }
}
