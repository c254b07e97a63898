package io.lancetier.lake.catalog;

import static java.util.Objects.requireNonNull;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.store.Namespace;
import io.lancetier.engine.store.TableLocation;
import io.lancetier.lake.config.OptionKey;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableName;
import io.lancetier.lake.config.TableOptions;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The tables of a Lance namespace. Its children are the databases, and its root is the default one.
 */
public final class NamespaceDirectory implements Directory {
  private final Namespace namespace;
  private final String rootName;
  private final Map<String, String> storage;

  /**
   * {@code properties} are the namespace's own, and {@code storage} the table properties that open
   * its store.
   */
  public NamespaceDirectory(
      boolean rest, Map<String, String> properties, Map<String, String> storage, String rootName) {
    this.rootName = rootName;
    this.storage = storage;
    Map<String, String> all = new HashMap<>(properties);
    if (!rest) {
      Map<String, String> root = new HashMap<>(storage);
      root.put(Property.PATH.key(), requireNonNull(properties.get("root")));
      TableLocation location = TableOptions.parse(root).location();
      all.put("root", location.uri());
      location.storage().forEach((key, value) -> all.put("storage." + key, value));
    }
    namespace = new Namespace(rest, all);
  }

  /**
   * The namespace joins the names of an id with '$', makes folders of some, and over REST turns a
   * space into '+'.
   */
  private static boolean isPlain(String name) {
    return name.matches("[^ $/\\\\?#%\\p{Cntrl}]+") && !name.startsWith(".");
  }

  private static String plain(String name) {
    if (!isPlain(name)) {
      throw new LakeException(
          "'"
              + name
              + "' cannot be a name in a namespace. It may not start with a dot, or hold a space or"
              + " any of $ / \\ ? # %.");
    }
    return name;
  }

  private List<String> id(String database) {
    return database.equals(rootName) ? List.of() : List.of(plain(database));
  }

  private List<String> id(TableName name) {
    return Stream.concat(id(name.database()).stream(), Stream.of(plain(name.table()))).toList();
  }

  @Override
  public List<String> databases() {
    return namespace.children();
  }

  @Override
  public Optional<Map<String, String>> database(String name) {
    return name.equals(rootName)
        ? Optional.of(Map.of())
        : isPlain(name) ? namespace.describe(id(name)) : Optional.empty();
  }

  @Override
  public void putDatabase(String name, Map<String, String> properties) {
    if (database(name).isPresent()) {
      throw new LakeException("A Lance namespace cannot change the properties of '" + name + "'.");
    }
    namespace.create(id(name), properties);
  }

  @Override
  public void dropDatabase(String name, boolean cascade) {
    // A name whose table this client cannot open looks like one that was only reserved.
    List<String> left = tables(name);
    if (!cascade && !left.isEmpty()) {
      throw new LakeException(
          "The database '%s' is not empty: the namespace lists %s, which this client cannot open or which were never written. DROP DATABASE ... CASCADE removes them."
              .formatted(name, left));
    }
    left.stream()
        .map(table -> id(new TableName(name, table)))
        .toList()
        .forEach(namespace::dropTable);
    namespace.drop(id(name));
  }

  @Override
  public List<String> tables(String database) {
    return namespace.tables(id(database));
  }

  @Override
  public Optional<Map<String, String>> place(TableName name) {
    if (!isPlain(name.database()) || !isPlain(name.table())) {
      return Optional.empty();
    }
    return namespace
        .findTable(id(name))
        .map(
            place -> {
              Map<String, String> properties = new HashMap<>();
              place
                  .storage()
                  .forEach(
                      (key, value) ->
                          properties.put(OptionKey.of("storage." + key).canonical(), value));
              properties.values().removeIf(String::isEmpty);
              properties.putAll(storage);
              properties.put(Property.PATH.key(), place.uri());
              return properties;
            });
  }

  @Override
  public void reserve(TableName name) {
    if (namespace.findTable(id(name)).isEmpty()) {
      namespace.declareTable(id(name));
    }
  }

  @Override
  public void drop(TableName name) {
    namespace.dropTable(id(name));
  }

  @Override
  public void close() {
    namespace.close();
  }
}
