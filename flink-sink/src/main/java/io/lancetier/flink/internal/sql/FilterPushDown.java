package io.lancetier.flink.internal.sql;

import io.lancetier.engine.filter.Condition;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.flink.table.expressions.CallExpression;
import org.apache.flink.table.expressions.FieldReferenceExpression;
import org.apache.flink.table.expressions.ResolvedExpression;
import org.apache.flink.table.expressions.ValueLiteralExpression;
import org.apache.flink.table.functions.BuiltInFunctionDefinitions;
import org.apache.flink.table.functions.FunctionDefinition;
import org.apache.flink.table.types.logical.BooleanType;
import org.apache.flink.table.types.logical.DateType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.TimestampType;
import org.apache.flink.table.types.logical.utils.LogicalTypeCasts;
import org.jspecify.annotations.Nullable;

/**
 * Turns Flink's filters into conditions, as far as the engine evaluates them exactly as Flink does.
 *
 * @param comparable the columns for which it can
 */
record FilterPushDown(Set<String> comparable) {
  private static final int MOST_DEPTH = 32;
  private static final Map<FunctionDefinition, Condition.Operator> OPERATORS =
      Map.of(
          BuiltInFunctionDefinitions.EQUALS,
          Condition.Operator.EQUAL,
          BuiltInFunctionDefinitions.NOT_EQUALS,
          Condition.Operator.NOT_EQUAL,
          BuiltInFunctionDefinitions.LESS_THAN,
          Condition.Operator.LESS,
          BuiltInFunctionDefinitions.LESS_THAN_OR_EQUAL,
          Condition.Operator.LESS_OR_EQUAL,
          BuiltInFunctionDefinitions.GREATER_THAN,
          Condition.Operator.GREATER,
          BuiltInFunctionDefinitions.GREATER_THAN_OR_EQUAL,
          Condition.Operator.GREATER_OR_EQUAL,
          BuiltInFunctionDefinitions.IN,
          Condition.Operator.IN,
          BuiltInFunctionDefinitions.IS_NULL,
          Condition.Operator.IS_NULL,
          BuiltInFunctionDefinitions.IS_NOT_NULL,
          Condition.Operator.IS_NOT_NULL);

  /** The conditions that stand for the accepted filters, all of which must hold. */
  record Split(
      List<Condition> conditions,
      List<ResolvedExpression> accepted,
      List<ResolvedExpression> remaining) {}

  /** Takes as many filters as the engine can bear beside those that it has. */
  Split split(List<Condition> earlier, List<ResolvedExpression> filters) {
    List<Condition> conditions = earlier;
    List<ResolvedExpression> accepted = new ArrayList<>();
    List<ResolvedExpression> remaining = new ArrayList<>();
    for (ResolvedExpression filter : filters) {
      Optional<Condition> all =
          Condition.junction(
              true,
              Stream.concat(conditions.stream().map(Optional::of), Stream.of(of(filter, 0)))
                  .toList());
      conditions = all.map(joined -> ((Condition.Junction) joined).parts()).orElse(conditions);
      (all.isPresent() ? accepted : remaining).add(flat(filter));
    }
    return new Split(conditions, accepted, remaining);
  }

  private Optional<Condition> of(ResolvedExpression filter, int depth) {
    if (filter instanceof FieldReferenceExpression) {
      return column(filter)
          .flatMap(flag -> Condition.term(flag.getName(), Condition.Operator.EQUAL, List.of(true)));
    }
    if (!(filter instanceof CallExpression call) || depth > MOST_DEPTH) {
      return Optional.empty();
    }
    FunctionDefinition function = call.getFunctionDefinition();
    List<ResolvedExpression> arguments = call.getResolvedChildren();
    if (function.equals(BuiltInFunctionDefinitions.NOT)) {
      return of(arguments.get(0), depth + 1).map(Condition::negate);
    }
    if (isJunction(call)) {
      return Condition.junction(
          function.equals(BuiltInFunctionDefinitions.AND),
          chain(call).stream().map(part -> of(part, depth + 1)).toList());
    }
    Condition.Operator operator = OPERATORS.get(function);
    if (operator == null) {
      return Optional.empty();
    }
    return operator != Condition.Operator.IN
            && arguments.size() == 2
            && arguments.get(0) instanceof ValueLiteralExpression
        ? term(arguments.get(1), operator.mirrored(), arguments.subList(0, 1))
        : term(arguments.get(0), operator, arguments.subList(1, arguments.size()));
  }

  /**
   * The planner hands a long IN list over as nested ORs, and overflows its stack if it gets those
   * back.
   */
  static ResolvedExpression flat(ResolvedExpression filter) {
    return filter instanceof CallExpression call && isJunction(call)
        ? call.replaceArgs(
            chain(call).stream().map(FilterPushDown::flat).toList(), call.getOutputDataType())
        : filter;
  }

  static boolean isJunction(CallExpression call) {
    return call.getFunctionDefinition().equals(BuiltInFunctionDefinitions.AND)
        || call.getFunctionDefinition().equals(BuiltInFunctionDefinitions.OR);
  }

  static boolean isComparison(CallExpression call) {
    return OPERATORS.containsKey(call.getFunctionDefinition());
  }

  /** The operands of a chain of one operator, which can be thousands deep. */
  private static List<ResolvedExpression> chain(CallExpression first) {
    List<ResolvedExpression> operands = new ArrayList<>();
    Deque<ResolvedExpression> open = new ArrayDeque<>(List.of(first));
    while (!open.isEmpty()) {
      ResolvedExpression next = open.remove();
      if (next instanceof CallExpression call
          && call.getFunctionDefinition().equals(first.getFunctionDefinition())) {
        List<ResolvedExpression> children = call.getResolvedChildren();
        for (int i = children.size() - 1; i >= 0; i--) {
          open.push(children.get(i));
        }
      } else {
        operands.add(next);
      }
    }
    return operands;
  }

  private Optional<Condition> term(
      ResolvedExpression subject, Condition.Operator operator, List<ResolvedExpression> literals) {
    return column(subject)
        .flatMap(
            column ->
                Condition.term(
                    column.getName(),
                    operator,
                    literals.stream().map(literal -> value(literal, typeOf(column))).toList()));
  }

  private static LogicalType typeOf(ResolvedExpression expression) {
    return expression.getOutputDataType().getLogicalType();
  }

  /** A column, also behind a cast to a wider integer. */
  private Optional<FieldReferenceExpression> column(ResolvedExpression expression) {
    if (expression instanceof CallExpression call
        && call.getFunctionDefinition().equals(BuiltInFunctionDefinitions.CAST)) {
      ResolvedExpression cast = call.getResolvedChildren().get(0);
      return typeOf(cast).is(LogicalTypeFamily.INTEGER_NUMERIC)
              && typeOf(call).is(LogicalTypeFamily.INTEGER_NUMERIC)
              && LogicalTypeCasts.supportsImplicitCast(
                  typeOf(cast).copy(true), typeOf(call).copy(true))
          ? column(cast)
          : Optional.empty();
    }
    return expression instanceof FieldReferenceExpression field
            && comparable.contains(field.getName())
        ? Optional.of(field)
        : Optional.empty();
  }

  /**
   * Null unless it is a literal of the column's kind. Flink hands an instant over in the wrong
   * zone, and orders bytes with their signs.
   */
  private static @Nullable Object value(ResolvedExpression expression, LogicalType column) {
    if (!(expression instanceof ValueLiteralExpression literal) || literal.isNull()) {
      return null;
    }
    LogicalType type = typeOf(literal);
    Class<?> wanted =
        switch (column.getTypeRoot()) {
          case TINYINT, SMALLINT, INTEGER, BIGINT, DECIMAL ->
              type.is(LogicalTypeFamily.EXACT_NUMERIC) ? Number.class : null;
          case VARCHAR -> type.is(LogicalTypeFamily.CHARACTER_STRING) ? String.class : null;
          case BOOLEAN -> type instanceof BooleanType ? Boolean.class : null;
          case DATE -> type instanceof DateType ? LocalDate.class : null;
          case TIMESTAMP_WITHOUT_TIME_ZONE ->
              type instanceof TimestampType ? LocalDateTime.class : null;
          default -> null;
        };
    return wanted == null ? null : literal.getValueAs(wanted).orElse(null);
  }
}
