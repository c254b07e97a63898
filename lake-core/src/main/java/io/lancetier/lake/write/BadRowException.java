package io.lancetier.lake.write;

import io.lancetier.engine.LakeException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A row that does not fit the table. None of it has been kept. */
public final class BadRowException extends LakeException {
  private static final long serialVersionUID = 1L;

  private final String column;
  private final String reason;
  private final @Nullable String record;

  public BadRowException(String column, String reason) {
    this(column, reason, null);
  }

  /**
   * A record that could not even be made into a row.
   *
   * @param column empty if no single column is at fault
   * @param record the input as it arrived
   */
  public BadRowException(String column, String reason, @Nullable String record) {
    super(column.isEmpty() ? reason : "column '" + column + "': " + reason);
    this.column = column;
    this.reason = reason;
    this.record = record;
  }

  /** Where it was thrown tells nobody anything, and a record with a new field makes one. */
  @Override
  public synchronized Throwable fillInStackTrace() {
    return this;
  }

  public String column() {
    return column;
  }

  public String reason() {
    return reason;
  }

  public Optional<String> record() {
    return Optional.ofNullable(record);
  }
}
