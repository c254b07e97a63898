package io.lancetier.lake.catalog;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.LakeException;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.schema.FileFormat;
import io.lancetier.engine.store.Store;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableName;
import io.lancetier.lake.config.TableOptions;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.commons.lang3.Strings;

/**
 * Tables at {@code <warehouse>/<database>/<table>.lance}.
 *
 * <p>The engine cannot list an object store's folders, and a folder has no properties. So the
 * databases that were made here are also noted in the metadata of one hidden table.
 */
public final class WarehouseDirectory implements Directory {
  private static final String SUFFIX = ".lance";
  private static final String NOTES = "_lance_tier_databases";
  private static final String KEY_PREFIX = "lance_tier.database.";

  /** What is noted of a database. */
  public record Database(@JsonProperty("properties") Map<String, String> properties) {
    public static final StoredJson<Database> JSON =
        new StoredJson<>("note of a database", Database.class, 1);
  }

  private final TableOptions root;
  private final Map<String, String> storage;
  private final LanceTable notes;

  public WarehouseDirectory(String warehouse, Map<String, String> storage) {
    this.storage = storage;
    root = TableOptions.parse(at(warehouse));
    notes = new LanceTable(TableOptions.parse(at(root.location().uri() + "/" + NOTES)));
  }

  private Map<String, String> at(String path) {
    Map<String, String> properties = new HashMap<>(storage);
    properties.put(Property.PATH.key(), path);
    return properties;
  }

  private static boolean isPlain(String name) {
    return name.matches("[^/\\\\?#%\\p{Cntrl}]+")
        && name.equals(name.strip())
        && !name.startsWith(".")
        && !name.equals(NOTES);
  }

  private static void requirePlain(String name) {
    if (!isPlain(name)) {
      throw new LakeException(
          "'"
              + name
              + "' cannot name a folder. It may not start with a dot, or hold any of / \\ ? # %.");
    }
  }

  private String folder(String database) {
    return root.location().uri() + "/" + database;
  }

  private Map<String, String> noted() {
    try (Snapshot latest = notes.retry(notes::find).orElse(null)) {
      return latest == null ? Map.of() : latest.metadata();
    }
  }

  private static Stream<String> subfolders(String folder) {
    File[] found = new File(folder).listFiles(File::isDirectory);
    return found == null ? Stream.empty() : Stream.of(found).map(File::getName);
  }

  @Override
  public List<String> databases() {
    return (root.location().isLocal()
            ? subfolders(root.location().uri())
            : noted().keySet().stream()
                .filter(key -> key.startsWith(KEY_PREFIX))
                .map(key -> key.substring(KEY_PREFIX.length())))
        .filter(name -> isPlain(name) && !name.startsWith("__") && !name.endsWith(SUFFIX))
        .sorted()
        .toList();
  }

  @Override
  public Optional<Map<String, String>> database(String name) {
    boolean local = root.location().isLocal();
    if (!isPlain(name)
        || name.endsWith(SUFFIX)
        || (local && !Files.isDirectory(Path.of(folder(name))))) {
      return Optional.empty();
    }
    return Database.JSON
        .find(noted(), KEY_PREFIX + name)
        .map(Database::properties)
        .or(() -> local || !tables(name).isEmpty() ? Optional.of(Map.of()) : Optional.empty());
  }

  @Override
  public void putDatabase(String name, Map<String, String> properties) {
    requirePlain(name);
    if (name.endsWith(SUFFIX)) {
      throw new LakeException("A database called '" + name + "' would look like a table.");
    }
    if (root.location().isLocal()) {
      try {
        Files.createDirectories(Path.of(folder(name)));
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
    if (!root.location().isLocal()
        || !properties.isEmpty()
        || noted().containsKey(KEY_PREFIX + name)) {
      notes
          .openOrCreate(
              new Schema(List.of(Field.nullable("unused", ArrowType.Bool.INSTANCE))),
              FileFormat.V2_1)
          .close();
      note(Map.of(KEY_PREFIX + name, Database.JSON.write(new Database(properties))), Set.of());
    }
  }

  private void note(Map<String, String> updates, Set<String> removals) {
    notes.withLatest(
        latest -> notes.updateMetadata("note database", latest.version(), updates, removals));
  }

  @Override
  public void dropDatabase(String name, boolean cascade) {
    try {
      if (root.location().isLocal()) {
        Files.deleteIfExists(Path.of(folder(name)));
      }
    } catch (IOException e) {
      throw new LakeException(
          "The folder " + folder(name) + " stays, since it holds files that are no Lance table's.");
    }
    if (noted().containsKey(KEY_PREFIX + name)) {
      note(Map.of(), Set.of(KEY_PREFIX + name));
    }
  }

  @Override
  public List<String> tables(String database) {
    if (root.location().isLocal()) {
      return subfolders(folder(database))
          .filter(name -> name.endsWith(SUFFIX))
          .map(name -> Strings.CS.removeEnd(name, SUFFIX))
          .sorted()
          .toList();
    }
    return new Store(root.location()).listLance(folder(database));
  }

  @Override
  public Optional<Map<String, String>> place(TableName name) {
    return isPlain(name.database()) && isPlain(name.table())
        ? Optional.of(at(folder(name.database()) + "/" + name.table() + SUFFIX))
        : Optional.empty();
  }

  @Override
  public void reserve(TableName name) {
    requirePlain(name.table());
  }

  @Override
  public void drop(TableName name) {
    new LanceTable(TableOptions.parse(place(name).orElseThrow())).drop();
  }

  @Override
  public void close() {}
}
