package io.lancetier.engine.change;

import io.lancetier.engine.Parallel;
import io.lancetier.engine.Scratch;
import io.lancetier.engine.file.FileMapping;
import io.lancetier.engine.file.WrittenFile;
import io.lancetier.engine.schema.FileFormat;
import io.lancetier.engine.store.TableLocation;
import io.lancetier.engine.table.CommitGuard;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.arrow.vector.types.pojo.Schema;
import org.lance.FragmentMetadata;
import org.lance.operation.Overwrite;

/** Creates a table, or replaces one, with its columns, key and rows in one version. */
public record NewTable(LanceTable table, Schema schema, List<String> key, FileFormat format) {
  private static final String STATEMENT_KEY = "lance_tier.statement";

  /**
   * Commits, unless an earlier try with this {@code id} has.
   *
   * @return false if there is a table and {@code replace} is not set
   */
  public boolean commit(String id, List<WrittenFile> files, boolean replace) {
    Schema marked = table.compression().mark(KeyMarks.mark(schema, key));
    Overwrite overwrite =
        Overwrite.builder()
            .fragments(fragments(marked, files))
            .schema(marked)
            .configUpsertValues(Map.of(LanceTable.CREATED_KEY, "1", STATEMENT_KEY, id))
            .build();
    return table.retry(
            () -> {
              long readVersion = LanceTable.NO_SUCH_VERSION;
              try (Snapshot latest = table.find().orElse(null)) {
                if (latest != null) {
                  boolean landed =
                      id.equals(latest.read(latest.dataset()::getConfig).get(STATEMENT_KEY));
                  if (landed || !replace) {
                    return landed;
                  }
                  CommitGuard.check(table, latest.version());
                  // From any other version, the SDK would keep the old columns' field ids and
                  // refuse new types.
                  readVersion = 0;
                }
              }
              table.execute(
                  "create",
                  table.builder().storageFormat("v2_" + format.minor()),
                  readVersion,
                  overwrite,
                  Map.of());
              return true;
            })
        && forgetOldKey();
  }

  /** The engine numbers a new table's fields in one way, so an empty twin tells the ids. */
  private List<FragmentMetadata> fragments(Schema marked, List<WrittenFile> files) {
    if (files.isEmpty()) {
      return List.of();
    }
    try (Scratch scratch = new Scratch(null);
        Snapshot twin =
            new LanceTable(TableLocation.local(scratch.path()), Duration.ZERO)
                .openOrCreate(marked, format)) {
      return Parallel.map(files, table.width(), new FileMapping(twin, table)::fragment);
    }
  }

  /** Metadata outlasts an overwrite. */
  private boolean forgetOldKey() {
    return table.withLatest(
        latest ->
            !latest.metadata().containsKey(KeyMarks.METADATA_KEY)
                || table.updateMetadata(
                        "forget primary key",
                        latest.version(),
                        Map.of(),
                        Set.of(KeyMarks.METADATA_KEY))
                    > 0);
  }
}
