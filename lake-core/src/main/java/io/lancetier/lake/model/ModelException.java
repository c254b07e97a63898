package io.lancetier.lake.model;

import io.lancetier.engine.LakeException;
import java.time.Duration;

/** A call that brought no vectors. Its message has neither the endpoint nor the key. */
public final class ModelException extends LakeException {
  private static final long serialVersionUID = 1L;

  /** What to do about it. */
  public enum Kind {
    /** One of the texts is at fault, or their number. */
    REFUSED,
    /** Too many calls: wait, and ask again. */
    BUSY,
    /** It may pass, or a text may crash the model. */
    UNAVAILABLE,
    /** The key, the address, the model or its length is wrong. */
    WRONG
  }

  private final Kind kind;
  private final Duration retryAfter;

  ModelException(Kind kind, String message) {
    this(kind, message, Duration.ZERO);
  }

  ModelException(Kind kind, String message, Duration retryAfter) {
    super(message);
    this.kind = kind;
    this.retryAfter = retryAfter;
  }

  public Kind kind() {
    return kind;
  }

  public Duration retryAfter() {
    return retryAfter;
  }
}
