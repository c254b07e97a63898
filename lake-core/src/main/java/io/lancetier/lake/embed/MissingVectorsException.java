package io.lancetier.lake.embed;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.Spelling;
import io.lancetier.engine.table.LanceTable;

/** Rows lack their vectors, and waiting would not bring them. */
public final class MissingVectorsException extends LakeException {
  private static final long serialVersionUID = 1L;

  MissingVectorsException(String message) {
    super(message);
  }

  MissingVectorsException(LanceTable table, long rows, String cause) {
    super(
        "%s of %s still %s for vectors. %s No row is lost: run 'maintain' with the model's endpoint, which pays only for those."
            .formatted(
                Spelling.count(rows, "row", "rows"), table, rows == 1 ? "waits" : "wait", cause));
  }
}
