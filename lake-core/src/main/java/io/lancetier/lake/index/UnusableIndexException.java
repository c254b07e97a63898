package io.lancetier.lake.index;

import io.lancetier.lake.LakeException;

/** An index's own files cannot serve as the source of its next version. The table still can. */
final class UnusableIndexException extends LakeException {
  private static final long serialVersionUID = 1L;

  UnusableIndexException(String why) {
    super(why);
  }
}
