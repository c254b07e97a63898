package io.lancetier.formats.input;

import io.lancetier.engine.LakeException;

/** A file ends in the middle of something. In a watched folder, the rest may yet be written. */
public final class CutShortException extends LakeException {
  private static final long serialVersionUID = 1L;

  public CutShortException(String message, Throwable cause) {
    super(message, cause);
  }
}
