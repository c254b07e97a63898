package io.lancetier.formats.value;

import com.fasterxml.jackson.core.io.NumberOutput;
import io.lancetier.lake.write.BadRowException;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.Set;
import org.apache.commons.lang3.StringUtils;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;

/**
 * Whether a type holds all that a value's text says. Nobody chose an inferred type, so it may not
 * round.
 */
public final class Lossless {
  /** Tells a format that its columns were inferred. */
  public static final ConfigOption<Boolean> INFERRED =
      ConfigOptions.key("inferred").booleanType().defaultValue(false);

  /** A double holds any number of this many digits. */
  private static final int DOUBLE_DIGITS = 15;

  private static final Set<String> MISSING =
      Set.of("NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "None", "\\N");

  private Lossless() {}

  public static Object parse(String text, LogicalType type, String column) {
    Object value = TextValues.parse(text, type, column);
    String plain = text.strip();
    boolean kept =
        !(type.is(LogicalTypeFamily.NUMERIC) && isCode(plain))
            && (!(value instanceof Double number) || fitsDouble(plain, number))
            && (!(value instanceof DecimalData decimal)
                || decimal.toBigDecimal().compareTo(new BigDecimal(plain)) == 0)
            && (!(value instanceof TimestampData time)
                || fractionDigits(time) <= LogicalTypeChecks.getPrecision(type));
    if (!kept) {
      throw TextValues.misfit(text, type, column, "would lose digits as the inferred ");
    }
    return value;
  }

  /**
   * Whether R, a database or a spreadsheet writes this for a missing value. In a column of text it
   * is text.
   */
  public static boolean marksMissing(String text) {
    return MISSING.contains(text);
  }

  /** A postal code or a phone number, whose first character a number would drop. */
  public static boolean isCode(String number) {
    int start = number.startsWith("-") ? 1 : 0;
    return number.startsWith("+")
        || (number.startsWith("0", start)
            && number.length() > start + 1
            && Character.isDigit(number.charAt(start + 1)));
  }

  public static boolean fitsDouble(String text, double value) {
    return !TextValues.isNumber(text)
        || (Double.isFinite(value)
            && ((text.length() <= DOUBLE_DIGITS && Math.abs(value) >= Double.MIN_NORMAL)
                || printsAs(text, value, NumberOutput.toString(value, true))));
  }

  public static boolean fitsFloat(String text, double value) {
    float single = (float) value;
    return single == value
        || Double.isNaN(value)
        || (Float.isFinite(single) && printsAs(text, single, NumberOutput.toString(single, true)));
  }

  private static boolean printsAs(String text, double value, String shortest) {
    if (text.equals(shortest)) {
      return true;
    }
    BigDecimal written = new BigDecimal(text);
    return written.compareTo(new BigDecimal(shortest)) == 0
        || written.compareTo(new BigDecimal(value).round(new MathContext(written.precision())))
            == 0;
  }

  public static int fractionDigits(TimestampData time) {
    int nanos = time.getNanoOfMillisecond();
    return nanos % 1000 != 0 ? 9 : nanos != 0 ? 6 : time.getMillisecond() % 1000 != 0 ? 3 : 0;
  }

  /** For a value that no inferred column takes. */
  public static BadRowException unknownField(String field) {
    return new BadRowException(
        StringUtils.abbreviate(field, 200),
        "the field first appears after the columns were inferred; declare 'columns' in a job file,"
            + " with it or without, and the job goes on");
  }
}
