package io.lancetier.lake.maintenance.cycle;

/** A rewrite whose files do not hold the values of its source. It is never committed. */
public final class RewriteMismatch extends CostlyFailure {
  private static final long serialVersionUID = 1L;

  public RewriteMismatch(String difference) {
    super(
        "The rewrite differs from its source: "
            + difference
            + ". It was not committed, and the table is unharmed.",
        false);
  }
}
