package io.lancetier.engine.index;

import io.lancetier.engine.LakeException;

/** An index's own files cannot serve as the source of its next version. The table still can. */
public final class UnusableIndexException extends LakeException {
  private static final long serialVersionUID = 1L;

  public UnusableIndexException(String why) {
    super(why);
  }
}
