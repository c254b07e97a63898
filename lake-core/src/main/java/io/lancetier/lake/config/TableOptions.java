package io.lancetier.lake.config;

import static java.util.stream.Collectors.toSet;

import io.lancetier.engine.ConfigException;
import io.lancetier.engine.schema.ColumnKind;
import io.lancetier.engine.schema.Compression;
import io.lancetier.engine.schema.FileFormat;
import io.lancetier.engine.store.TableLocation;
import io.lancetier.engine.store.TableSettings;
import java.io.Serializable;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/**
 * The checked properties of one table. The builder, SQL, job files and the command line all end
 * here.
 */
public final class TableOptions implements TableSettings, Serializable {
  private static final long serialVersionUID = 1L;

  private final Map<String, String> values;
  private final TableLocation location;
  private final @Nullable TableLocation deadLetters;

  private TableOptions(Map<String, String> values) {
    this.values = values;

    Map<String, String> storage = new HashMap<>();
    values.forEach(
        (key, value) -> {
          if (key.startsWith(OptionKey.STORAGE_PREFIX)
              && !key.endsWith(OptionKey.VECTOR_SUFFIX)
              && !EmbedSpec.isKey(key)) {
            storage.put(key.substring(OptionKey.STORAGE_PREFIX.length()), value);
          }
        });
    location = TableLocation.of(Property.PATH.key(), path(), storage);
    deadLetters =
        find(Property.DEAD_LETTER_PATH)
            .map(path -> TableLocation.of(Property.DEAD_LETTER_PATH.key(), path, storage))
            .orElse(null);
  }

  /**
   * Checks every key and value, and how they go together.
   *
   * @throws ConfigException naming the key at fault
   */
  public static TableOptions parse(Map<String, String> typed) {
    TableOptions options = new TableOptions(canonical(typed));
    Combinations.check(options);
    return options;
  }

  /** Checks each key and value, and returns them under the keys' canonical spellings. */
  public static Map<String, String> canonical(Map<String, String> typed) {
    Map<String, String> values = new TreeMap<>();
    Map<String, String> spellings = new HashMap<>();
    typed.forEach(
        (typedKey, typedValue) -> {
          String key = check(typedKey, typedValue);
          String earlier = values.put(key, typedValue.strip());
          String earlierKey = spellings.put(key, typedKey);
          if (earlier != null && !earlier.equals(typedValue.strip())) {
            throw new ConfigException(
                typedKey,
                "'%s' and '%s' are the same property, with different values. Keep one."
                    .formatted(earlierKey, typedKey));
          }
        });
    return values;
  }

  /** Checks one key and its value, and returns the key's canonical spelling. */
  public static String check(String typedKey, String value) {
    OptionKey key = OptionKey.of(typedKey);
    try {
      Objects.requireNonNull(key.parser().apply(value.strip()));
    } catch (IllegalArgumentException e) {
      throw new ConfigException(
          typedKey, "'%s' must be %s, but is '%s'.".formatted(typedKey, e.getMessage(), value));
    }
    return key.canonical();
  }

  /**
   * {@code typed}, with the given names for {@code database} and {@code table} unless it has its
   * own.
   */
  public static Map<String, String> withTableName(
      Map<String, String> typed, String database, String table) {
    Set<String> given =
        typed.keySet().stream().map(key -> OptionKey.of(key).canonical()).collect(toSet());
    Map<String, String> named = new LinkedHashMap<>(typed);
    Map.of(Property.DATABASE.key(), database, Property.TABLE.key(), table)
        .forEach(
            (key, name) -> {
              if (!given.contains(key)) {
                named.put(key, name);
              }
            });
    return named;
  }

  /** The value, or the default of a property that has one. */
  public <T> T get(Property<T> property) {
    return find(property).orElseThrow();
  }

  public <T> Optional<T> find(Property<T> property) {
    return Optional.ofNullable(values.get(property.key()))
        .or(property::defaultText)
        .map(property::parse);
  }

  @Override
  public TableLocation location() {
    return location;
  }

  @Override
  public Duration retryTimeout() {
    return get(Property.RETRY_TIMEOUT);
  }

  @Override
  public Compression compression() {
    return new Compression(get(Property.COMPRESSION), columnCodecs());
  }

  /** The file format of a new table with these columns. */
  public FileFormat formatFor(Schema schema) {
    return FileFormat.forNewTable(schema, find(Property.FILE_FORMAT_VERSION));
  }

  /** A warning, if the properties ask for another format than the table has. */
  public Optional<String> ignoredFormat(FileFormat actual) {
    return find(Property.FILE_FORMAT_VERSION)
        .filter(asked -> !asked.equals(actual.label()))
        .map(
            asked ->
                "The table %s keeps its file format %s, since 'file_format_version' = %s applies only to new tables. To change the format, write its rows into a new table."
                    .formatted(location(), actual.label(), asked));
  }

  /** The dead-letter table, if bad rows go to one. */
  public Optional<TableLocation> deadLetters() {
    return Optional.ofNullable(
        get(Property.ON_BAD_ROW) == Property.OnBadRow.DEAD_LETTER ? deadLetters : null);
  }

  /** The same, whatever {@code on_bad_row} says. */
  public Optional<TableLocation> deadLetterPath() {
    return Optional.ofNullable(deadLetters);
  }

  /** This table, and that of its dead letters if it has one. */
  public List<TableOptions> withDeadLetterTable() {
    return deadLetters()
        .map(place -> List.of(this, forDeadLetters(place.uri())))
        .orElse(List.of(this));
  }

  /** The names under {@code read.columns}. */
  public Optional<List<String>> readColumns() {
    return find(Property.READ_COLUMNS).map(text -> List.of(text.split("\\s*,\\s*")));
  }

  /** These properties as they apply to a dead-letter table at {@code uri}. */
  public TableOptions forDeadLetters(String uri) {
    Map<String, String> kept = new TreeMap<>(values);
    kept.keySet()
        .removeIf(
            key ->
                key.startsWith(OptionKey.INDEX_PREFIX)
                    || key.endsWith(OptionKey.VECTOR_SUFFIX)
                    || key.startsWith("chunk.")
                    || key.startsWith("sequence_")
                    || OptionKey.isType(key)
                    || EmbedSpec.isKey(key));
    Stream.of(
            Property.WAREHOUSE,
            Property.WRITE_MODE,
            Property.ON_BAD_ROW,
            Property.DEAD_LETTER_PATH,
            Property.EXPIRY_COLUMN,
            Property.EXPIRY_AFTER)
        .forEach(property -> kept.remove(property.key()));
    kept.put(Property.PATH.key(), uri);
    return new TableOptions(kept);
  }

  /** These properties for a file whose rows are given. */
  public TableOptions withoutFileLimits() {
    Map<String, String> changed = new TreeMap<>(values);
    changed.put(Property.MAX_ROWS_PER_FILE.key(), Integer.toString(Integer.MAX_VALUE));
    changed.put(Property.MAX_BYTES_PER_FILE.key(), "1024gb");
    return new TableOptions(changed);
  }

  /**
   * For a table that has stored its own declarations. The names of models stay, since they say
   * which columns an endpoint may fill.
   */
  public TableOptions withoutDeclarations() {
    Map<String, String> kept = new TreeMap<>(withDeclarationsOf(column -> false).values);
    embeddings().stream()
        .filter(EmbedSpec::reachesModel)
        .forEach(
            spec ->
                Optional.ofNullable(spec.model())
                    .ifPresent(model -> kept.put(spec.key("model"), model)));
    return new TableOptions(kept);
  }

  /** These properties without the indexes, embeddings and rules of other columns. */
  public TableOptions withDeclarationsOf(Predicate<String> present) {
    Map<String, String> kept = new TreeMap<>(values);
    Set<String> embedded = new HashSet<>();
    for (EmbedSpec spec : embeddings()) {
      if (present.test(Objects.requireNonNullElse(spec.from(), spec.column()))) {
        embedded.add(spec.column());
      } else {
        kept.remove(spec.key("from"));
        kept.remove(spec.key("model"));
      }
    }
    Predicate<String> columns = present.or(embedded::contains);
    if (find(Property.CHUNK_COLUMN).filter(columns.negate()).isPresent()) {
      Stream.of(Property.CHUNK_COLUMN, Property.CHUNK_SIZE, Property.CHUNK_OVERLAP)
          .forEach(property -> kept.remove(property.key()));
    }
    indexSettings()
        .forEach(
            (column, settings) -> {
              if (!columns.test(column)) {
                settings.keySet().forEach(setting -> kept.remove(IndexSpec.key(column, setting)));
              }
            });
    if (sequenceColumn().filter(columns.negate()).isPresent()) {
      kept.keySet().removeIf(key -> key.startsWith("sequence_"));
    }
    if (find(Property.EXPIRY_COLUMN).filter(columns.negate()).isPresent()) {
      kept.remove(Property.EXPIRY_COLUMN.key());
      kept.remove(Property.EXPIRY_AFTER.key());
    }
    return new TableOptions(kept);
  }

  /** Whether the user gave a value, even if it is the default. */
  public boolean isSet(Property<?> property) {
    return values.containsKey(property.key());
  }

  public boolean keepsMissingColumns() {
    return get(Property.MISSING_COLUMNS) == Property.MissingColumns.KEEP;
  }

  public boolean followsChanges() {
    return get(Property.READ_MODE) != Property.ReadMode.SNAPSHOT;
  }

  /** These properties with others in place of their own. */
  public TableOptions with(Map<String, String> typed) {
    Map<String, String> all = new TreeMap<>(values);
    all.putAll(canonical(typed));
    return parse(all);
  }

  /** Whether the input, at its end, takes the place of all rows. A sync does so too. */
  public boolean overwrites() {
    return get(Property.WRITE_MODE) != Property.WriteMode.APPEND;
  }

  public boolean syncs() {
    return get(Property.WRITE_MODE) == Property.WriteMode.SYNC;
  }

  /** The value "none" withdraws the table's. */
  public Optional<String> sequenceColumn() {
    return find(Property.SEQUENCE_COLUMN).filter(column -> !column.equals("none"));
  }

  public List<EmbedSpec> embeddings() {
    return EmbedSpec.allOf(values);
  }

  public Optional<EmbedSpec> embedding(String column) {
    return embeddings().stream().filter(spec -> spec.column().equals(column)).findFirst();
  }

  /** The column's embedding, if these properties say where its model is. */
  public Optional<EmbedSpec> reachableModel(String column) {
    return embedding(column).filter(EmbedSpec::reachesModel);
  }

  public TableOptions withoutModels() {
    Map<String, String> kept = new TreeMap<>(values);
    kept.keySet().removeIf(EmbedSpec::isAccess);
    return new TableOptions(kept);
  }

  public boolean reachesModel() {
    return embeddings().stream().anyMatch(EmbedSpec::reachesModel);
  }

  /** Whether a job has any work on the table beside its commits. */
  public boolean needsUpkeep() {
    return get(Property.MAINTENANCE_ENABLED) || reachesModel();
  }

  /** The vector length of each column path that has one, and is not a model's to fill. */
  public Map<String, Integer> vectorSizes() {
    Map<String, Integer> sizes = new TreeMap<>();
    values.forEach(
        (key, value) -> {
          if (key.endsWith(OptionKey.VECTOR_SUFFIX)) {
            sizes.put(
                key.substring(0, key.length() - OptionKey.VECTOR_SUFFIX.length()),
                Integer.valueOf(value));
          }
        });
    embeddings().stream()
        .filter(spec -> spec.from() != null)
        .forEach(spec -> sizes.remove(spec.column()));
    return sizes;
  }

  /** The columns that are to be JSON or blobs, if they are new. */
  public Map<String, ColumnKind> columnKinds() {
    Map<String, ColumnKind> kinds = new TreeMap<>();
    values.forEach(
        (key, value) -> {
          if (OptionKey.isType(key)) {
            kinds.put(
                key.substring(0, key.indexOf('.')), Values.oneOf(ColumnKind.class).apply(value));
          }
        });
    return kinds;
  }

  /** The compression of each column that has its own. */
  private Map<String, Compression.Codec> columnCodecs() {
    Map<String, Compression.Codec> codecs = new TreeMap<>();
    values.forEach(
        (key, value) -> {
          if (key.endsWith(OptionKey.COMPRESSION_SUFFIX)
              && !key.startsWith(OptionKey.STORAGE_PREFIX)) {
            codecs.put(key.substring(0, key.indexOf('.')), Property.COMPRESSION.parse(value));
          }
        });
    return codecs;
  }

  public List<IndexSpec> indexes() {
    return indexSettings().entrySet().stream()
        .filter(index -> !IndexSpec.isWithdrawn(index.getValue()))
        .map(index -> IndexSpec.of(index.getKey(), index.getValue()))
        .toList();
  }

  /** The {@code index.*} properties, by column and setting. */
  public Map<String, Map<String, String>> indexSettings() {
    Map<String, Map<String, String>> byColumn = new TreeMap<>();
    values.forEach(
        (key, value) -> {
          if (key.startsWith(OptionKey.INDEX_PREFIX)
              && !EmbedSpec.isKey(key)
              && !key.endsWith(OptionKey.VECTOR_SUFFIX)
              && !key.endsWith(OptionKey.COMPRESSION_SUFFIX)) {
            int dot = key.lastIndexOf('.');
            byColumn
                .computeIfAbsent(
                    key.substring(OptionKey.INDEX_PREFIX.length(), dot), column -> new TreeMap<>())
                .put(key.substring(dot + 1), value);
          }
        });
    return byColumn;
  }

  private String path() {
    Optional<String> path = find(Property.PATH);
    Optional<String> warehouse = find(Property.WAREHOUSE);
    if (path.isPresent() == warehouse.isPresent()) {
      throw new ConfigException(
          Property.PATH.key(),
          "Set either 'path', or 'warehouse' with 'database' and 'table'"
              + (path.isPresent() ? ", not both." : "."));
    }
    return path.orElseGet(
        () ->
            warehouse.orElseThrow().replaceAll("/+$", "")
                + "/"
                + folder(Property.DATABASE)
                + "/"
                + folder(Property.TABLE)
                + ".lance");
  }

  private String folder(Property<String> property) {
    String name =
        find(property)
            .orElseThrow(
                () ->
                    new ConfigException(
                        Property.WAREHOUSE.key(),
                        "'warehouse' needs '" + property.key() + "' as well."));
    if (name.contains("/") || name.equals(".") || name.equals("..")) {
      throw new ConfigException(
          property.key(),
          "'%s' must be a plain name, but is '%s'.".formatted(property.key(), name));
    }
    return name;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof TableOptions options && values.equals(options.values);
  }

  @Override
  public int hashCode() {
    return values.hashCode();
  }

  @Override
  public String toString() {
    return "properties of " + location;
  }
}
