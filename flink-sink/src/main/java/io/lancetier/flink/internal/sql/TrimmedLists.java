package io.lancetier.flink.internal.sql;

import io.lancetier.engine.filter.Condition;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.expressions.CallExpression;
import org.apache.flink.table.expressions.FieldReferenceExpression;
import org.apache.flink.table.expressions.ResolvedExpression;
import org.apache.flink.table.expressions.ValueLiteralExpression;
import org.apache.flink.table.functions.BuiltInFunctionDefinitions;
import org.apache.flink.table.functions.FunctionDefinition;
import org.apache.flink.table.types.logical.LogicalTypeRoot;

/**
 * The strings of some filters that may have lost their trailing spaces.
 *
 * <p>If all strings of an IN list or a range have one length, the planner types them as CHAR, and
 * trims them before it offers the filter to a connector. It also goes on with the trimmed form if
 * the connector declines. So {@code IN ('a ', 'b ')} looks like {@code IN ('a', 'b')}, and only a
 * source that takes no filters at all is safe.
 */
final class TrimmedLists {
  private static final int MOST_SPACES = 64;

  /** What the filters ask of one text. */
  private static final class Subject {
    final ResolvedExpression text;
    final List<String> strings = new ArrayList<>();
    int tests;
    boolean equated;
    boolean uneven;

    Subject(ResolvedExpression text) {
      this.text = text;
    }

    /** A lone comparison is no list, and a lone = has its string cast to the column's type. */
    boolean isDoubtful() {
      return !strings.isEmpty() && (tests > 1 || equated);
    }
  }

  private final Map<String, Subject> subjects = new LinkedHashMap<>();

  TrimmedLists(List<ResolvedExpression> filters) {
    visit(filters.stream().map(FilterPushDown::flat).toList(), true);
  }

  /** The planner would have made one list of {@code joined} comparisons, and so of one type. */
  private void visit(List<ResolvedExpression> siblings, boolean joined) {
    Map<Subject, Integer> lengths = new LinkedHashMap<>();
    for (ResolvedExpression sibling : siblings) {
      if (sibling instanceof CallExpression call) {
        note(call, joined ? lengths : new LinkedHashMap<>());
        visit(call.getResolvedChildren(), FilterPushDown.isJunction(call));
      }
    }
  }

  private void note(CallExpression call, Map<Subject, Integer> lengths) {
    FunctionDefinition function = call.getFunctionDefinition();
    ResolvedExpression text =
        FilterPushDown.isComparison(call) ? call.getResolvedChildren().get(0) : null;
    if (text == null || !has(text, LogicalTypeRoot.VARCHAR) || !isListed(text)) {
      return;
    }
    Subject subject = subjects.computeIfAbsent(text.asSummaryString(), name -> new Subject(text));
    subject.tests++;
    for (ResolvedExpression operand : call.getResolvedChildren()) {
      if (operand instanceof ValueLiteralExpression literal && has(literal, LogicalTypeRoot.CHAR)) {
        String string = literal.getValueAs(String.class).orElse("");
        subject.strings.add(string);
        subject.equated |= function.equals(BuiltInFunctionDefinitions.EQUALS);
        subject.uneven |=
            lengths.computeIfAbsent(subject, key -> string.length()) != string.length();
      }
    }
  }

  /** The planner makes lists only for a column, a field or a cast. */
  private static boolean isListed(ResolvedExpression text) {
    return !(text instanceof CallExpression call)
        || call.getFunctionDefinition().equals(BuiltInFunctionDefinitions.CAST);
  }

  private static boolean has(ResolvedExpression expression, LogicalTypeRoot type) {
    return expression.getOutputDataType().getLogicalType().is(type);
  }

  private Stream<Subject> doubtful() {
    return subjects.values().stream().filter(Subject::isDoubtful);
  }

  boolean isEmpty() {
    return doubtful().findAny().isEmpty();
  }

  /** For a statement that changes rows, which must not guess. */
  void refuseAny(SqlTable table) {
    doubtful()
        .findFirst()
        .ifPresent(subject -> refuse(subject, table, "so it cannot tell which rows to change"));
  }

  /**
   * For a query: refuses a list that has been trimmed, or whose strings the table also holds with
   * spaces behind.
   *
   * @param columns those that {@code hasRow} can be asked about
   */
  void refuseSuspects(SqlTable table, Set<String> columns, Predicate<Condition> hasRow) {
    for (Subject subject : doubtful().toList()) {
      if (subject.uneven) {
        refuse(subject, table, "and has done so here");
      }
      if (subject.text instanceof FieldReferenceExpression column
          && columns.contains(column.getName())
          && padded(column.getName(), subject.strings).filter(hasRow).isPresent()) {
        refuse(subject, table, "and the table has these values with such spaces");
      }
    }
  }

  private static Optional<Condition> padded(String column, List<String> strings) {
    int spaces = Math.max(1, Math.min(MOST_SPACES, Condition.MOST_VALUES / strings.size()));
    return Condition.term(
        column,
        Condition.Operator.IN,
        strings.stream()
            .flatMap(
                string -> IntStream.rangeClosed(1, spaces).mapToObj(n -> string + " ".repeat(n)))
            .limit(Condition.MOST_VALUES)
            .toList());
  }

  private static void refuse(Subject subject, SqlTable table, String consequence) {
    throw new ValidationException(
        "Flink drops trailing spaces from strings of one length in a list or range before the Lance connector sees them, %s. Compare %s of %s with each string by itself, as in s = 'a ' OR s = 'b ', or for a range, cast each bound to STRING."
            .formatted(consequence, subject.text.asSummaryString(), table));
  }
}
