package io.lancetier.flink.internal.sql;

import java.util.function.Predicate;

/** What Flink is doing on this thread, where it gives a connector no other sign of it. */
public final class Planning {
  private Planning() {}

  /** Whether it is dropping and creating the table of a REPLACE TABLE. */
  public static boolean isReplacing() {
    return isPreparing("ReplaceTableAsOperation");
  }

  /** The same for CREATE TABLE AS. */
  public static boolean isCreating() {
    return isPreparing("CreateTableASOperation");
  }

  static boolean readsReplace() {
    return isWithin(frame -> frame.getClassName().endsWith(".SqlReplaceTableAsConverter"));
  }

  /** Flink 1.20 has a method for it, and later versions a class. */
  static boolean readsCreate() {
    return isWithin(
        frame ->
            frame.getClassName().endsWith(".SqlCreateTableAsConverter")
                || frame.getMethodName().equals("convertCreateTableAS"));
  }

  static boolean readsInsert() {
    return isConverting("convertSqlInsert");
  }

  static boolean readsRowChange() {
    return isConverting("convertDelete") || isConverting("convertUpdate");
  }

  private static boolean isConverting(String method) {
    return isWithin(
        frame ->
            frame.getMethodName().equals(method)
                && frame.getClassName().endsWith(".SqlNodeToOperationConversion"));
  }

  private static boolean isPreparing(String operation) {
    return isWithin(
        frame ->
            frame.getMethodName().equals("getModifyOperation")
                && frame.getDescriptor().contains("/" + operation + ";"));
  }

  private static boolean isWithin(Predicate<StackWalker.StackFrame> call) {
    return StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE)
        .walk(frames -> frames.anyMatch(call));
  }
}
