package io.lancetier.lake.evolve;

import io.lancetier.engine.file.WrittenFile;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.write.WriterOutput;
import java.util.List;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/** What a commit does about files whose columns are not the table's. */
public interface FileAlignment {
  /** For files that were written for the very version that takes them. */
  FileAlignment NONE = new FileAlignment() {};

  /**
   * For a stream with declared columns. Its files follow a column that has been widened under it. A
   * table that has changed in another way refuses them.
   */
  static FileAlignment following(TableOptions options) {
    return new FileAlignment() {
      /** The columns that the last rows have fitted as they were. Later ones need no look. */
      private @Nullable Schema fitted;

      @Override
      public List<WriterOutput> align(Snapshot base, List<WriterOutput> outputs, boolean replaces) {
        if (base.schema().equals(fitted)) {
          return outputs;
        }
        List<WriterOutput> wide = new FileEvolution(base, options).follow(outputs);
        fitted =
            wide.equals(outputs) && !WriterOutput.rowsOf(outputs).isEmpty() ? base.schema() : null;
        return wide;
      }

      @Override
      public List<WrittenFile> alignRetracted(Snapshot base, List<WrittenFile> files) {
        return new FileEvolution(base, options).widenThoseLeft(files);
      }
    };
  }

  /** For a table whose columns follow its rows. See {@link FileEvolution}. */
  static FileAlignment evolving(TableOptions options) {
    return new FileAlignment() {
      @Override
      public List<WriterOutput> align(Snapshot base, List<WriterOutput> outputs, boolean replaces) {
        return new FileEvolution(base, options).align(outputs, replaces);
      }

      @Override
      public List<WrittenFile> alignRetracted(Snapshot base, List<WrittenFile> files) {
        return new FileEvolution(base, options).widenThoseLeft(files);
      }
    };
  }

  /**
   * Returns the outputs with files of the table's types.
   *
   * @param replaces whether their rows take the place of those with their keys
   * @throws EngineException as a conflict, if the table has been changed and must be read again
   */
  default List<WriterOutput> align(Snapshot base, List<WriterOutput> outputs, boolean replaces) {
    return outputs;
  }

  /** The same for the half-updated rows that an earlier commit has left. */
  default List<WrittenFile> alignRetracted(Snapshot base, List<WrittenFile> files) {
    return files;
  }
}
