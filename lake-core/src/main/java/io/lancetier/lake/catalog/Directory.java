package io.lancetier.lake.catalog;

import io.lancetier.lake.config.TableName;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * The databases and tables of a catalog. Callers check that a database exists before they look into
 * it.
 */
public interface Directory extends AutoCloseable {
  /** The key of a database's comment among its properties. */
  String COMMENT = "comment";

  List<String> databases();

  /** A database's properties, if it exists. */
  Optional<Map<String, String>> database(String name);

  /** Creates a database, or gives one these properties. */
  void putDatabase(String name, Map<String, String> properties);

  /**
   * Removes a database in which no table can be opened. Only with {@code cascade} does it give up
   * other names that it holds.
   */
  void dropDatabase(String name, boolean cascade);

  /** The names that may be tables. One that was never written has a place, and no version. */
  List<String> tables(String database);

  /** The path and storage properties of a table's place, if it has one. */
  Optional<Map<String, String>> place(TableName name);

  /** Gives a table a place, unless it has one. */
  void reserve(TableName name);

  void drop(TableName name);

  @Override
  void close();
}
