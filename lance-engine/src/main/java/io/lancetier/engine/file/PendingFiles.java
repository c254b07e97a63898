package io.lancetier.engine.file;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.table.LanceTable;

/** Opens the files of a commit that has not landed yet. */
public final class PendingFiles {
  private PendingFiles() {}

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
