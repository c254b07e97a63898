package io.lancetier.engine.change;

import static java.util.stream.Collectors.toSet;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.Parallel;
import io.lancetier.engine.disk.TableFolder;
import io.lancetier.engine.file.FileMapping;
import io.lancetier.engine.file.LanceFile;
import io.lancetier.engine.file.WrittenFile;
import io.lancetier.engine.manifest.Manifest;
import io.lancetier.engine.schema.ColumnKind;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import java.io.File;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The files of a table, whether or not a version names them. Each goes by its path in the table's
 * folder. An index segment's folder counts as one, and so does a data file with its blobs.
 */
public record TableFiles(Snapshot latest) {
  private static final Logger LOG = LoggerFactory.getLogger(TableFiles.class);
  private static final String TRANSACTIONS = "_transactions/";

  /** The engine's own age for a file that no version has named. */
  private static final Duration ABANDONED_AFTER = Duration.ofDays(7);

  public static String ofData(String name) {
    return VersionFile.DATA + name;
  }

  public static boolean isData(String path) {
    return path.startsWith(VersionFile.DATA);
  }

  public static boolean isIndex(String path) {
    return path.startsWith(VersionFile.INDEXES);
  }

  /** Whether it is of a kind that versions name. The others are manifests and notes. */
  public static boolean isContent(String path) {
    return isData(path) || isIndex(path) || path.startsWith("_deletions/");
  }

  /** Those that these versions read. */
  public Set<String> namedBy(Collection<Long> versions) {
    return named(versions, manifest -> VersionFile.allOf(manifest).map(VersionFile::path));
  }

  private Set<String> named(Collection<Long> versions, Function<Manifest, Stream<String>> paths) {
    Set<String> all = ConcurrentHashMap.newKeySet();
    Parallel.map(
        versions,
        latest.table().width(),
        version -> {
          Manifest.find(latest.table().store(), version).stream().flatMap(paths).forEach(all::add);
          return version;
        });
    return all;
  }

  /** All that are there. An object store shows its data files alone. */
  public Set<String> list() {
    LanceTable table = latest.table();
    return table.location().isLocal()
        ? onDisk().keySet()
        : table.retry(() -> table.store().listLance(table.fileUri("data"))).stream()
            .map(name -> ofData(name + ".lance"))
            .collect(toSet());
  }

  /**
   * The same with their sizes. On an object store, it adds the index segments of these versions.
   */
  public Map<String, Long> sizes(Collection<Long> versions) {
    LanceTable table = latest.table();
    Map<String, Long> sizes = new ConcurrentHashMap<>();
    if (table.location().isLocal()) {
      onDisk()
          .forEach((path, files) -> sizes.put(path, files.stream().mapToLong(File::length).sum()));
      return sizes;
    }
    Parallel.map(
        list(), table.width(), path -> sizes.merge(path, table.store().size(path), Long::sum));
    Parallel.map(
        versions,
        table.width(),
        version -> {
          Manifest.find(table.store(), version)
              .map(Manifest::segmentBytes)
              .orElse(Map.of())
              .forEach((uuid, bytes) -> sizes.put(VersionFile.INDEXES + uuid, bytes));
          return version;
        });
    return sizes;
  }

  private Map<String, List<File>> onDisk() {
    Path root = Path.of(latest.table().location().uri());
    return TableFolder.list(root).stream()
        .collect(
            Collectors.groupingBy(
                file -> VersionFile.holding(root.relativize(file).toString()).path(),
                Collectors.mapping(Path::toFile, Collectors.toList())));
  }

  /** Those on local disk that have not been written to since {@code time}. */
  public Set<String> untouchedSince(Instant time) {
    Map<String, List<File>> files =
        latest.table().location().isLocal() ? onDisk() : new HashMap<>();
    files
        .values()
        .removeIf(
            parts -> parts.stream().anyMatch(part -> part.lastModified() >= time.toEpochMilli()));
    return files.keySet();
  }

  /** Removes them. An object store keeps an empty file in the place of each. */
  public void free(Collection<String> paths) {
    LanceTable table = latest.table();
    if (!paths.isEmpty()) {
      boolean blobs = latest.schema().getFields().stream().anyMatch(ColumnKind::isSecondBlob);
      table.changeVoid(
          "free files",
          () ->
              Parallel.map(paths, table.width(), path -> new VersionFile(path).free(table, blobs)));
    }
  }

  /**
   * Removes data files that their writer will never commit. Cleanup takes them later if this fails.
   */
  public void discard(Collection<String> names) {
    try {
      free(names.stream().map(TableFiles::ofData).toList());
    } catch (EngineException e) {
      LOG.debug("Some unused files stay", e);
    }
  }

  /**
   * Does on local disk what the engine's cleanup leaves undone beside a tag: removes the old files
   * that no version names.
   */
  public void freeAbandoned() {
    Set<String> old = new HashSet<>(untouchedSince(Instant.now().minus(ABANDONED_AFTER)));
    old.removeIf(
        path -> !path.matches("(data/[\\w-]+\\.lance|_deletions/.*|_indices/.*|_transactions/.*)"));
    if (!old.isEmpty()) {
      old.removeAll(
          named(
              new OldVersions(latest).below(Long.MAX_VALUE),
              manifest ->
                  Stream.concat(
                      VersionFile.allOf(manifest).map(VersionFile::path),
                      Stream.of(TRANSACTIONS + manifest.message().getTransactionFile()))));
      free(old);
    }
  }

  /**
   * A data file that no version names, as a table of those of its columns that fit the latest
   * version. The caller closes it. Nothing if it is gone or empty.
   *
   * @throws LakeException if none fits
   */
  public Optional<Snapshot> openAlone(String path) {
    LanceTable table = latest.table();
    try (LanceFile file = LanceFile.find(table, table.fileUri(path)).orElse(null)) {
      if (file == null || file.rows() == 0) {
        return Optional.empty();
      }
      WrittenFile written =
          new WrittenFile(
              path.substring(VersionFile.DATA.length()),
              latest.format(),
              file.rows(),
              table.store().size(path),
              0);
      FileMapping mapping = new FileMapping(latest);
      Set<String> columns = new HashSet<>(Fields.names(file.schema().getFields()));
      Set<String> misfits = mapping.misfitsIn(file.schema());
      columns.removeAll(misfits);
      if (columns.isEmpty()) {
        throw new LakeException("it has none of the table's columns");
      }
      return Optional.of(
          latest.view(
              latest
                  .manifest()
                  .withOnly(List.of(mapping.partly(written, misfits)))
                  .withFields(columns)));
    }
  }
}
