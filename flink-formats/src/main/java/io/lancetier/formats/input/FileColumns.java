package io.lancetier.formats.input;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.Spelling;
import io.lancetier.formats.value.NameMatch;
import io.lancetier.formats.value.Notices;
import java.util.List;
import org.apache.flink.table.types.logical.RowType;

/** Checks the columns that a file names against those that are to be read. */
public final class FileColumns {
  private FileColumns() {}

  /** Refuses a file that has none of them, and warns of each declared one that it lacks. */
  public static void check(String file, List<String> own, RowType wanted, boolean inferred) {
    int[] places = new NameMatch(wanted.getFieldNames()).places(own);
    List<String> lacking =
        wanted.getFieldNames().stream()
            .filter(name -> places[wanted.getFieldIndex(name)] < 0)
            .toList();
    if (lacking.size() == wanted.getFieldCount()) {
      throw new LakeException(
          file + " has none of the columns " + lacking + ". Its own are " + own + ".");
    }
    if (!inferred) {
      lacking.forEach(
          name ->
              Notices.warn(
                  file
                      + " has no column '"
                      + name
                      + "', so it is null."
                      + Spelling.suggest(name, own)));
    }
  }
}
