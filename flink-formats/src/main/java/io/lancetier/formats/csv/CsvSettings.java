package io.lancetier.formats.csv;

import com.fasterxml.jackson.dataformat.csv.CsvSchema;
import io.lancetier.formats.value.BadRecords;
import io.lancetier.formats.value.Lossless;
import java.io.Serializable;
import java.util.Set;
import org.apache.commons.text.StringEscapeUtils;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.table.api.ValidationException;
import org.jspecify.annotations.Nullable;

/**
 * The options of Flink's own CSV format, and those that settle what a file leaves open. One that is
 * null is to be read off the file.
 */
public record CsvSettings(
    CsvSchema dialect,
    boolean delimiterGiven,
    String arrayDelimiter,
    @Nullable String nullLiteral,
    @Nullable Boolean header,
    ValueStyle style,
    boolean ignoreErrors)
    implements Serializable {
  /** How values are written. */
  public record ValueStyle(
      @Nullable Boolean trim,
      @Nullable Boolean decimalComma,
      @Nullable Boolean dayFirst,
      boolean inferred)
      implements Serializable {}

  private static final ConfigOption<String> DELIMITER =
      ConfigOptions.key("field-delimiter").stringType().defaultValue(",");
  private static final ConfigOption<String> QUOTE =
      ConfigOptions.key("quote-character").stringType().defaultValue("\"");
  private static final ConfigOption<Boolean> NO_QUOTES =
      ConfigOptions.key("disable-quote-character").booleanType().defaultValue(false);
  private static final ConfigOption<Boolean> COMMENTS =
      ConfigOptions.key("allow-comments").booleanType().defaultValue(false);
  private static final ConfigOption<String> ARRAY_DELIMITER =
      ConfigOptions.key("array-element-delimiter").stringType().defaultValue(";");
  private static final ConfigOption<String> ESCAPE =
      ConfigOptions.key("escape-character").stringType().noDefaultValue();
  private static final ConfigOption<String> NULL_LITERAL =
      ConfigOptions.key("null-literal").stringType().noDefaultValue();
  private static final ConfigOption<Boolean> HEADER =
      ConfigOptions.key("header").booleanType().noDefaultValue();
  private static final ConfigOption<Boolean> TRIM =
      ConfigOptions.key("trim").booleanType().noDefaultValue();
  private static final ConfigOption<String> DECIMAL_SEPARATOR =
      ConfigOptions.key("decimal-separator").stringType().noDefaultValue();
  private static final ConfigOption<String> DATE_ORDER =
      ConfigOptions.key("date-order").stringType().noDefaultValue();

  static final Set<ConfigOption<?>> OPTIONS =
      Set.of(
          DELIMITER,
          QUOTE,
          NO_QUOTES,
          COMMENTS,
          ARRAY_DELIMITER,
          ESCAPE,
          NULL_LITERAL,
          HEADER,
          TRIM,
          DECIMAL_SEPARATOR,
          DATE_ORDER,
          BadRecords.IGNORE_PARSE_ERRORS,
          Lossless.INFERRED);

  public static CsvSettings of(ReadableConfig options) {
    CsvSchema dialect =
        CsvSchema.emptySchema()
            .withColumnSeparator(character(options, DELIMITER))
            .withQuoteChar(character(options, QUOTE))
            .withAllowComments(options.get(COMMENTS));
    dialect = options.get(NO_QUOTES) ? dialect.withoutQuoteChar() : dialect;
    dialect =
        options.getOptional(ESCAPE).isPresent()
            ? dialect.withEscapeChar(character(options, ESCAPE))
            : dialect;
    return new CsvSettings(
        dialect,
        options.getOptional(DELIMITER).isPresent(),
        options.get(ARRAY_DELIMITER),
        options.get(NULL_LITERAL),
        options.get(HEADER),
        new ValueStyle(
            options.get(TRIM),
            either(options, DECIMAL_SEPARATOR, ",", "."),
            either(options, DATE_ORDER, "dmy", "mdy"),
            options.get(Lossless.INFERRED)),
        options.get(BadRecords.IGNORE_PARSE_ERRORS));
  }

  private static @Nullable Boolean either(
      ReadableConfig options, ConfigOption<String> option, String yes, String no) {
    String given = options.get(option);
    if (given != null && !given.equalsIgnoreCase(yes) && !given.equalsIgnoreCase(no)) {
      throw new ValidationException(
          "'csv.%s' must be '%s' or '%s', but is '%s'.".formatted(option.key(), yes, no, given));
    }
    return given == null ? null : given.equalsIgnoreCase(yes);
  }

  private static char character(ReadableConfig options, ConfigOption<String> option) {
    String given = options.get(option);
    String text = given.length() == 1 ? given : StringEscapeUtils.unescapeJava(given);
    if (text.length() != 1) {
      throw new ValidationException(
          "'csv." + option.key() + "' must be one character, but is '" + given + "'.");
    }
    return text.charAt(0);
  }
}
