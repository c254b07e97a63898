package io.lancetier.flink.internal.sql;

import java.util.function.Predicate;

/**
 * What Flink is doing on this thread, where it gives a connector no other sign of it. Each is read
 * from the call stack, and {@code FlinkContractTest} checks that on every supported Flink.
 */
public enum Planning {
  /** It drops and creates the table of a REPLACE TABLE. */
  REPLACING(frame -> prepares(frame, "ReplaceTableAsOperation")),
  /** It creates the table of a CREATE TABLE AS. */
  CREATING(frame -> prepares(frame, "CreateTableASOperation")),
  READING_REPLACE(frame -> frame.getClassName().endsWith(".SqlReplaceTableAsConverter")),
  /** Flink 1.20 has a method for it, and later versions a class. */
  READING_CREATE(
      frame ->
          frame.getClassName().endsWith(".SqlCreateTableAsConverter")
              || frame.getMethodName().equals("convertCreateTableAS")),
  READING_INSERT(frame -> converts(frame, "convertSqlInsert")),
  READING_ROW_CHANGE(frame -> converts(frame, "convertDelete") || converts(frame, "convertUpdate"));

  @SuppressWarnings("ImmutableEnumChecker") // The lambdas above have no state.
  private final Predicate<StackWalker.StackFrame> call;

  Planning(Predicate<StackWalker.StackFrame> call) {
    this.call = call;
  }

  public boolean isNow() {
    return StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE)
        .walk(frames -> frames.anyMatch(call));
  }

  private static boolean converts(StackWalker.StackFrame frame, String method) {
    return frame.getMethodName().equals(method)
        && frame.getClassName().endsWith(".SqlNodeToOperationConversion");
  }

  private static boolean prepares(StackWalker.StackFrame frame, String operation) {
    return frame.getMethodName().equals("getModifyOperation")
        && frame.getDescriptor().contains("/" + operation + ";");
  }
}
