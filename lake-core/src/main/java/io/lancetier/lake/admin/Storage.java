package io.lancetier.lake.admin;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.core.type.TypeReference;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.change.OldVersions;
import io.lancetier.engine.change.TableFiles;
import io.lancetier.engine.file.RowAccess;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.table.FragmentInfo;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.metadata.Thinned;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;

/**
 * Where a table's bytes are. Each file counts once, under the first of these that holds.
 *
 * @param deletedRows their share of the latest version's data files, and the files that list them
 * @param tags what only tagged versions read
 * @param history what only other old versions read
 * @param orphans what no version that can be read names: the files of pending commits, and
 *     leftovers
 * @param metadata manifests and notes; like any file outside {@code data}, an object store does not
 *     show them
 */
public record Storage(
    long liveData,
    long deletedRows,
    long indexes,
    long tags,
    long history,
    long orphans,
    long metadata,
    long total) {
  /** This reads the manifest of each version that has its files. */
  public static Storage of(Snapshot latest) {
    TableFiles files = new TableFiles(latest);
    List<Long> versions = Thinned.wholeVersions(latest);
    Map<String, Long> sizes = files.sizes(versions);
    long total = take(new HashMap<>(sizes), any -> true);
    long live = 0;
    long deleted = 0;
    Map<Integer, Set<String>> byFragment =
        new RowAccess(latest).filesOf(Fields.names(latest.schema().getFields()));
    for (FragmentInfo fragment : latest.fragments()) {
      long bytes =
          requireNonNull(byFragment.get(fragment.id())).stream()
              .mapToLong(
                  name -> Objects.requireNonNullElse(sizes.remove(TableFiles.ofData(name)), 0L))
              .sum();
      long dead =
          (long) (bytes * (double) fragment.deletedRows() / Math.max(1, fragment.physicalRows()));
      live += bytes - dead;
      deleted += dead;
    }
    Set<String> current = files.namedBy(List.of(latest.version()));
    long indexes = take(sizes, path -> current.contains(path) && TableFiles.isIndex(path));
    deleted += take(sizes, current::contains);
    long tags = take(sizes, files.namedBy(new OldVersions(latest).tags().values())::contains);
    long history = take(sizes, files.namedBy(versions)::contains);
    long orphans = take(sizes, TableFiles::isContent);
    return new Storage(
        live, deleted, indexes, tags, history, orphans, take(sizes, any -> true), total);
  }

  private static long take(Map<String, Long> sizes, Predicate<String> paths) {
    long bytes =
        sizes.entrySet().stream()
            .filter(file -> paths.test(file.getKey()))
            .mapToLong(Map.Entry::getValue)
            .sum();
    sizes.keySet().removeIf(paths);
    return bytes;
  }

  /** The bytes of each part, by its name in {@code --json}. */
  public Map<String, Long> parts() {
    Map<String, Long> parts =
        StoredJson.MAPPER.convertValue(this, new TypeReference<LinkedHashMap<String, Long>>() {});
    parts.remove("total");
    return parts;
  }
}
