package io.lancetier.lake.config;

import io.lancetier.engine.ConfigException;
import io.lancetier.engine.table.IndexKind;
import io.lancetier.engine.table.Metric;
import java.io.Serializable;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * An index that the properties declare on a column. Absent numbers come from the data.
 *
 * @param textParams the engine's JSON parameters of a full-text index; empty for the defaults
 * @param segments false keeps it in one segment, for readers that mishandle several
 */
public record IndexSpec(
    String column,
    Type type,
    @Nullable Integer rangePartitions,
    Build build,
    Metric metric,
    @Nullable Integer numPartitions,
    @Nullable Integer numSubVectors,
    String textParams,
    boolean segments)
    implements Serializable {

  /** The most ranges of one BTree. Each range reads all of the keys once. */
  public static final int MAX_RANGES = 1024;

  static final Map<String, Function<String, ?>> SETTINGS =
      Stream.concat(
              TextSettings.PARSERS.entrySet().stream(),
              Map.<String, Function<String, ?>>of(
                  "type",
                  text -> isNone(text) ? text : Values.oneOf(Type.class).apply(text),
                  "range_partitions",
                  Values.intFrom(2),
                  "build",
                  Values.oneOf(Build.class),
                  "segments",
                  Values::flag,
                  "metric",
                  Values.oneOf(Metric.class),
                  "num_partitions",
                  Values.intFrom(1),
                  "num_sub_vectors",
                  Values.intFrom(1))
                  .entrySet()
                  .stream())
          .collect(Collectors.toUnmodifiableMap(Map.Entry::getKey, Map.Entry::getValue));

  /** The values of {@code index.<column>.type}. */
  public enum Type {
    BTREE,
    BITMAP,
    LABEL_LIST,
    ZONEMAP,
    INVERTED,
    IVF_FLAT,
    IVF_PQ,
    IVF_HNSW_SQ;

    public boolean isVector() {
      return this == IVF_FLAT || this == IVF_PQ || this == IVF_HNSW_SQ;
    }

    public IndexKind kind() {
      return isVector() ? IndexKind.VECTOR : IndexKind.valueOf(name());
    }

    public boolean buildsByFragment() {
      return this == BTREE || this == INVERTED || this == IVF_FLAT;
    }

    public String label() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  /** The values of {@code index.<column>.build}. */
  public enum Build {
    AUTO,
    SINGLE,
    BY_FRAGMENT
  }

  /** The key of one of this index's settings. */
  public String key(String setting) {
    return key(column, setting);
  }

  public static String key(String column, String setting) {
    return OptionKey.INDEX_PREFIX + column + "." + setting;
  }

  /** Whether a column's settings take back a declaration that the table has stored. */
  public static boolean isWithdrawn(Map<String, String> settings) {
    return isNone(settings.getOrDefault("type", ""));
  }

  private static boolean isNone(String type) {
    return type.equalsIgnoreCase("none");
  }

  /** Reads one column's settings, whose values have been checked one by one. */
  public static IndexSpec of(String column, Map<String, String> settings) {
    String prefix = OptionKey.INDEX_PREFIX + column + ".";
    String typeText = settings.get("type");
    if (typeText == null) {
      String key = prefix + settings.keySet().iterator().next();
      throw new ConfigException(key, "'" + key + "' needs '" + prefix + "type' as well.");
    }
    IndexSpec spec =
        new IndexSpec(
            column,
            Values.oneOf(Type.class).apply(typeText),
            number(settings, "range_partitions"),
            Values.oneOf(Build.class).apply(settings.getOrDefault("build", "auto")),
            Values.oneOf(Metric.class).apply(settings.getOrDefault("metric", "l2")),
            number(settings, "num_partitions"),
            number(settings, "num_sub_vectors"),
            TextSettings.of(column, settings),
            Values.flag(settings.getOrDefault("segments", "true")));
    String misfit = "does not apply to an index of type " + spec.type.label() + "; it is for ";
    spec.refuse(
        "range_partitions",
        spec.rangePartitions != null && spec.type != Type.BTREE,
        misfit + "btree");
    spec.refuse(
        "range_partitions",
        spec.rangePartitions != null && spec.rangePartitions > MAX_RANGES,
        "may be at most " + MAX_RANGES);
    spec.refuse(
        "build",
        spec.rangePartitions != null && spec.build != Build.AUTO,
        "cannot be combined with range_partitions, which builds by key range");
    spec.refuse(
        "build",
        spec.build == Build.BY_FRAGMENT && !spec.type.buildsByFragment(),
        "= by_fragment " + misfit + "btree, inverted and ivf_flat");
    spec.refuse(
        "metric",
        settings.containsKey("metric") && !spec.type.isVector(),
        misfit + "vector indexes");
    spec.refuse(
        "num_partitions",
        spec.numPartitions != null && !spec.type.isVector(),
        misfit + "vector indexes");
    spec.refuse(
        "num_sub_vectors",
        spec.numSubVectors != null && spec.type != Type.IVF_PQ,
        misfit + "ivf_pq");
    settings
        .keySet()
        .forEach(
            setting ->
                spec.refuse(
                    setting,
                    TextSettings.PARSERS.containsKey(setting) && spec.type != Type.INVERTED,
                    misfit + "inverted"));
    return spec;
  }

  private void refuse(String setting, boolean condition, String reason) {
    if (condition) {
      throw new ConfigException(key(setting), "'" + key(setting) + "' " + reason + ".");
    }
  }

  private static @Nullable Integer number(Map<String, String> settings, String name) {
    String text = settings.get(name);
    return text == null ? null : Integer.valueOf(text);
  }
}
