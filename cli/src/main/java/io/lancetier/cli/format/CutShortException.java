package io.lancetier.cli.format;

import io.lancetier.engine.LakeException;

/** A file ends in the middle of something. In a watched folder, the rest may yet be written. */
final class CutShortException extends LakeException {
  private static final long serialVersionUID = 1L;

  CutShortException(String message, Throwable cause) {
    super(message, cause);
  }
}
