package io.lancetier.engine.file;

import static java.util.Objects.requireNonNull;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import org.apache.arrow.vector.types.pojo.Schema;

/** Opens the files of a commit that has not landed yet. */
public final class PendingFiles {
  private PendingFiles() {}

  /**
   * The columns of {@code file}, which is opened unless this try at a commit has opened it before.
   * On an object store, each opening costs a new client and two requests.
   */
  public static Schema schemaOf(Snapshot base, WrittenFile file) {
    if (!base.pendingSchemas().containsKey(file.name())) {
      open(base, file).close();
    }
    return requireNonNull(base.pendingSchemas().get(file.name()));
  }

  /** Opens a file for a commit on {@code base}, or says that it is lost. */
  public static LanceFile open(Snapshot base, WrittenFile file) {
    LanceFile opened = open(base.table(), file);
    base.pendingSchemas().put(file.name(), opened.schema());
    return opened;
  }

  /** Opens {@code file}, or says that it is lost. */
  public static LanceFile open(LanceTable table, WrittenFile file) {
    String uri = table.dataFileUri(file.name());
    LanceFile opened = LanceFile.find(table, uri).orElseThrow(() -> lost(uri, "is gone"));
    if (opened.rows() != file.rows()) {
      opened.close();
      throw lost(uri, "does not hold the " + file.rows() + " rows that were written");
    }
    return opened.as(file);
  }

  private static LakeException lost(String uri, String what) {
    return new LakeException(
        "The data file "
            + uri
            + " of a pending commit "
            + what
            + ". Cleanup removes uncommitted files after seven days, and so does dropping the"
            + " table. Put the file back, or start the job from a point before those rows were"
            + " read.");
  }
}
