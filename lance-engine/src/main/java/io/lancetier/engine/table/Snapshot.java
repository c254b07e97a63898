package io.lancetier.engine.table;

import static java.util.stream.Collectors.toSet;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.filter.FilterSql;
import io.lancetier.engine.manifest.Manifest;
import io.lancetier.engine.schema.Aliases;
import io.lancetier.engine.schema.FileFormat;
import io.lancetier.engine.schema.SchemaException;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.store.Store;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;
import org.lance.Dataset;
import org.lance.Fragment;
import org.lance.FragmentMetadata;
import org.lance.ReadOptions;
import org.lance.Version;
import org.lance.fragment.DataFile;
import org.lance.index.Index;
import org.lance.ipc.LanceScanner;
import org.lance.schema.LanceField;

/** One version of a table, open for reading. */
public final class Snapshot implements AutoCloseable {
  private static final String LEGACY_FORMAT = "0.1";

  private final LanceTable table;
  private final Dataset dataset;
  private final Version version;
  private @Nullable List<LanceField> fields;
  private final UsableIndexes usableIndexes = new UsableIndexes(this);
  private final Map<String, Schema> pendingSchemas = new ConcurrentHashMap<>();
  private @Nullable Manifest manifest;
  private boolean isView;
  private @Nullable List<Index> hidden;
  private @Nullable SortedMap<Integer, FragmentMetadata> fragments;

  Snapshot(LanceTable table, Dataset dataset) {
    this.table = table;
    this.dataset = dataset;
    this.version = dataset.getVersion();
  }

  public LanceTable table() {
    return table;
  }

  public long version() {
    return version.getId();
  }

  public Instant time() {
    return version.getDataTime().toInstant();
  }

  public Schema schema() {
    if (!hasDictionaries()) {
      return read(dataset::getSchema);
    }
    // The SDK would show a dictionary column as the integers of its codes.
    try (Batches first = scan(new Scan().limit(1))) {
      return first.batch().getSchema();
    }
  }

  /** The SDK cannot list the fields of such a table, and that failure is the only sign of one. */
  public boolean hasDictionaries() {
    try {
      fields();
      return false;
    } catch (EngineException e) {
      if (String.valueOf(e.getMessage()).contains("ArrowSchema conversion error")) {
        return true;
      }
      throw e;
    }
  }

  /** Fails with an {@link UnwritableException} if no commit may be made on this version. */
  public void requireKnownFeatures() {
    CommitGuard.check(table, version());
  }

  /** Fails unless new files can be mapped onto this table's fields, and committed without loss. */
  public void requireWritable() {
    if (hasDictionaries()) {
      throw new SchemaException(
          "The table "
              + table
              + " has a dictionary column, and the Lance SDK cannot write beside one. Copy it to a"
              + " table with a plain column in its place.");
    }
    requireKnownFeatures();
  }

  /** The dotted path of each field that is not inside a list, by field id. */
  public Map<Integer, String> columnPaths() {
    if (hasDictionaries()) {
      return manifest().fieldPaths();
    }
    Map<Integer, String> paths = new HashMap<>();
    addPaths(fields(), "", paths);
    return paths;
  }

  private static void addPaths(List<LanceField> fields, String prefix, Map<Integer, String> paths) {
    for (LanceField field : fields) {
      paths.put(field.getId(), prefix + field.getName());
      if (field.getType() instanceof ArrowType.Struct) {
        addPaths(field.getChildren(), prefix + field.getName() + ".", paths);
      }
    }
  }

  public String formatLabel() {
    return read(dataset::getLanceFileFormatVersion);
  }

  public FileFormat format() {
    return FileFormat.of(formatLabel());
  }

  public Map<String, String> metadata() {
    return read(dataset::getTableMetadata);
  }

  public boolean createdBySink() {
    return read(dataset::getConfig).containsKey(LanceTable.CREATED_KEY);
  }

  public boolean hasStableRowIds() {
    return read(dataset::hasStableRowIds);
  }

  public List<FragmentInfo> fragments() {
    return fragmentMetadata().values().stream().map(FragmentInfo::of).toList();
  }

  /** Right also for a table whose manifest has no row counts. */
  public long countRows() {
    return read(dataset::countRows);
  }

  public Set<Integer> fragmentIds() {
    return fragmentMetadata().keySet();
  }

  /** The rows in which the column at a dotted path is not null. */
  public long countValues(String path) {
    String filter = Aliases.inFilter(Aliases.inPath(path, FilterSql::quote)) + " IS NOT NULL";
    if (!Aliases.isUnreadable(path)) {
      return read(() -> dataset.countRows(filter));
    }
    try (Snapshot view = renamed(Aliases::forScan)) {
      return read(() -> view.dataset.countRows(filter));
    }
  }

  /** The names of the data files that this version reads. */
  public Set<String> dataFiles() {
    return fragmentMetadata().values().stream()
        .flatMap(fragment -> fragment.getFiles().stream())
        .map(DataFile::getPath)
        .collect(toSet());
  }

  /** Another version of this table, unless it has been cleaned up. */
  public Optional<Snapshot> at(long otherVersion) {
    return unlessGone(() -> new Snapshot(table, dataset.checkoutVersion(otherVersion)));
  }

  /** Applies {@code action} to another version, unless that has been cleaned up. */
  public <T> Optional<T> withVersion(long otherVersion, Function<Snapshot, T> action) {
    return at(otherVersion)
        .map(
            other -> {
              try (other) {
                return action.apply(other);
              }
            });
  }

  /**
   * The newest version made at or before {@code time}, or 0. A version that is gone counts as old.
   */
  public long versionAt(Instant time) {
    long old = 0;
    long young = version() + 1;
    while (young - old > 1) {
      long middle = (old + young) >>> 1;
      if (withVersion(middle, Snapshot::time).filter(time::isBefore).isPresent()) {
        young = middle;
      } else {
        old = middle;
      }
    }
    return old;
  }

  /** What made a version, unless it has been cleaned up. */
  public Optional<HistoryEntry> historyAt(long otherVersion) {
    if (otherVersion == 1) {
      // The first version may be a clone, whose transaction the SDK cannot represent.
      return Optional.of(
          HistoryEntry.of(
              1,
              withVersion(1, Snapshot::time).orElse(Instant.EPOCH),
              HistoryEntry.Kind.OVERWRITE));
    }

    return unlessGone(
        () -> {
          try (Dataset other = dataset.checkoutVersion(otherVersion)) {
            return HistoryEntry.of(other);
          }
        });
  }

  /** The number of the table's latest version, which may be later than this one. */
  public long latestVersion() {
    return read(dataset::latestVersion);
  }

  /** Runs a scan, without the indexes that another tool may have damaged. */
  public Batches scan(Scan scan) {
    usableIndexes.restrict(scan);
    return scanThroughAnyIndex(scan);
  }

  /** The same with them. */
  public Batches scanThroughAnyIndex(Scan scan) {
    if (!scan.needsAliases()) {
      return scanAsNamed(scan);
    }
    Snapshot view = renamed(Aliases::forScan);
    try {
      return view.scanAsNamed(scan).from(view);
    } catch (RuntimeException e) {
      view.close();
      throw e;
    }
  }

  public Snapshot renamed(UnaryOperator<String> names) {
    return view(manifest().renamed(names));
  }

  /** This version with these fragments alone. The caller closes it. */
  public Snapshot withOnly(Set<Integer> fragmentIds) {
    return view(manifest().withFragments(fragmentIds));
  }

  /** Whether it shows its version otherwise than it is stored. */
  public boolean isView() {
    return isView;
  }

  /** This version as {@code edited} describes it. Nothing is written. */
  public Snapshot view(Manifest edited) {
    byte[] bytes = edited.message().toByteArray();
    ReadOptions options =
        new ReadOptions.Builder()
            .setStorageOptions(table.location().storage())
            .setVersion(version())
            .setSerializedManifest(ByteBuffer.allocateDirect(bytes.length).put(bytes).flip())
            .build();
    Snapshot view =
        new Snapshot(table, read(() -> table.location().opener().readOptions(options).build()));
    view.manifest = edited;
    view.isView = true;
    return view;
  }

  public Batches scanAsNamed(Scan scan) {
    return scan.withBlobs(this, () -> run(scan));
  }

  private Batches run(Scan scan) {
    return read(
        () -> {
          LanceScanner scanner = dataset.newScan(scan.options());
          try {
            return new Batches(table, scanner.scanBatches(), scanner);
          } catch (RuntimeException e) {
            scanner.close();
            throw e;
          }
        });
  }

  /**
   * The mean size in memory of the first {@code rows} rows of {@code scan}, or 0 if it has none.
   */
  public double rowBytes(Scan scan, int rows) {
    try (Batches sample = scan(scan.limit(rows))) {
      return sample.next() ? sample.rowBytes() : 0;
    }
  }

  /** Makes a call that commits through this handle, and returns the new version. */
  public long commit(String step, boolean defersRemap, Store.Call call) {
    return CommitGuard.run(
        table,
        version(),
        defersRemap,
        hides -> {
          if (hides) {
            HiddenIndexes.remember(this);
          }
          table.changeVoid(step, call);
          return dataset.version();
        });
  }

  /**
   * The segments that are too new for the engine to list. None once the version has been cleaned
   * up.
   */
  List<Index> hiddenIndexes() {
    hidden = hidden != null ? hidden : HiddenIndexes.in(table, version());
    return hidden;
  }

  public Manifest manifest() {
    return findManifest().orElseThrow(() -> table.cleanedUp(version()));
  }

  /** The size of each index segment whose files the manifest lists, while that is there. */
  public Map<UUID, Long> segmentBytes() {
    return findManifest().map(Manifest::segmentBytes).orElse(Map.of());
  }

  private Optional<Manifest> findManifest() {
    manifest = manifest != null ? manifest : Manifest.find(table.store(), version()).orElse(null);
    return Optional.ofNullable(manifest);
  }

  /** By name, the columns of the files that have been found whole for a commit on this version. */
  public Map<String, Schema> pendingSchemas() {
    return pendingSchemas;
  }

  public Dataset dataset() {
    return dataset;
  }

  public List<LanceField> fields() {
    fields = fields != null ? fields : read(() -> dataset.getLanceSchema().fields());
    return fields;
  }

  public SortedMap<Integer, FragmentMetadata> fragmentMetadata() {
    fragments = fragments != null ? fragments : Collections.unmodifiableSortedMap(readFragments());
    return fragments;
  }

  private SortedMap<Integer, FragmentMetadata> readFragments() {
    // The SDK aborts the JVM on a missing count, and trusts a wrong one.
    if (formatLabel().equals(LEGACY_FORMAT) && !manifest().hasRowCounts()) {
      throw new LakeException(
          "The table "
              + table
              + " was written by Lance 0.8 or older, and its manifest has no reliable row counts."
              + " 'scan' reads it. For anything else, copy it to a new table with a current LanceDB"
              + " or pylance.");
    }
    SortedMap<Integer, FragmentMetadata> byId = new TreeMap<>();
    for (Fragment fragment : read(dataset::getFragments)) {
      if (byId.put(fragment.getId(), fragment.metadata()) != null) {
        throw new LakeException(
            "The manifest of "
                + table
                + " is damaged: two fragments have the id "
                + fragment.getId()
                + ", so a row's address is ambiguous. 'scan' reads it. For anything else, copy it"
                + " to a new table with a current LanceDB or pylance.");
      }
    }
    return byId;
  }

  public <T> T read(Callable<T> call) {
    return table.call("read", call);
  }

  private <T> Optional<T> unlessGone(Callable<T> call) {
    try {
      return Optional.of(read(call));
    } catch (EngineException e) {
      if (e.kind() == EngineException.Kind.NOT_FOUND) {
        return Optional.empty();
      }
      throw e;
    }
  }

  @Override
  public void close() {
    dataset.close();
  }

  /** The library that made this version, such as "lance 7.0.0". */
  public String library() {
    return findManifest()
        .map(found -> found.message().getWriter())
        .map(writer -> (writer.getLibrary() + " " + writer.getVersion()).strip())
        .orElse("");
  }
}
