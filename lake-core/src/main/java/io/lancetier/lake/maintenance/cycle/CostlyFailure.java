package io.lancetier.lake.maintenance.cycle;

import io.lancetier.engine.LakeException;

/**
 * A failure that would most likely repeat at the same cost, so that its step waits out a {@link
 * Backoff}.
 */
public class CostlyFailure extends LakeException {
  private static final long serialVersionUID = 1L;

  private final boolean timedOut;

  public CostlyFailure(String message, boolean timedOut) {
    super(message);
    this.timedOut = timedOut;
  }

  boolean timedOut() {
    return timedOut;
  }
}
