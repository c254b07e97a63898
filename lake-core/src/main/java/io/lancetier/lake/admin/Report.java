package io.lancetier.lake.admin;

import java.util.List;

/**
 * What a command has found or done. Its fields, in snake case, are the public output of {@code
 * --json}.
 */
public interface Report {
  /** The same for people. */
  List<String> lines();

  /** Whether the command ends with a failure, after it has told this. */
  default boolean failed() {
    return false;
  }

  /** What {@code --json} prints. */
  default Object json() {
    return this;
  }
}
