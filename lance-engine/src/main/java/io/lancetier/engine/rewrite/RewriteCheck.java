package io.lancetier.engine.rewrite;

import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.apache.arrow.vector.FieldVector;

/**
 * Compares a rewrite with its source before it is committed. The engine has damaged values in
 * several ways without an error, so no rewrite is trusted.
 *
 * <p>The new files are read through the fragments that the commit would store, which also checks
 * how their columns are labelled.
 */
public final class RewriteCheck {
  private static final long BATCH_BYTES = 8L << 20;
  private static final long MOST_BATCH_ROWS = 8192;

  private RewriteCheck() {}

  /** How the new files differ from the live rows in {@code source}, as a clause, if they do. */
  public static Optional<String> difference(Snapshot source, Rewritten rewrite) {
    int batchRows = Batches.rowsWithin(BATCH_BYTES, rewrite.widestRow(), MOST_BATCH_ROWS);
    Map<String, List<Long>> before =
        digests(source, new Scan().fragments(rewrite.oldFragments()).batchRows(batchRows));
    Map<String, List<Long>> after;
    try (Snapshot view = source.view(source.manifest().withOnly(rewrite.newFragments()))) {
      after = digests(view, new Scan().batchRows(batchRows));
    } catch (EngineException e) {
      if (e.kind() != EngineException.Kind.REFUSED) {
        throw e;
      }
      return Optional.of("its files cannot be read: " + e.getMessage());
    }
    return before.keySet().stream()
        .filter(column -> !Objects.equals(before.get(column), after.get(column)))
        .findFirst()
        .map(column -> "the values of the column '" + column + "' have changed");
  }

  private static Map<String, List<Long>> digests(Snapshot snapshot, Scan scan) {
    Map<String, ColumnDigest> digests = new LinkedHashMap<>();
    if (!BlobRewrite.blobsOf(snapshot).isEmpty()) {
      scan.columns(Fields.names(snapshot.schema().getFields()));
    }
    try (Batches batches = snapshot.scan(scan)) {
      while (batches.next()) {
        for (FieldVector column : batches.batch().getFieldVectors()) {
          digests
              .computeIfAbsent(column.getName(), name -> new ColumnDigest())
              .add(column, batches.dictionaries());
        }
      }
    }
    Map<String, List<Long>> values = new LinkedHashMap<>();
    digests.forEach((column, digest) -> values.put(column, digest.value()));
    return values;
  }
}
