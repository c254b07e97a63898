package io.lancetier.engine.filter;

import io.lancetier.engine.schema.Fields;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/**
 * A condition on rows, as a tree. {@link FilterSql} turns it into the engine's SQL.
 *
 * <p>Programs build one from typed values with {@link #term} and {@link #junction}, so no user's
 * text is read as SQL. Those take only what the engine evaluates as Flink does. They take no
 * floats: the engine orders NaN and -0.0 in another way. The other nodes come from a user's own
 * filter.
 */
public sealed interface Condition extends Serializable {
  /** The most comparisons of a condition. A long chain of operators ends the JVM. */
  int MOST_TERMS = 90;

  /** The most levels of AND within OR, and the reverse. The engine's parser reads few more. */
  int MOST_DEPTH = 12;

  /** The most values of one IN. */
  int MOST_VALUES = 10_000;

  /** The comparisons, in SQL. */
  enum Operator {
    EQUAL("="),
    NOT_EQUAL("<>"),
    LESS("<"),
    LESS_OR_EQUAL("<="),
    GREATER(">"),
    GREATER_OR_EQUAL(">="),
    IN("IN"),
    NOT_IN("NOT IN"),
    IS_NULL("IS NULL"),
    IS_NOT_NULL("IS NOT NULL");

    final String sql;

    Operator(String sql) {
      this.sql = sql;
    }

    Operator opposite() {
      return switch (this) {
        case EQUAL -> NOT_EQUAL;
        case NOT_EQUAL -> EQUAL;
        case LESS -> GREATER_OR_EQUAL;
        case LESS_OR_EQUAL -> GREATER;
        case GREATER -> LESS_OR_EQUAL;
        case GREATER_OR_EQUAL -> LESS;
        case IN -> NOT_IN;
        case NOT_IN -> IN;
        case IS_NULL -> IS_NOT_NULL;
        case IS_NOT_NULL -> IS_NULL;
      };
    }

    /** The one that means the same with the two sides swapped. */
    public Operator mirrored() {
      return switch (this) {
        case LESS -> GREATER;
        case LESS_OR_EQUAL -> GREATER_OR_EQUAL;
        case GREATER -> LESS;
        case GREATER_OR_EQUAL -> LESS_OR_EQUAL;
        default -> this;
      };
    }
  }

  /** One column against literals. A column is the names on the way to it. */
  record Term(List<String> column, Operator operator, List<Literal> literals) implements Condition {
    Term(List<String> column, Operator operator, Literal... literals) {
      this(column, operator, List.of(literals));
    }
  }

  /** Two columns against each other. */
  record Pair(List<String> left, Operator operator, List<String> right) implements Condition {}

  /** A column of text against a pattern, which it fits or, unless {@code is}, does not. */
  record Like(List<String> column, boolean is, String pattern, char escape) implements Condition {}

  /** {@code all} means AND, and otherwise OR. */
  record Junction(boolean all, List<Condition> parts) implements Condition {
    Junction(boolean all, Condition... parts) {
      this(all, List.of(parts));
    }
  }

  /** True where its part is false, and unknown where that is. */
  record Not(Condition part) implements Condition {}

  /** A call whose second and last argument is a constant: {@code text}, if that is a string. */
  record Call(String function, @Nullable String text, Sql whole) implements Condition {}

  /** SQL of any other shape: {@code parts}, each between two of the {@code texts}. */
  record Sql(List<String> texts, List<Condition> parts) implements Condition {
    Sql(String text) {
      this(List.of(text), List.of());
    }

    Sql(String before, Condition part, String after) {
      this(List.of(before, after), List.of(part));
    }
  }

  /**
   * Nothing unless each value is a whole number, decimal, boolean, text, bytes, date or wall-clock
   * time.
   */
  static Optional<Condition> term(String column, Operator operator, List<?> values) {
    List<Literal> literals = values.stream().flatMap(value -> Literal.of(value).stream()).toList();
    boolean complete =
        literals.size() == values.size()
            && (!literals.isEmpty()
                || operator == Operator.IS_NULL
                || operator == Operator.IS_NOT_NULL);
    return complete && literals.size() <= MOST_VALUES
        ? Optional.of(new Term(List.of(column), operator, literals))
        : Optional.empty();
  }

  /** Nothing if a part is missing, or there are too many or they lie too deep. */
  static Optional<Condition> junction(boolean all, List<Optional<Condition>> parts) {
    Condition joined =
        new Junction(all, withLists(all, parts.stream().flatMap(Optional::stream).toList()));
    return !parts.isEmpty()
            && parts.stream().allMatch(Optional::isPresent)
            && joined.leaves().count() <= MOST_TERMS
            && joined.depth() <= MOST_DEPTH
        ? Optional.of(joined)
        : Optional.empty();
  }

  private Stream<Condition> leaves() {
    return this instanceof Junction junction
        ? junction.parts.stream().flatMap(part -> part.leaves())
        : Stream.of(this);
  }

  private int depth() {
    return this instanceof Junction junction
        ? 1 + junction.parts.stream().mapToInt(part -> part.depth()).max().orElse(0)
        : 0;
  }

  /** The opposite, which like this one is unknown for a null. */
  default Condition negate() {
    if (this instanceof Junction junction) {
      List<Condition> opposites = new ArrayList<>();
      // A stream would take a dozen frames of the stack for each level.
      for (Condition part : junction.parts) {
        opposites.add(part.negate());
      }
      return new Junction(!junction.all, opposites);
    }
    if (this instanceof Term term) {
      return new Term(term.column, term.operator.opposite(), term.literals);
    }
    if (this instanceof Pair pair) {
      return new Pair(pair.left, pair.operator.opposite(), pair.right);
    }
    if (this instanceof Like like) {
      return new Like(like.column, !like.is, like.pattern, like.escape);
    }
    return this instanceof Not not ? not.part : new Not(this);
  }

  /** Planners spell a list of values out as a chain, which here becomes a list again. */
  private static List<Condition> withLists(boolean all, List<Condition> parts) {
    Operator single = all ? Operator.NOT_EQUAL : Operator.EQUAL;
    Operator list = all ? Operator.NOT_IN : Operator.IN;
    Map<List<String>, List<Literal>> values = new LinkedHashMap<>();
    List<Condition> joined = new ArrayList<>();
    for (Condition part : parts) {
      if (part instanceof Term term && (term.operator == single || term.operator == list)) {
        values.computeIfAbsent(term.column, column -> new ArrayList<>()).addAll(term.literals);
      } else {
        joined.add(part);
      }
    }
    values.forEach(
        (column, literals) -> {
          for (int from = 0; from < literals.size(); from += MOST_VALUES) {
            joined.add(
                new Term(
                    column,
                    literals.size() == 1 ? single : list,
                    List.copyOf(
                        literals.subList(from, Math.min(literals.size(), from + MOST_VALUES)))));
          }
        });
    return joined;
  }

  /** Whether {@code schema} has the columns of its terms. */
  default boolean appliesTo(Schema schema) {
    return leaves()
        .allMatch(
            leaf ->
                !(leaf instanceof Term term)
                    || Fields.named(schema.getFields(), term.column.get(0)).isPresent());
  }
}
