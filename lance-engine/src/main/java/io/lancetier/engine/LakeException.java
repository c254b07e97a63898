package io.lancetier.engine;

/** A failure that trying again cannot mend. Its message names the cause and the way out. */
public class LakeException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  public LakeException(String message) {
    super(message);
  }

  public LakeException(String message, Throwable cause) {
    super(message, cause);
  }
}
