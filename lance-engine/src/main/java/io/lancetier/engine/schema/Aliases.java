package io.lancetier.engine.schema;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import java.util.Arrays;
import java.util.HexFormat;
import java.util.Locale;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.arrow.vector.types.pojo.Field;

/**
 * Plain names for the columns whose own the engine mishandles. A version that is opened with its
 * fields renamed reads the same files.
 *
 * <p>The SDK garbles any character outside Unicode's basic plane, such as an emoji, in a
 * projection, a filter or an index's options. And a vector index build turns its column's name to
 * lower case.
 */
public final class Aliases {
  private static final String PREFIX = "_lance_tier_";
  private static final Pattern ALIAS = Pattern.compile(PREFIX + "((?:[0-9a-f]{2})+)_");
  private static final Pattern QUOTED = Pattern.compile("'[^']*+'|\"[^\"]*+\"|`([^`]*+)`");

  private Aliases() {}

  public static boolean isUnreadable(String text) {
    return text.codePoints().anyMatch(Character::isSupplementaryCodePoint);
  }

  public static String forScan(String name) {
    return isUnreadable(name) ? alias(name) : name;
  }

  public static String forVectorBuild(String name) {
    return name.equals(name.toLowerCase(Locale.ROOT)) ? forScan(name) : alias(name);
  }

  public static String inPath(String path, UnaryOperator<String> names) {
    return Arrays.stream(path.split("\\.", -1)).map(names).collect(joining("."));
  }

  /**
   * In a printed filter, such characters stand only in names within backticks. A string may hold a
   * backtick too.
   */
  public static String inFilter(String filter) {
    return QUOTED
        .matcher(filter)
        .replaceAll(
            name ->
                Matcher.quoteReplacement(
                    name.group(1) == null ? name.group() : "`" + forScan(name.group(1)) + "`"));
  }

  /** {@code field} and those below it, under their own names again. */
  public static Field restore(Field field) {
    String name =
        ALIAS
            .matcher(field.getName())
            .replaceAll(
                alias ->
                    Matcher.quoteReplacement(
                        new String(HexFormat.of().parseHex(alias.group(1)), UTF_8)));
    return new Field(
        name, field.getFieldType(), field.getChildren().stream().map(Aliases::restore).toList());
  }

  private static String alias(String name) {
    return PREFIX + HexFormat.of().formatHex(name.getBytes(UTF_8)) + "_";
  }
}
