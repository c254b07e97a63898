package io.lancetier.lake.evolve;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.change.ColumnChanges;
import io.lancetier.engine.file.RowAccess;
import io.lancetier.engine.file.WrittenFile;
import io.lancetier.engine.rewrite.RewritableColumns;
import io.lancetier.engine.rewrite.RewriteCheck;
import io.lancetier.engine.rewrite.Rewritten;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.FragmentInfo;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.write.ColumnCopier;
import io.lancetier.lake.write.RowWriter;
import io.lancetier.lake.write.WriteListener;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/** Gives a table's column a wider type. Only that column's values are written again. */
final class ColumnWidener {
  private static final int BATCH_ROWS = 4096;

  private ColumnWidener() {}

  /**
   * {@code column} is what {@link Widening} has made of the table's. It is left under its interim
   * name.
   */
  static void widen(Snapshot latest, Field column, TableOptions options) {
    Map<Integer, WrittenFile> files = new HashMap<>();
    try (RowWriter writer =
        new RowWriter(
            latest.table(),
            new Schema(List.of(column)),
            latest.format(),
            options.withoutFileLimits(),
            WriteListener.NONE)) {
      for (int fragment : latest.fragmentIds()) {
        List<WrittenFile> written = copy(latest, fragment, column.getName(), writer);
        // A list that turns out sparse ends its file. The writer then knows to start in the other
        // layout.
        written = written.size() == 1 ? written : copy(latest, fragment, column.getName(), writer);
        if (written.size() == 1) {
          files.put(fragment, written.get(0));
        }
      }
    }
    if (files.size() < latest.fragmentIds().size()) {
      Rewritten.commitUnindexed(
          latest,
          latest.fragments().stream()
              .filter(fragment -> !files.containsKey(fragment.id()))
              .map(fragment -> halve(latest, fragment, column, options))
              .toList());
      throw new EngineException(
          EngineException.Kind.CONFLICT,
          "Some fragments of " + latest.table() + " have been split for a wider column.");
    }
    ColumnChanges.replace(latest, column, files);
  }

  /** Lists within lists must fit one page of a file, which their wider copy may not. */
  private static Rewritten halve(
      Snapshot latest, FragmentInfo fragment, Field column, TableOptions options) {
    String refusal =
        "The column '%s' of %s does not fit one file for each fragment, so it cannot be widened."
            .formatted(column.getName(), latest.table());
    if (fragment.physicalRows() == 1
        || latest.hasStableRowIds()
        || RewritableColumns.objection(latest).isPresent()) {
      throw new LakeException(refusal);
    }
    Rewritten halves =
        Rewritten.encode(
            latest,
            List.of(fragment.id()),
            (fragment.rows() + 1) / 2,
            options.get(Property.MAX_BYTES_PER_FILE));
    RewriteCheck.difference(latest, halves)
        .ifPresent(
            why -> {
              throw new LakeException(refusal + " A split was given up, as " + why + ".");
            });
    return halves;
  }

  private static List<WrittenFile> copy(
      Snapshot latest, int fragment, String column, RowWriter writer) {
    ColumnCopier copier = ColumnCopier.to(writer.columns().get(0));
    try (Batches batches =
        new RowAccess(latest)
            .scanWithDeleted(
                new Scan().columns(List.of(column)).batchRows(BATCH_ROWS), List.of(fragment))) {
      while (batches.next()) {
        FieldVector values = batches.batch().getVector(0);
        for (int row = 0; row < batches.batch().getRowCount(); row++) {
          writer.write(row, same -> copier.copyValue(values, same));
        }
      }
    }
    return writer.finish();
  }
}
