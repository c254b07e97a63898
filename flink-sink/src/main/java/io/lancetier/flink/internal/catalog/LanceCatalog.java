package io.lancetier.flink.internal.catalog;

import io.lancetier.engine.Parallel;
import io.lancetier.engine.store.TableLocation;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.flink.internal.SinkSpec;
import io.lancetier.flink.internal.sql.Creation;
import io.lancetier.flink.internal.sql.LanceTableFactory;
import io.lancetier.flink.internal.sql.Planning;
import io.lancetier.flink.internal.sql.SqlOptions;
import io.lancetier.lake.catalog.Description;
import io.lancetier.lake.catalog.Directory;
import io.lancetier.lake.config.EmbedSpec;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableName;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.history.TieredVersions;
import io.lancetier.lake.read.Versions;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.apache.flink.table.catalog.CatalogBaseTable;
import org.apache.flink.table.catalog.CatalogDatabase;
import org.apache.flink.table.catalog.CatalogDatabaseImpl;
import org.apache.flink.table.catalog.CatalogTable;
import org.apache.flink.table.catalog.ObjectPath;
import org.apache.flink.table.catalog.ResolvedCatalogTable;
import org.apache.flink.table.catalog.TableChange;
import org.apache.flink.table.catalog.exceptions.CatalogException;
import org.apache.flink.table.catalog.exceptions.DatabaseAlreadyExistException;
import org.apache.flink.table.catalog.exceptions.DatabaseNotEmptyException;
import org.apache.flink.table.catalog.exceptions.DatabaseNotExistException;
import org.apache.flink.table.catalog.exceptions.ProcedureNotExistException;
import org.apache.flink.table.catalog.exceptions.TableAlreadyExistException;
import org.apache.flink.table.catalog.exceptions.TableNotExistException;
import org.apache.flink.table.factories.Factory;
import org.apache.flink.table.procedures.Procedure;
import org.jspecify.annotations.Nullable;

/**
 * Databases of Lance tables. All that it knows of a table is in that table.
 *
 * <p>Flink runs CREATE TABLE AS and REPLACE TABLE as a drop, a create and an INSERT, so a failed
 * query would leave an empty table in place of the old one. Here the first two only take note, and
 * the statement's sink makes the table with its rows.
 */
final class LanceCatalog extends TablesOnlyCatalog implements LanceTableFactory.Binding {
  /** Marks the definition that such a statement gets back. Its value says whether it replaces. */
  private static final String PENDING = "lance-tier.replaces";

  private final Supplier<Directory> opener;
  private final Map<String, String> defaults;
  private final boolean opensAtOnce;

  @SuppressWarnings("ThreadLocalUsage") // A value lasts from one call of a statement to the next.
  private final ThreadLocal<Map.Entry<ObjectPath, CatalogTable>> announced = new ThreadLocal<>();

  private @Nullable Directory opened;

  /**
   * {@code defaults} are table properties by their canonical keys, which are there once {@code
   * opener} has run.
   */
  LanceCatalog(
      String name,
      String defaultDatabase,
      Supplier<Directory> opener,
      Map<String, String> defaults,
      boolean opensAtOnce) {
    super(name, defaultDatabase);
    this.opensAtOnce = opensAtOnce;
    this.opener = opener;
    this.defaults = defaults;
  }

  private synchronized Directory directory() {
    opened = opened != null ? opened : opener.get();
    return opened;
  }

  @Override
  public void open() {
    if (opensAtOnce) {
      directory();
    }
  }

  @Override
  public synchronized void close() {
    if (opened != null) {
      opened.close();
      opened = null;
    }
  }

  @Override
  public Optional<Factory> getFactory() {
    return Optional.of(new LanceTableFactory(this));
  }

  @Override
  public List<String> listDatabases() {
    return Stream.concat(Stream.of(getDefaultDatabase()), directory().databases().stream())
        .distinct()
        .sorted()
        .toList();
  }

  @Override
  public boolean databaseExists(String name) {
    return name.equals(getDefaultDatabase()) || directory().database(name).isPresent();
  }

  private void requireDatabase(String name) throws DatabaseNotExistException {
    if (!databaseExists(name)) {
      throw new DatabaseNotExistException(getName(), name);
    }
  }

  @Override
  public CatalogDatabase getDatabase(String name) throws DatabaseNotExistException {
    requireDatabase(name);
    Map<String, String> properties = new HashMap<>(directory().database(name).orElse(Map.of()));
    String comment = properties.remove(Directory.COMMENT);
    return new CatalogDatabaseImpl(properties, comment);
  }

  private void putDatabase(String name, CatalogDatabase database) {
    Map<String, String> properties = new HashMap<>(database.getProperties());
    properties.keySet().stream()
        .filter(TableLocation::isSecret)
        .findFirst()
        .ifPresent(
            key -> {
              throw new CatalogException(
                  "A database does not keep a secret such as '"
                      + key
                      + "'. Set it on the catalog.");
            });
    Optional.ofNullable(database.getComment())
        .ifPresent(comment -> properties.put(Directory.COMMENT, comment));
    directory().putDatabase(name, properties);
  }

  @Override
  public void createDatabase(String name, CatalogDatabase database, boolean ifAbsent)
      throws DatabaseAlreadyExistException {
    if (!databaseExists(name)) {
      putDatabase(name, database);
    } else if (!ifAbsent) {
      throw new DatabaseAlreadyExistException(getName(), name);
    }
  }

  @Override
  public void alterDatabase(String name, CatalogDatabase database, boolean ifPresent)
      throws DatabaseNotExistException {
    if (!ifPresent || databaseExists(name)) {
      requireDatabase(name);
      putDatabase(name, database);
    }
  }

  @Override
  public void dropDatabase(String name, boolean ifPresent, boolean cascade)
      throws DatabaseNotExistException, DatabaseNotEmptyException {
    if (ifPresent && !databaseExists(name)) {
      return;
    }
    if (name.equals(getDefaultDatabase())) {
      throw new CatalogException("The default database cannot be dropped.");
    }
    List<String> tables = listTables(name);
    if (!cascade && !tables.isEmpty()) {
      throw new DatabaseNotEmptyException(getName(), name);
    }
    tables.forEach(table -> refuseTiered(new ObjectPath(name, table)));
    tables.forEach(table -> directory().drop(new TableName(name, table)));
    directory().dropDatabase(name, cascade);
  }

  @Override
  public List<String> listTables(String database) throws DatabaseNotExistException {
    requireDatabase(database);
    return Parallel.map(
            directory().tables(database),
            Parallel.REQUESTS,
            table -> Optional.of(table).filter(name -> tableExists(new ObjectPath(database, name))))
        .stream()
        .flatMap(Optional::stream)
        .toList();
  }

  private static TableName nameOf(ObjectPath path) {
    return new TableName(path.getDatabaseName(), path.getObjectName());
  }

  @Override
  public Map<String, String> complete(ObjectPath path, Map<String, String> options) {
    Optional<Map<String, String>> place = directory().place(nameOf(path));
    Map<String, String> all = new HashMap<>(defaults);
    options.forEach(
        (key, value) -> {
          if (!key.equals(PENDING)) {
            all.put(Definitions.keyOf(key), value);
          }
        });
    place.ifPresent(all::putAll);
    // The catalog's endpoint is for those of its tables that embed the column.
    defaults.keySet().stream()
        .filter(
            key ->
                EmbedSpec.isKey(key)
                    && !all.containsKey(
                        EmbedSpec.key(StringUtils.substringBefore(key, '.'), "model")))
        .forEach(all::remove);
    return all;
  }

  private TableOptions options(ObjectPath path, Map<String, String> own) {
    Map<String, String> all = complete(path, own);
    all.keySet().removeIf(SqlOptions::isOne);
    return TableOptions.parse(all);
  }

  private Optional<Snapshot> find(ObjectPath path) {
    return directory()
        .place(nameOf(path))
        .map(place -> new LanceTable(TableOptions.parse(place)))
        .flatMap(table -> table.retry(table::find));
  }

  private Snapshot latest(ObjectPath path) throws TableNotExistException {
    return find(path).orElseThrow(() -> new TableNotExistException(getName(), path));
  }

  /** A table's properties, for a procedure. */
  TableOptions optionsOf(String name) {
    ObjectPath path =
        name.contains(".")
            ? new ObjectPath(
                StringUtils.substringBefore(name, '.'), StringUtils.substringAfter(name, '.'))
            : new ObjectPath(getDefaultDatabase(), name);
    try (Snapshot latest = latest(path)) {
      return options(path, Description.of(latest).properties()).withoutDeclarations();
    } catch (TableNotExistException e) {
      throw new CatalogException(
          "There is no table "
              + path
              + " in the catalog "
              + getName()
              + ". Name it as 'database.table'.",
          e);
    }
  }

  @Override
  public boolean tableExists(ObjectPath path) {
    try (Snapshot latest = find(path).orElse(null)) {
      return latest != null;
    }
  }

  @Override
  public CatalogBaseTable getTable(ObjectPath path) throws TableNotExistException {
    Map.Entry<ObjectPath, CatalogTable> pending = announced.get();
    announced.remove();
    if (pending != null
        && pending.getKey().equals(path)
        && (Planning.REPLACING.isNow() || Planning.CREATING.isNow())) {
      return pending.getValue();
    }
    try (Snapshot latest = latest(path)) {
      return Definitions.of(latest, Map.of());
    }
  }

  @Override
  public CatalogBaseTable getTable(ObjectPath path, long millis) throws TableNotExistException {
    latest(path).close();
    try (Snapshot then =
        Versions.open(
            options(
                path,
                Map.of(Property.READ_TIMESTAMP.key(), Instant.ofEpochMilli(millis).toString())))) {
      return Definitions.of(
          then, Map.of(Property.READ_VERSION.key(), Long.toString(then.version())));
    }
  }

  @Override
  public void createTable(ObjectPath path, CatalogBaseTable definition, boolean ifAbsent)
      throws TableAlreadyExistException, DatabaseNotExistException {
    ResolvedCatalogTable table = Definitions.checked(definition);
    requireDatabase(path.getDatabaseName());
    boolean replaces = Planning.REPLACING.isNow();
    if (replaces || !tableExists(path)) {
      Description description = Definitions.describe(table, table.getOptions());
      directory().reserve(nameOf(path));
      Creation creation = creation(path, table, description, replaces);
      if (replaces || Planning.CREATING.isNow()) {
        Map<String, String> marked = new HashMap<>(description.properties());
        marked.put(PENDING, Boolean.toString(replaces));
        announced.set(Map.entry(path, table.getOrigin().copy(marked)));
        return;
      }
      if (creation.commit(List.of())) {
        return;
      }
    }
    if (!ifAbsent) {
      throw new TableAlreadyExistException(getName(), path);
    }
  }

  private Creation creation(
      ObjectPath path, ResolvedCatalogTable table, Description description, boolean replaces) {
    return new Creation(
        SinkSpec.of(
            Definitions.columnsOf(table),
            Definitions.keyOf(table),
            options(path, description.properties())),
        description,
        replaces);
  }

  @Override
  public Optional<Creation> creationOf(ObjectPath path, ResolvedCatalogTable table) {
    Map<String, String> options = new HashMap<>(table.getOptions());
    return Optional.ofNullable(options.remove(PENDING))
        .map(
            replaces ->
                creation(
                    path,
                    table,
                    Definitions.describe(table, options),
                    Boolean.parseBoolean(replaces)));
  }

  @Override
  public void dropTable(ObjectPath path, boolean ifPresent) throws TableNotExistException {
    if (ifPresent && !tableExists(path)) {
      return;
    }
    latest(path).close();
    refuseTiered(path);
    if (!Planning.REPLACING.isNow()) {
      directory().drop(nameOf(path));
    }
  }

  /** Such a table may be all that is left of the rows that Fluss's log has dropped. */
  private void refuseTiered(ObjectPath path) {
    try (Snapshot latest = find(path).orElse(null)) {
      if (latest != null && latest.metadata().containsKey(TieredVersions.TABLE_KEY)) {
        throw new CatalogException(
            "Fluss tiers the table %s, so it cannot be dropped or replaced here. Drop it in Fluss, and then remove the folder %s."
                .formatted(path, latest.table()));
      }
    }
  }

  @Override
  public void renameTable(ObjectPath path, String name, boolean ifPresent) {
    throw new CatalogException(
        "Lance cannot rename a table. Use CREATE TABLE AS, and drop the old one.");
  }

  @Override
  public void alterTable(ObjectPath path, CatalogBaseTable definition, boolean ifPresent) {
    throw new CatalogException(
        "A Lance table is altered by a list of changes, as ALTER TABLE gives them.");
  }

  @Override
  public void alterTable(
      ObjectPath path, CatalogBaseTable definition, List<TableChange> changes, boolean ifPresent)
      throws TableNotExistException {
    if (!ifPresent || tableExists(path)) {
      latest(path).close();
      new AlterTable(Definitions.checked(definition), own -> options(path, own)).apply(changes);
    }
  }

  @Override
  public List<String> listProcedures(String database) {
    return database.equals(Procedures.DATABASE)
        ? List.copyOf(Procedures.of(this).keySet())
        : List.of();
  }

  @Override
  public Procedure getProcedure(ObjectPath path) throws ProcedureNotExistException {
    Procedure procedure = Procedures.of(this).get(path.getObjectName());
    if (procedure == null || !path.getDatabaseName().equals(Procedures.DATABASE)) {
      throw new ProcedureNotExistException(getName(), path);
    }
    return procedure;
  }
}
