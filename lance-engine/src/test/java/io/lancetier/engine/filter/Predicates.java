package io.lancetier.engine.filter;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.temporal.ChronoUnit;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.IntBinaryOperator;
import java.util.function.IntPredicate;
import java.util.function.IntUnaryOperator;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.vector.BaseIntVector;
import org.apache.arrow.vector.BitVector;
import org.apache.arrow.vector.DateDayVector;
import org.apache.arrow.vector.DecimalVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.FloatingPointVector;
import org.apache.arrow.vector.TimeStampVector;
import org.apache.arrow.vector.VarBinaryVector;
import org.apache.arrow.vector.VariableWidthFieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.complex.ListVector;
import org.apache.arrow.vector.types.DateUnit;
import org.apache.arrow.vector.types.FloatingPointPrecision;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;

/** Seeded rows of each type, and filters over them whose answers follow from SQL's rules. */
public final class Predicates {
  // AND is the least of these, and OR the greatest.
  private static final int FALSE = 0;
  private static final int UNKNOWN = 1;
  private static final int TRUE = 2;
  private static final int NULL = -1;

  private static final List<String> TEXTS =
      Stream.of(
              "", " ", "%", "_", "\\", "a", "a ", "A", "a\\b", "a\\", "a%b", "a\nb", "job", "job_",
              "job_a", "job-b", "jobs", "JOBS", "job%", "o'x", "the cat", "é", "été", "ete", "ｚ",
              "é😀", "😀", "😀😀😀", "\uD7FF", "日本語です", "a.b*", "NULL", "---")
          .sorted(Comparator.comparing(text -> text.getBytes(UTF_8), Arrays::compareUnsigned))
          .toList();

  /**
   * A column and what it may hold.
   *
   * @param values in ascending order. One that starts with a question mark is only compared with.
   */
  public record Column(Field field, UnaryOperator<String> spelling, List<String> values) {
    public String name() {
      return field.getName();
    }

    private String literal(int rank) {
      return rank == NULL ? "NULL" : spelling.apply(values.get(rank).replaceFirst("^\\?", ""));
    }
  }

  /** A filter, and its truth for each row. */
  public record Predicate(String sql, IntUnaryOperator truth) {
    public boolean holdsFor(int row) {
      return truth.applyAsInt(row) == TRUE;
    }
  }

  public static final List<Column> COLUMNS =
      List.of(
          column("i8", new ArrowType.Int(8, true), "%s", "?-300,-128,0,?0.5,1,5,127,?128"),
          column("u32", new ArrowType.Int(32, false), "%s", "?-1,0,7,4294967295"),
          column("u64", new ArrowType.Int(64, false), "%s", "0,7,18446744073709551615"),
          column(
              "i64",
              new ArrowType.Int(64, true),
              "%s",
              "-9223372036854775808,-1,?2.5,9223372036854775806,9223372036854775807"),
          column(
              "f32",
              floats(FloatingPointPrecision.SINGLE),
              "%s",
              "-Infinity,-1.5,0,0.1,?0.25,3,NaN"),
          column(
              "f64", floats(FloatingPointPrecision.DOUBLE), "%s", "-2,0,0.1,?1,1e30,Infinity,NaN"),
          column("price", new ArrowType.Decimal(10, 2, 128), "%s", "-0.01,0,1,?1.005,1.01,?1e12"),
          column("flag", ArrowType.Bool.INSTANCE, "%s", "false,true"),
          column(
              "day",
              new ArrowType.Date(DateUnit.DAY),
              "DATE '%s'",
              "1969-12-31,?1970-01-01,2026-02-28,9999-12-31"),
          column(
              "at",
              new ArrowType.Timestamp(TimeUnit.MILLISECOND, "UTC"),
              "TIMESTAMP '%s'",
              "1969-12-31T23:59:59.999Z,2026-01-01T00:00:00Z,?2026-01-01T00:00:00.0005Z,"
                  + "2026-01-01T00:00:00.001Z"),
          column(
              "bytes",
              ArrowType.Binary.INSTANCE,
              "X'%s'",
              ",00,0000,7f,?80,ff," + "ff".repeat(40) + "01," + "ff".repeat(40) + "02"),
          new Column(Field.nullable("s", ArrowType.Utf8.INSTANCE), Predicates::quoted, TEXTS),
          new Column(
              Field.nullable("large", ArrowType.LargeUtf8.INSTANCE),
              Predicates::quoted,
              List.of("", "a", "b_", "😀")),
          new Column(
              new Field(
                  "labels",
                  FieldType.nullable(ArrowType.List.INSTANCE),
                  List.of(Field.nullable("item", ArrowType.Utf8.INSTANCE))),
              Predicates::quoted,
              List.of("", "a", "a_", "?b", "é😀")));

  private final SplittableRandom random;

  /** Each row's place among the column's values. For a list, its bits choose the elements. */
  private final Map<String, int[]> ranks = new HashMap<>();

  public Predicates(SplittableRandom random, int rows) {
    this.random = random;
    for (Column column : COLUMNS) {
      ranks.put(
          column.name(),
          IntStream.generate(() -> random.nextInt(6) == 0 ? NULL : stored(column))
              .limit(rows)
              .toArray());
    }
  }

  private static ArrowType floats(FloatingPointPrecision precision) {
    return new ArrowType.FloatingPoint(precision);
  }

  private static Column column(String name, ArrowType type, String form, String values) {
    return new Column(Field.nullable(name, type), form::formatted, List.of(values.split(",", -1)));
  }

  private static String quoted(String text) {
    return "'" + text.replace("'", "''") + "'";
  }

  private int stored(Column column) {
    int rank = random.nextInt(column.values.size());
    if (column.field.getType().isComplex()) {
      return random.nextInt(64) & random.nextInt(64) & ~8;
    }
    return column.values.get(rank).startsWith("?") ? stored(column) : rank;
  }

  /** Puts the values of row {@code id} at {@code position}. */
  public void fill(VectorSchemaRoot batch, int position, int id) {
    for (Column column : COLUMNS) {
      int rank = ranks.get(column.name())[id];
      FieldVector vector = batch.getVector(column.name());
      if (rank == NULL) {
        vector.setNull(position);
      } else if (vector instanceof ListVector list) {
        int next = list.startNewValue(position);
        for (int bit = 0; bit <= column.values.size(); bit++) {
          // The last bit stands for an element that is null.
          if ((rank >> bit & 1) == 1 && bit < column.values.size()) {
            set(list.getDataVector(), next, column.values.get(bit));
          }
          next += rank >> bit & 1;
        }
        list.endValue(position, Integer.bitCount(rank));
      } else {
        set(vector, position, column.values.get(rank));
      }
    }
  }

  private void set(FieldVector vector, int row, String text) {
    if (vector instanceof BaseIntVector whole) {
      whole.setWithPossibleTruncate(row, new BigDecimal(text).longValue());
    } else if (vector instanceof FloatingPointVector floats) {
      double value = Double.parseDouble(text);
      boolean signed = (value == 0 || Double.isNaN(value)) && random.nextBoolean();
      floats.setSafeWithPossibleTruncate(row, signed ? Math.copySign(value, -1) : value);
    } else if (vector instanceof DecimalVector decimals) {
      decimals.setSafe(row, new BigDecimal(text).setScale(decimals.getScale()));
    } else if (vector instanceof BitVector flags) {
      flags.setSafe(row, text.equals("true") ? 1 : 0);
    } else if (vector instanceof DateDayVector days) {
      days.setSafe(row, (int) LocalDate.parse(text).toEpochDay());
    } else if (vector instanceof TimeStampVector times) {
      times.setSafe(row, ChronoUnit.MILLIS.between(Instant.EPOCH, Instant.parse(text)));
    } else if (vector instanceof VarBinaryVector bytes) {
      bytes.setSafe(row, HexFormat.of().parseHex(text));
    } else {
      ((VariableWidthFieldVector) vector).setSafe(row, text.getBytes(UTF_8));
    }
  }

  private <T> T any(List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }

  /** A filter that is mostly about one of these columns, since simplifiers merge such parts. */
  public Predicate next(List<Column> columns) {
    return next(any(columns), random.nextInt(4));
  }

  private Predicate next(Column column, int depth) {
    if (depth == 0) {
      return single(random.nextInt(5) == 0 ? any(COLUMNS) : column);
    }
    Predicate one = next(column, depth - 1);
    return switch (random.nextInt(10)) {
      case 0, 1 -> not("NOT (" + one.sql + ")", one);
      case 2 ->
          new Predicate(
              "(" + one.sql + ") IS NULL",
              row -> one.truth.applyAsInt(row) == UNKNOWN ? TRUE : FALSE);
      case 3, 4, 5 -> join(one, " AND ", next(column, depth - 1), Math::min);
      default -> join(one, " OR ", next(column, depth - 1), Math::max);
    };
  }

  private static Predicate not(String sql, Predicate opposite) {
    return new Predicate(sql, row -> TRUE - opposite.truth.applyAsInt(row));
  }

  private static Predicate join(Predicate one, String by, Predicate other, IntBinaryOperator rule) {
    return new Predicate(
        "(" + one.sql + by + other.sql + ")",
        row -> rule.applyAsInt(one.truth.applyAsInt(row), other.truth.applyAsInt(row)));
  }

  private Predicate of(Column column, String sql, IntPredicate test) {
    int[] stored = ranks.get(column.name());
    return new Predicate(
        sql, row -> stored[row] == NULL ? UNKNOWN : test.test(stored[row]) ? TRUE : FALSE);
  }

  /** SQL has no literal for NaN or an infinity. */
  private int rank(Column column) {
    int rank = random.nextInt(column.values.size());
    return column.values.get(rank).matches("NaN|-?Infinity") ? rank(column) : rank;
  }

  private Predicate single(Column column) {
    String name = "`" + column.name() + "`";
    int a = rank(column);
    int b = rank(column);
    String first = column.literal(a);
    String both = first + ", " + column.literal(b);
    int kind = random.nextInt(column.name().equals("s") ? 20 : 12);
    if (kind == 0) {
      int[] stored = ranks.get(column.name());
      Predicate isNull =
          new Predicate(name + " IS NULL", row -> stored[row] == NULL ? TRUE : FALSE);
      return random.nextBoolean() ? isNull : not(name + " IS NOT NULL", isNull);
    }
    if (column.field.getType().isComplex()) {
      int bits = 1 << a | 1 << b;
      return switch (kind % 3) {
        case 0 -> of(column, "array_has(labels, " + first + ")", has -> (has >> a & 1) == 1);
        case 1 -> of(column, "array_has_any(labels, [" + both + "])", has -> (has & bits) != 0);
        default -> of(column, "array_has_all(labels, [" + both + "])", has -> (has & bits) == bits);
      };
    }
    Predicate in = of(column, name + " IN (" + both + ")", value -> value == a || value == b);
    Predicate between =
        of(column, name + " BETWEEN " + first + " AND " + column.literal(b), v -> a <= v && v <= b);
    return switch (kind) {
      case 1 -> of(column, name + " = " + first, value -> value == a);
      case 2 -> of(column, name + " <> " + first, value -> value != a);
      case 3 -> of(column, name + " < " + first, value -> value < a);
      case 4 -> of(column, first + " <= " + name, value -> value >= a);
      case 5 -> of(column, name + " > " + first, value -> value > a);
      case 6 -> in;
      case 7, 8 -> not(name + " NOT IN (" + both + ")", in);
      case 9 -> between;
      case 10 -> not(between.sql.replace(" BETWEEN ", " NOT BETWEEN "), between);
      case 11 -> {
        Predicate withNull =
            new Predicate(
                name + " IN (" + both + ", NULL)",
                row -> Math.max(UNKNOWN, in.truth.applyAsInt(row)));
        yield random.nextBoolean()
            ? withNull
            : not(withNull.sql.replace(" IN ", " NOT IN "), withNull);
      }
      default -> text(column, TEXTS.get(a), kind);
    };
  }

  private Predicate text(Column column, String whole, int kind) {
    int[] points = whole.codePoints().toArray();
    String part =
        new String(points, 0, points.length - random.nextInt(2) * Math.min(1, points.length));
    if (kind < 14) {
      return of(column, "starts_with(s, " + quoted(part) + ")", v -> TEXTS.get(v).startsWith(part));
    }
    if (kind < 17) {
      return of(column, "contains(s, " + quoted(part) + ")", v -> TEXTS.get(v).contains(part));
    }
    String before = any(List.of("", "", "%", "_"));
    String after = any(List.of("", "%", "%", "_", "_%", "%b"));
    Pattern regex =
        Pattern.compile(
            Stream.of(before, after)
                .map(wild -> wild.replace("_", ".").replace("%", ".*"))
                .collect(joining(Pattern.quote(part))),
            Pattern.DOTALL);
    String pattern = quoted(before + part.replaceAll("[%_\\\\]", "\\\\$0") + after);
    Predicate like = of(column, "s LIKE " + pattern, v -> regex.matcher(TEXTS.get(v)).matches());
    return random.nextInt(3) > 0 ? like : not("s NOT LIKE " + pattern, like);
  }
}
