package io.lancetier.engine.file;

import static java.util.Objects.requireNonNull;

import io.lancetier.engine.schema.Aliases;
import io.lancetier.engine.schema.ColumnKind;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.schema.FileFormat;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.BlobContents;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import java.io.IOException;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.UInt8Vector;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.commons.lang3.StringUtils;
import org.lance.Fragment;
import org.lance.fragment.DataFile;
import org.lance.schema.LanceField;
import org.roaringbitmap.RoaringBitmap;

/**
 * Reads one version's rows by where they lie. An address is a fragment's id above a row's offset.
 */
public final class RowAccess {
  /** Ends the name of a file of columns that no index has ever held for its fragment. */
  public static final String NEVER_INDEXED = "-new.lance";

  private static final int ADDRESS_BATCH_ROWS = 65_536;

  private final Snapshot snapshot;

  public RowAccess(Snapshot snapshot) {
    this.snapshot = snapshot;
  }

  public static long address(int fragment, int offset) {
    return (long) fragment << Integer.SIZE | Integer.toUnsignedLong(offset);
  }

  public static int fragment(long address) {
    return (int) (address >>> Integer.SIZE);
  }

  /**
   * For each fragment, a name for what it holds in these top-level columns, deleted rows included.
   * Data files never change, so an equal name means equal values in any version.
   */
  public Map<Integer, String> contentsOf(List<String> columns) {
    List<Integer> ids =
        columns.stream()
            .map(
                name ->
                    snapshot.fields().stream()
                        .filter(field -> field.getName().equals(name))
                        .findFirst()
                        .map(LanceField::getId)
                        .orElse(-1))
            .toList();
    Map<Integer, String> contents = new TreeMap<>();
    snapshot
        .fragmentMetadata()
        .forEach(
            (id, fragment) -> {
              StringBuilder name = new StringBuilder().append(id).append(ids);
              for (DataFile file : fragment.getFiles()) {
                if (Arrays.stream(file.getFields()).anyMatch(ids::contains)) {
                  name.append(' ')
                      .append(file.getPath())
                      .append(
                          Arrays.stream(file.getFields()).filter(ids::contains).boxed().toList());
                }
              }
              contents.put(id, name.toString());
            });
    return contents;
  }

  /**
   * The id of each fragment's deletion file, for those that have one. Such files never change
   * either.
   */
  public Map<Integer, Long> deletionFiles() {
    Map<Integer, Long> files = new HashMap<>();
    snapshot
        .fragmentMetadata()
        .forEach(
            (id, fragment) -> {
              if (fragment.getDeletionFile() != null) {
                files.put(id, fragment.getDeletionFile().getId());
              }
            });
    return files;
  }

  /**
   * The offsets of the deleted rows. The SDK shows no deletion file, so this lists the live ones.
   */
  public Map<Integer, RoaringBitmap> deletedRows(Collection<Integer> fragments) {
    Map<Integer, RoaringBitmap> deleted = new HashMap<>();
    fragments.forEach(
        id ->
            deleted.put(
                id,
                RoaringBitmap.bitmapOfRange(
                    0, requireNonNull(snapshot.fragmentMetadata().get(id)).getPhysicalRows())));
    if (fragments.isEmpty()) {
      return deleted;
    }
    try (Batches batches =
        snapshot.scan(
            new Scan()
                .columns(List.of())
                .fragments(fragments)
                .withAddresses()
                .batchRows(ADDRESS_BATCH_ROWS))) {
      while (batches.next()) {
        UInt8Vector addresses = (UInt8Vector) batches.batch().getVector(Scan.ADDRESS);
        for (int row = 0, end = 0; row < addresses.getValueCount(); row = end) {
          long first = addresses.get(row);
          do {
            end++;
          } while (end < addresses.getValueCount() && addresses.get(end) == first + end - row);
          long offset = Integer.toUnsignedLong((int) first);
          requireNonNull(deleted.get(fragment(first))).remove(offset, offset + end - row);
        }
      }
    }
    return deleted;
  }

  /** This version as if no row had been deleted. The caller closes it. */
  public Snapshot withDeleted() {
    return snapshot.view(snapshot.manifest().withoutDeletions());
  }

  /** Scans some fragments as if none of their rows had been deleted. */
  public Batches scanWithDeleted(Scan scan, Collection<Integer> fragments) {
    scan.fragments(fragments);
    if (Collections.disjoint(deletionFiles().keySet(), fragments)) {
      return snapshot.scan(scan);
    }
    Snapshot view = snapshot.view(snapshot.manifest().renamed(Aliases::forScan).withoutDeletions());
    try {
      return view.scanAsNamed(scan).from(view);
    } catch (RuntimeException e) {
      view.close();
      throw e;
    }
  }

  /**
   * The bytes that the live rows at these ascending addresses have in those of the columns that are
   * blobs.
   */
  public long blobBytes(List<Long> addresses, List<Field> columns) {
    List<String> blobs = Fields.names(columns.stream().filter(ColumnKind::isBlob).toList());
    long bytes = 0;
    if (!blobs.isEmpty() && !addresses.isEmpty()) {
      try (Batches described =
          new Batches(
              snapshot.table(),
              snapshot.read(() -> takeFrom(snapshot, addresses, blobs)),
              () -> {})) {
        while (described.next()) {
          for (FieldVector places : described.batch().getFieldVectors()) {
            bytes +=
                IntStream.range(0, places.getValueCount())
                    .mapToLong(row -> Math.max(0, BlobContents.size(places, row)))
                    .sum();
          }
        }
      }
    }
    return bytes;
  }

  /** With stable row ids the engine would read the addresses as ids. */
  private ArrowReader takeFrom(Snapshot view, List<Long> addresses, List<String> columns)
      throws IOException {
    return snapshot.hasStableRowIds()
        ? view.dataset().take(positions(addresses), columns)
        : view.dataset().takeRows(addresses, columns);
  }

  /**
   * Top-level columns of the live rows at these ascending addresses, in that order. JSON comes as
   * it is stored.
   */
  public Batches take(List<Long> addresses, List<String> columns) {
    List<String> names = columns.stream().map(Aliases::forScan).toList();
    Snapshot view = names.equals(columns) ? snapshot : snapshot.renamed(Aliases::forScan);
    try {
      ArrowReader rows = snapshot.read(() -> takeFrom(view, addresses, names));
      Batches batches = new Batches(snapshot.table(), rows, () -> {});
      List<Field> fields = batches.batch().getSchema().getFields();
      if (fields.stream().anyMatch(ColumnKind::isBlob)) {
        boolean stable = snapshot.hasStableRowIds();
        batches =
            BlobContents.addTo(
                batches,
                fields,
                view,
                BlobContents.Rows.of(
                    (stable ? positions(addresses) : addresses).iterator(), stable),
                () -> {});
      }
      return view.equals(snapshot) ? batches : batches.from(view);
    } catch (RuntimeException e) {
      if (!view.equals(snapshot)) {
        view.close();
      }
      throw e;
    }
  }

  /** The rows' numbers in a scan of the whole version. */
  private List<Long> positions(List<Long> addresses) {
    Map<Integer, Long> before = new HashMap<>();
    long rows = 0;
    for (Fragment fragment : snapshot.dataset().getFragments()) {
      before.put(fragment.getId(), rows);
      rows += fragment.metadata().getNumRows();
    }
    Map<Integer, RoaringBitmap> deleted =
        deletedRows(addresses.stream().map(RowAccess::fragment).distinct().toList());
    return addresses.stream()
        .map(
            address ->
                requireNonNull(before.get(fragment(address)))
                    + address.intValue()
                    - requireNonNull(deleted.get(fragment(address))).rankLong(address.intValue()))
        .toList();
  }

  /**
   * The fragments whose column at a dotted path lies in the same files as in an earlier version.
   * None if that version is gone.
   */
  public Set<Integer> unchangedSince(long version, String path) {
    List<String> column = List.of(StringUtils.substringBefore(path, '.'));
    Map<Integer, Set<String>> now = filesOf(column);
    now.entrySet()
        .retainAll(
            snapshot
                .withVersion(version, then -> new RowAccess(then).filesOf(column))
                .orElse(Map.of())
                .entrySet());
    return now.keySet();
  }

  /**
   * Whether the column at a dotted path was written after the rows of any of these fragments, as an
   * update of some columns does, so that an index may hold other values of it.
   */
  public boolean anyWrittenInPlace(String path, Collection<Integer> fragments) {
    Map<Integer, Set<String>> files = filesOf(List.of(StringUtils.substringBefore(path, '.')));
    return fragments.stream()
        .anyMatch(
            id ->
                requireNonNull(snapshot.fragmentMetadata().get(id)).getFiles().stream()
                    .skip(1)
                    .filter(file -> !file.getPath().endsWith(NEVER_INDEXED))
                    .anyMatch(file -> requireNonNull(files.get(id)).contains(file.getPath())));
  }

  /** For each fragment, the files that hold any part of these top-level columns. */
  public Map<Integer, Set<String>> filesOf(List<String> columns) {
    boolean unknown = snapshot.hasDictionaries();
    Set<Integer> ids =
        unknown
            ? Set.of()
            : Set.copyOf(
                FileMapping.columnIds(
                    snapshot.fields().stream()
                        .filter(field -> columns.contains(field.getName()))
                        .toList(),
                    FileFormat.V2_0));
    Map<Integer, Set<String>> files = new HashMap<>();
    snapshot
        .fragmentMetadata()
        .forEach(
            (id, fragment) ->
                files.put(
                    id,
                    fragment.getFiles().stream()
                        .filter(
                            file ->
                                unknown || Arrays.stream(file.getFields()).anyMatch(ids::contains))
                        .map(DataFile::getPath)
                        .collect(Collectors.toSet())));
    return files;
  }
}
