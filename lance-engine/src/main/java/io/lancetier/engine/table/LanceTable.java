package io.lancetier.engine.table;

import static java.util.Objects.requireNonNull;

import io.lancetier.engine.Allocators;
import io.lancetier.engine.LakeException;
import io.lancetier.engine.Parallel;
import io.lancetier.engine.Scratch;
import io.lancetier.engine.disk.Durability;
import io.lancetier.engine.jni.NativeLibraries;
import io.lancetier.engine.schema.Compression;
import io.lancetier.engine.schema.FileFormat;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.store.FaultHook;
import io.lancetier.engine.store.Retry;
import io.lancetier.engine.store.Store;
import io.lancetier.engine.store.TableLocation;
import io.lancetier.engine.store.TableSettings;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;
import org.lance.CommitBuilder;
import org.lance.Dataset;
import org.lance.ReadOptions;
import org.lance.Transaction;
import org.lance.operation.Operation;
import org.lance.operation.Overwrite;
import org.lance.operation.Restore;
import org.lance.operation.UpdateConfig;
import org.lance.operation.UpdateMap;

/**
 * One table. It holds no engine handle: a stale handle misses conflicts once old versions are
 * cleaned up.
 */
public final class LanceTable {

  public static final String CREATED_KEY = "lance_tier.created";

  /**
   * The read version of a creating commit. From version 0 the engine would overwrite a table that
   * appeared in the meantime. From a version that no table has, it creates a missing table and
   * refuses an existing one.
   */
  public static final long NO_SUCH_VERSION = 1L << 62;

  private final TableLocation location;
  private final Duration retryTimeout;
  private final Durability durability;
  private final Compression compression;
  private final Map<Field, Field> chosenCodecs = new ConcurrentHashMap<>();

  public LanceTable(TableSettings settings) {
    this(settings.location(), settings.retryTimeout(), settings.compression());
  }

  public LanceTable(TableLocation location, Duration retryTimeout) {
    this(location, retryTimeout, Compression.UNMARKED);
  }

  private LanceTable(TableLocation location, Duration retryTimeout, Compression compression) {
    this.compression = compression;
    this.location = location;
    this.retryTimeout = retryTimeout;
    this.durability = new Durability(location);
  }

  /** A table of bookkeeping, in a folder of this one. */
  public LanceTable inside(String relativePath) {
    return new LanceTable(new TableLocation(fileUri(relativePath), location.given()), retryTimeout);
  }

  public Durability durability() {
    return durability;
  }

  /** That of the columns which are made through this object. */
  public Compression compression() {
    return compression;
  }

  public TableLocation location() {
    return location;
  }

  /** How many small reads or writes are worth making at once. */
  public int width() {
    return location.isLocal()
        ? Math.min(Parallel.REQUESTS, Runtime.getRuntime().availableProcessors())
        : Parallel.REQUESTS;
  }

  /** The latest version, or nothing if the store answers that there is no table. */
  public Optional<Snapshot> find() {
    try {
      ReadOptions options = new ReadOptions.Builder().setStorageOptions(location.storage()).build();
      Dataset dataset = durability.open(() -> location.opener().readOptions(options).build());
      return Optional.of(call("open", () -> new Snapshot(this, dataset)));
    } catch (EngineException e) {
      // A manifest that vanished under the read is a cleanup at work, not a missing table.
      if (e.kind() == EngineException.Kind.NOT_FOUND
          && !String.valueOf(e.getMessage()).contains(".manifest")) {
        return Optional.empty();
      }
      throw e;
    }
  }

  public Snapshot latest() {
    return find()
        .orElseThrow(
            () ->
                new LakeException(
                    "There is no Lance table at "
                        + location
                        + ". Check the path. If the table was dropped under a job, start that job"
                        + " again without its state."));
  }

  /**
   * Opens the table, after creating it empty if it is absent. Of racing creators one wins and the
   * others open its table.
   */
  public Snapshot openOrCreate(Schema schema, FileFormat format) {
    return retry(
        () ->
            find()
                .orElseGet(
                    () -> {
                      Overwrite create =
                          Overwrite.builder()
                              .fragments(List.of())
                              .schema(compression.mark(schema))
                              .configUpsertValues(Map.of(CREATED_KEY, "1"))
                              .build();
                      execute(
                          "create",
                          builder().storageFormat("v2_" + format.minor()),
                          NO_SUCH_VERSION,
                          create,
                          Map.of());
                      return latest();
                    }));
  }

  /** Applies {@code action} to the latest version, again after each transient failure. */
  public <T> T withLatest(Function<Snapshot, T> action) {
    return retry(
        () -> {
          try (Snapshot latest = latest()) {
            return action.apply(latest);
          }
        });
  }

  /** Applies {@code action} to a version that was read a moment ago. */
  public <T> T withVersion(long version, Function<Snapshot, T> action) {
    try (Snapshot latest = retry(this::latest)) {
      return latest.withVersion(version, action).orElseThrow(() -> cleanedUp(version));
    }
  }

  EngineException cleanedUp(long version) {
    return new EngineException(
        EngineException.Kind.CONFLICT,
        "Version " + version + " of " + location + " was cleaned up while it was in use.");
  }

  public <T> T retry(Supplier<T> action) {
    return retry(() -> {}, action);
  }

  public <T> T retry(Runnable onRetry, Supplier<T> action) {
    return Retry.run(retryTimeout, onRetry, action);
  }

  /**
   * Sets keys of the table metadata and removes others. It conflicts with a later write of any of
   * these keys.
   */
  public long updateMetadata(
      String step, long readVersion, Map<String, String> updates, Set<String> removals) {
    Map<String, @Nullable String> changes = new HashMap<>(updates);
    removals.forEach(key -> changes.put(key, null));
    return commit(
        step,
        readVersion,
        UpdateConfig.builder()
            .tableMetadataUpdates(UpdateMap.builder().updates(changes).build())
            .build(),
        Map.of());
  }

  /**
   * Makes {@code target} the latest version again. This conflicts with nothing, so it also erases
   * racing commits.
   */
  public long restore(long readVersion, long target, Map<String, String> properties) {
    CommitGuard.check(this, readVersion);
    return commitUnguarded(
        "restore", readVersion, Restore.builder().version(target).build(), properties);
  }

  /**
   * Removes the table's folder, if it holds a Lance table. Links in it, or to it, are not followed.
   */
  public void drop() {
    retry(this::latest).close();
    if (!location.isLocal()) {
      callVoid("drop", () -> Dataset.drop(location.uri(), location.storage()));
      return;
    }
    Path folder = Path.of(location.uri());
    // With its versions moved first, a table that is half removed never opens.
    callVoid(
        "drop",
        () -> {
          if (!Files.isSymbolicLink(folder)) {
            Files.move(
                folder.resolve("_versions"), folder.resolve("_dropped-" + UUID.randomUUID()));
          }
        });
    Scratch.deleteTree(folder);
  }

  /** The address of a file under the table's folder. */
  public String fileUri(String relativePath) {
    return location.uri() + "/" + relativePath;
  }

  public String dataFileUri(String name) {
    return fileUri("data/" + name);
  }

  /**
   * Commits by address, which fails when the read version is gone where a handle would see no
   * conflict.
   */
  public long commit(
      String step, long readVersion, Operation operation, Map<String, String> properties) {
    return CommitGuard.run(
        this,
        readVersion,
        false,
        hides ->
            hides
                ? HiddenIndexes.carry(
                    this, builder -> open(step, builder, readVersion, operation, properties))
                : commitUnguarded(step, readVersion, operation, properties));
  }

  long commitUnguarded(
      String step, long readVersion, Operation operation, Map<String, String> properties) {
    if (readVersion < 1) {
      // The engine aborts the JVM on an Update from version 0.
      throw new IllegalArgumentException("No table has version " + readVersion);
    }
    return execute(step, builder(), readVersion, operation, properties);
  }

  public CommitBuilder builder() {
    NativeLibraries.load();
    // The engine's own cleanup would remove history without writing the sinks' positions first.
    return new CommitBuilder(location.uri(), Allocators.SHARED)
        .writeParams(location.storage())
        .skipAutoCleanup(true);
  }

  public long execute(
      String step,
      CommitBuilder builder,
      long readVersion,
      Operation operation,
      Map<String, String> properties) {
    try (Dataset committed = open(step, builder, readVersion, operation, properties)) {
      return committed.version();
    }
  }

  /** Commits, and returns a handle on the new version. */
  Dataset open(
      String step,
      CommitBuilder builder,
      long readVersion,
      Operation operation,
      Map<String, String> properties) {
    AtomicReference<@Nullable Dataset> committed = new AtomicReference<>();
    try {
      changeVoid(
          step,
          () -> {
            try (Transaction transaction =
                new Transaction.Builder()
                    .readVersion(readVersion)
                    .operation(operation)
                    .transactionProperties(properties)
                    .build()) {
              committed.set(builder.execute(transaction));
            }
          });
    } catch (RuntimeException | Error e) {
      Optional.ofNullable(committed.get()).ifPresent(Dataset::close);
      throw e;
    }
    return requireNonNull(committed.get());
  }

  /** Makes an engine call that writes to the store. Versions are synced before and after it. */
  public <T> T change(String step, Callable<T> call) {
    return write(step, call, durability::syncVersions);
  }

  /**
   * Makes an engine call that adds to an open file. No version is made or relied on, so none is
   * synced.
   */
  public void append(String step, Store.Call call) {
    write(step, call.withResult(), () -> {});
  }

  private <T> T write(String step, Callable<T> call, Runnable sync) {
    FaultHook hook = FaultHook.of(location.uri());
    sync.run();
    hook.at(step, false);
    T result = call("finish the step '" + step + "' on", call);
    sync.run();
    hook.at(step, true);
    return result;
  }

  /**
   * Each column that the writers on this handle have tried codecs for, with the mark of the best.
   */
  public Map<Field, Field> chosenCodecs() {
    return chosenCodecs;
  }

  public void changeVoid(String step, Store.Call call) {
    change(step, call.withResult());
  }

  public <T> T call(String action, Callable<T> call) {
    return store().call(action, call);
  }

  public void callVoid(String action, Store.Call call) {
    store().callVoid(action, call);
  }

  public Store store() {
    return new Store(location);
  }

  @Override
  public String toString() {
    return location.toString();
  }
}
