package io.lancetier.lake.evolve;

import io.lancetier.engine.file.WrittenFile;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.write.WriterOutput;
import java.util.List;

/** What a commit does about files whose columns are not the table's. */
public interface FileAlignment {
  /**
   * For a stream with declared columns: nothing, so a table that has changed under it refuses its
   * files.
   */
  FileAlignment NONE = new FileAlignment() {};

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
