package io.lancetier.lake.evolve;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.change.ColumnChanges;
import io.lancetier.engine.file.WrittenFile;
import io.lancetier.engine.table.FragmentInfo;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.write.ColumnDefaults;
import io.lancetier.lake.write.RowWriter;
import io.lancetier.lake.write.WriteListener;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * Adds a column with its {@linkplain ColumnDefaults default} in every row, in one version.
 *
 * <p>That commit conflicts with any change of the rows. So a racing writer finds the column there
 * with its values or not at all, and a crash leaves only files that no version names.
 */
final class ColumnFiller {
  /** A restore can give a fragment's id to other rows. */
  private record Fragment(int id, long rows) {}

  private final Field column;
  private final TableOptions options;

  /** Kept through conflicts, so that each further attempt is short beside a busy writer. */
  private final Map<Fragment, WrittenFile> written = new HashMap<>();

  ColumnFiller(Field column, TableOptions options) {
    this.column = column;
    this.options = options;
  }

  /** The snapshot is spent afterwards. */
  void addTo(Snapshot latest) {
    Field marked = latest.table().compression().mark(List.of(column)).get(0);
    Map<Integer, WrittenFile> files = new HashMap<>();
    try (VectorSchemaRoot defaults = ColumnDefaults.of(List.of(column));
        RowWriter writer =
            new RowWriter(
                latest.table(),
                new Schema(List.of(marked)),
                latest.format(),
                options.withoutFileLimits(),
                WriteListener.NONE)) {
      for (FragmentInfo info : latest.fragments()) {
        files.put(
            info.id(),
            written.computeIfAbsent(
                new Fragment(info.id(), info.physicalRows()),
                fragment -> write(fragment.rows, defaults, writer)));
      }
    }
    ColumnChanges.addFilled(latest, marked, files);
  }

  private WrittenFile write(long rows, VectorSchemaRoot defaults, RowWriter writer) {
    for (long row = 0; row < rows; row++) {
      writer.write(defaults, same -> ColumnDefaults.append(same, writer.columns().get(0)));
    }
    List<WrittenFile> files = writer.finish();
    if (files.size() != 1) {
      throw new LakeException(
          "The default of the column '%s' of %s does not fit one file for each fragment."
              .formatted(column.getName(), options.location()));
    }
    return files.get(0);
  }
}
