package io.lancetier.engine.schema;

import static java.util.stream.Collectors.joining;

import java.util.List;

/** Columns that cannot be stored, or that do not fit the table. */
public final class SchemaException extends IllegalArgumentException {
  private static final long serialVersionUID = 1L;

  public SchemaException(String message) {
    super(message);
  }

  public static SchemaException listing(String heading, List<String> problems) {
    return new SchemaException(
        heading + problems.stream().map(problem -> "\n  - " + problem).collect(joining()));
  }
}
