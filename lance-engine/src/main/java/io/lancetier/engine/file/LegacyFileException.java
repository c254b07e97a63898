package io.lancetier.engine.file;

import io.lancetier.engine.LakeException;

/** A file from before format 2, which the SDK reads only as part of a table. */
public final class LegacyFileException extends LakeException {
  private static final long serialVersionUID = 1L;

  LegacyFileException(String uri) {
    super(uri + " is in Lance's legacy file format");
  }
}
