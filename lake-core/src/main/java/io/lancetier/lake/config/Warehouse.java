package io.lancetier.lake.config;

import io.lancetier.engine.ConfigException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The tables of a sink of many. Each has its {@link TableName#id} as its id. */
public final class Warehouse implements SinkTables {
  private static final long serialVersionUID = 1L;

  private static final TableName ANY = new TableName("_", "_");

  /** These name one table. */
  private static final List<Property<?>> REFUSED =
      List.of(Property.PATH, Property.DATABASE, Property.TABLE);

  /** These belong to the sink's operators, which all tables share. */
  private static final List<Property<?>> SHARED_ONLY =
      List.of(
          Property.WAREHOUSE,
          Property.DEAD_LETTER_PATH,
          Property.WRITE_MODE,
          Property.MAX_TABLES,
          Property.MAX_WRITER_MEMORY,
          Property.SINK_PARALLELISM,
          Property.SINK_UID,
          Property.MAINTENANCE_PARALLELISM,
          Property.SLOT_SHARING_GROUP,
          Property.TASK_MEMORY);

  private final Map<String, String> values;
  private final Map<String, Map<String, String>> overrides = new TreeMap<>();
  private final TableOptions shared;

  /**
   * Checks the properties of every table.
   *
   * @throws ConfigException naming the key at fault
   */
  public Warehouse(Map<String, String> typed) {
    values =
        canonical(typed, REFUSED, "'%s' names one table, and this sink has many. Set 'warehouse'.");
    if (!values.containsKey(Property.WAREHOUSE.key())) {
      throw new ConfigException(
          Property.WAREHOUSE.key(), "Set 'warehouse' to the folder that holds the tables.");
    }
    shared = table(ANY);
    if (shared.overwrites()) {
      throw new ConfigException(
          Property.WRITE_MODE.key(),
          "'write_mode' = overwrite or sync replaces one table, and this sink has many. Use"
              + " append.");
    }
  }

  /** Adds properties for the table {@code <database>.<table>} alone. */
  public Warehouse with(String name, Map<String, String> typed) {
    Map<String, String> own =
        canonical(
            typed,
            Stream.concat(REFUSED.stream(), SHARED_ONLY.stream()).toList(),
            "'%s' cannot be set for one table of many.");
    Warehouse more = new Warehouse(values);
    more.overrides.putAll(overrides);
    more.overrides.put(name, own);
    more.options(ANY, own);
    return more;
  }

  private static Map<String, String> canonical(
      Map<String, String> typed, List<Property<?>> refused, String refusal) {
    Map<String, String> values = TableOptions.canonical(typed);
    for (String typedKey : typed.keySet()) {
      String key = OptionKey.of(typedKey).canonical();
      if (refused.stream().anyMatch(property -> property.key().equals(key))) {
        throw new ConfigException(typedKey, refusal.replace("%s", typedKey));
      }
    }
    return values;
  }

  /** The properties of a table without overrides. Their location means nothing. */
  @Override
  public TableOptions shared() {
    return shared;
  }

  @Override
  public List<String> declared() {
    return List.of();
  }

  @Override
  public String uri() {
    String any = shared.location().uri();
    return any.substring(0, any.lastIndexOf("/" + ANY.id()));
  }

  public TableOptions table(TableName name) {
    return options(name, overrides.getOrDefault(name.toString(), Map.of()));
  }

  private TableOptions options(TableName name, Map<String, String> own) {
    Map<String, String> all = new HashMap<>(values);
    all.putAll(own);
    String[] folders = name.id().split("/", 2);
    all.put(Property.DATABASE.key(), folders[0]);
    all.put(Property.TABLE.key(), folders[1]);
    return TableOptions.parse(all);
  }

  /** The overridden keys of each table that has any, by {@code <database>.<table>}. */
  public Map<String, Set<String>> overriddenKeys() {
    return overrides.entrySet().stream()
        .collect(Collectors.toMap(Map.Entry::getKey, table -> table.getValue().keySet()));
  }

  @Override
  public boolean maintainsAny() {
    return variants().stream().anyMatch(TableOptions::needsUpkeep);
  }

  @Override
  public List<TableOptions> variants() {
    return Stream.concat(
            Stream.of(shared), overrides.values().stream().map(own -> options(ANY, own)))
        .toList();
  }

  /** The name of the table with this id, if it is one of a warehouse that has rows. */
  public static Optional<TableName> nameOf(String id) {
    return id.equals(OWN) || SinkTables.isDeadLetters(id)
        ? Optional.empty()
        : Optional.of(TableName.ofId(id));
  }

  @Override
  public TableOptions ofRows(String id) {
    return table(TableName.ofId(id));
  }

  /** Each table has stored the declarations of those indexes whose columns it has. */
  @Override
  public TableOptions forMaintenance(String id) {
    return byId(id).withoutDeclarations();
  }

  /** The name of the table at an address, if this warehouse can have it. */
  public Optional<TableName> nameAt(String address) {
    Matcher table =
        Pattern.compile(Pattern.quote(uri()) + "/([^/]+/[^/]+)\\.lance").matcher(address);
    return table.matches() ? Optional.of(TableName.ofId(table.group(1))) : Optional.empty();
  }

  /** Refuses a table that would be number {@code count} of the sink. */
  public void requireRoomFor(TableName name, long count) {
    if (count > shared.get(Property.MAX_TABLES)) {
      throw new ConfigException(
          Property.MAX_TABLES.key(),
          "The sink for %s has %,d tables already, and cannot take %s. Split the tables among several sinks, or raise 'max_tables'."
              .formatted(this, shared.get(Property.MAX_TABLES), name));
    }
  }

  @Override
  public String toString() {
    return uri();
  }
}
