package io.lancetier.engine.table;

import io.lancetier.engine.LakeException;
import org.slf4j.LoggerFactory;

/** The table uses a feature of a newer Lance that any write by this engine would break. */
public final class UnwritableException extends LakeException {
  private static final long serialVersionUID = 1L;

  UnwritableException(String message) {
    super(message);
  }

  /**
   * Makes a change that can wait until the table is writable again, since its next commit or start
   * repeats it. One table of many must not fail the job for it. Returns whether it was made.
   */
  public static boolean putOff(Runnable change) {
    try {
      change.run();
      return true;
    } catch (UnwritableException e) {
      LoggerFactory.getLogger(UnwritableException.class).debug("Put off: {}", e.getMessage());
      return false;
    }
  }
}
