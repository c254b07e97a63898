package io.lancetier.engine.change;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import io.lancetier.engine.Parallel;
import io.lancetier.engine.disk.TableFolder;
import io.lancetier.engine.file.FileMapping;
import io.lancetier.engine.file.WrittenFile;
import io.lancetier.engine.table.Snapshot;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import org.apache.commons.lang3.Validate;
import org.jspecify.annotations.Nullable;
import org.lance.Fragment;
import org.lance.FragmentMetadata;
import org.lance.fragment.DataFile;
import org.lance.fragment.DeletionFile;
import org.lance.fragment.DeletionFileType;
import org.lance.operation.Update;
import org.roaringbitmap.RoaringBitmap;

/**
 * Adds and removes rows in one fenced version.
 *
 * <p>Two appends from one read version both land. An update that names a fragment as removed,
 * though, conflicts with any other that named the same one since its read version, even if no such
 * fragment ever existed. That id is the fence.
 */
public final class RowUpdate {
  /** Fences lie at the top of the 32-bit id space, which real fragments never reach. */
  private static final long FIRST_FENCE = 0xF000_0000L;

  private static final int FENCES = 0x0FFF_0000;

  /**
   * The SDK takes offsets one boxed number at a time. From this many on, a local deletion file is
   * written here.
   */
  private static final int MANY_ROWS = 1000;

  /** Lance's mark for a column of a data file that another file has replaced. */
  private static final int REPLACED_FIELD = -2;

  private final Snapshot base;
  private final Set<Long> modified = new LinkedHashSet<>();
  private final Set<Long> removed = new LinkedHashSet<>();
  private final List<FragmentMetadata> updated = new ArrayList<>();
  private final List<FragmentMetadata> added = new ArrayList<>();

  public RowUpdate(Snapshot base) {
    this.base = base;
  }

  /** Makes this update conflict with every other that names the same fence. */
  public void fence(String name) {
    removed.add(FIRST_FENCE + Math.floorMod(name.hashCode(), FENCES));
  }

  public void add(List<WrittenFile> files) {
    add(files, Set.of(), Map.of());
  }

  /** Adds rows without their columns {@code leftOut}, and with those of the files beside them. */
  public void add(
      List<WrittenFile> files, Set<String> leftOut, Map<WrittenFile, List<WrittenFile>> beside) {
    FileMapping mapping = new FileMapping(base);
    added.addAll(
        Parallel.map(
            files,
            base.table().width(),
            file -> mapping.fragment(file, leftOut, beside.getOrDefault(file, List.of()))));
  }

  /**
   * Has a fragment read some columns from a file that has them for all its rows, deleted ones too.
   * Their indexes give the fragment up. It is for an update that does nothing else.
   */
  public void replaceColumns(int id, WrittenFile file) {
    FragmentMetadata fragment = requireNonNull(base.fragmentMetadata().get(id));
    Validate.isTrue(
        file.rows() == fragment.getPhysicalRows(), "The file lacks rows of its fragment");
    DataFile next = new FileMapping(base).ofSomeColumns(file);
    Set<Integer> ids = Arrays.stream(next.getFields()).boxed().collect(toSet());
    List<DataFile> files = new ArrayList<>();
    for (DataFile old : fragment.getFiles()) {
      int[] left =
          Arrays.stream(old.getFields())
              .map(field -> ids.contains(field) ? REPLACED_FIELD : field)
              .toArray();
      if (Arrays.stream(left).anyMatch(field -> field != REPLACED_FIELD)) {
        files.add(
            new DataFile(
                old.getPath(),
                left,
                old.getColumnIndices(),
                old.getFileMajorVersion(),
                old.getFileMinorVersion(),
                old.getFileSizeBytes(),
                old.getBaseId().orElse(null)));
      }
    }
    files.add(next);
    ids.forEach(field -> modified.add((long) field));
    updated.add(
        new FragmentMetadata(
            id,
            files,
            fragment.getPhysicalRows(),
            fragment.getDeletionFile(),
            fragment.getRowIdMeta(),
            fragment.getCreatedAtVersionMeta(),
            fragment.getLastUpdatedAtVersionMeta()));
  }

  /**
   * Adds the files of an earlier version's fragment as a new one, which no index claims. Returns
   * false if it has deleted rows, or that version other fields.
   */
  public boolean addAgain(Snapshot earlier, int id) {
    FragmentMetadata fragment = requireNonNull(earlier.fragmentMetadata().get(id));
    boolean fits =
        fragment.getDeletionFile() == null
            && earlier.schema().getFields().equals(base.schema().getFields())
            && fieldIds(earlier).equals(fieldIds(base));
    return fits
        && added.add(
            new FragmentMetadata(0, fragment.getFiles(), fragment.getPhysicalRows(), null, null));
  }

  private static List<Integer> fieldIds(Snapshot version) {
    return FileMapping.columnIds(version.fields(), version.format());
  }

  public void deleteAll() {
    drop(base.fragmentIds());
  }

  /** Removes whole fragments, without reading them. */
  public void drop(Collection<Integer> fragments) {
    fragments.forEach(id -> removed.add((long) id));
  }

  /**
   * Deletes rows of committed fragments, by their offsets. Returns the id of the new deletion file
   * of each fragment that has rows left.
   */
  public Map<Integer, Long> delete(Map<Integer, RoaringBitmap> offsets) {
    return delete(offsets, Map.of());
  }

  /**
   * The same, faster for the fragments of which {@code before} has all the rows that are deleted
   * already.
   */
  public Map<Integer, Long> delete(
      Map<Integer, RoaringBitmap> offsets, Map<Integer, RoaringBitmap> before) {
    if (offsets.isEmpty()) {
      return Map.of();
    }
    Map<Integer, FragmentMetadata> fragments = base.fragmentMetadata();

    List<Optional<FragmentMetadata>> rests =
        base.table()
            .change(
                "write deletions",
                () ->
                    Parallel.map(
                        offsets.entrySet(),
                        base.table().width(),
                        rows ->
                            delete(
                                requireNonNull(fragments.get(rows.getKey())),
                                rows.getValue(),
                                before.get(rows.getKey()))));
    Map<Integer, Long> files = new HashMap<>();
    for (FragmentMetadata rest : rests.stream().flatMap(Optional::stream).toList()) {
      updated.add(rest);
      files.put(rest.getId(), rest.getDeletionFile().getId());
    }
    offsets.keySet().stream()
        .filter(id -> !files.containsKey(id))
        .forEach(id -> removed.add((long) id));
    return files;
  }

  /** The fragment without these rows, or nothing if it has no others. */
  private Optional<FragmentMetadata> delete(
      FragmentMetadata fragment, RoaringBitmap rows, @Nullable RoaringBitmap before) {
    if (before == null
        || rows.getLongCardinality() < MANY_ROWS
        || !base.table().location().isLocal()) {
      return Optional.ofNullable(
          new Fragment(base.dataset(), fragment).deleteRows(rows.stream().boxed().toList()));
    }
    RoaringBitmap deleted = RoaringBitmap.or(before, rows);
    if (deleted.getLongCardinality() == fragment.getPhysicalRows()) {
      return Optional.empty();
    }
    // Older engines read no runs.
    deleted.removeRunCompression();
    ByteBuffer bytes = ByteBuffer.allocate(deleted.serializedSizeInBytes());
    deleted.serialize(bytes);
    long id = UUID.randomUUID().getLeastSignificantBits() & Long.MAX_VALUE;
    Path file =
        Path.of(
            base.table()
                .fileUri(TableFolder.deletionFile(fragment.getId(), base.version(), id, true)));
    base.table()
        .callVoid(
            "write deletions to",
            () -> {
              Files.createDirectories(requireNonNull(file.getParent()));
              Files.write(file, bytes.array(), StandardOpenOption.CREATE_NEW);
            });
    return Optional.of(
        new FragmentMetadata(
            fragment.getId(),
            fragment.getFiles(),
            fragment.getPhysicalRows(),
            new DeletionFile(
                id, base.version(), deleted.getLongCardinality(), DeletionFileType.BITMAP, null),
            fragment.getRowIdMeta(),
            fragment.getCreatedAtVersionMeta(),
            fragment.getLastUpdatedAtVersionMeta()));
  }

  /** Returns the new version. */
  public long commit(Map<String, String> properties) {
    base.table().durability().syncDeletions(updated);
    Update update =
        Update.builder()
            .removedFragmentIds(List.copyOf(removed))
            .updatedFragments(updated)
            .newFragments(added)
            .fieldsModified(modified.stream().mapToLong(id -> id).toArray())
            .updateMode(
                Optional.of(Update.UpdateMode.RewriteColumns).filter(mode -> !modified.isEmpty()))
            .build();
    return base.table().commit("commit rows", base.version(), update, properties);
  }
}
