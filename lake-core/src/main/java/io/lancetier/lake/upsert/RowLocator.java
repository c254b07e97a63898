package io.lancetier.lake.upsert;

import static java.util.Objects.requireNonNull;

import io.lancetier.engine.Scratch;
import io.lancetier.engine.change.RowUpdate;
import io.lancetier.engine.file.RowAccess;
import io.lancetier.engine.table.FragmentInfo;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.schema.KeyBuffer;
import io.lancetier.lake.schema.KeyCodec;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.arrow.vector.FieldVector;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Finds the live rows that have given keys, at a cost that hardly grows with the table.
 *
 * <p>It keeps a {@link LookupFile} for each fragment, named after the data files that hold the key.
 * Those never change, and the lookup includes deleted rows, so it stays right whoever compacts,
 * deletes, updates or restores. It is a cache and not state: what is missing is read from the
 * table, and a fragment for which the disk has no room is scanned each time.
 */
public final class RowLocator implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(RowLocator.class);
  private static final Duration DISK_RETRY = Duration.ofMinutes(1);

  /** A mapping holds less than 2 GiB. */
  private static final long MOST_FILE_BYTES = 512L << 20;

  /** Hears of a live row with the key of this entry of a {@link KeyTable}. */
  interface Hits {
    void found(int entry, long address);
  }

  private record DeletionFile(int fragment, long id) {}

  private final TableOptions options;
  private final Map<String, RowLocator> others = new HashMap<>();
  private @Nullable RowLocator tombstones;
  private final Path folder;
  private final long memory;
  private final Map<String, List<LookupFile>> lookups = new HashMap<>();
  private final Map<DeletionFile, RoaringBitmap> deletions = new HashMap<>();
  private Instant diskDue = Instant.MIN;
  private volatile long diskBytes;

  private @Nullable LookupFolder kept;

  /** One whose larger files outlast the process, until {@link #discard}. */
  public static RowLocator lasting(TableOptions options) {
    RowLocator locator = new RowLocator(options);
    locator.kept = new LookupFolder(locator.folder, new LanceTable(options));
    return locator;
  }

  public RowLocator(TableOptions options) {
    this.options = options;
    this.folder =
        options.find(Property.SPILL_DIR).map(Path::of).orElseGet(Scratch::temporaryFolder);
    this.memory = options.get(Property.MAX_KEY_MEMORY);
  }

  /**
   * Takes in the version's new fragments, and forgets those that are gone. Returns each fragment's
   * name in {@link #lookups}.
   */
  public synchronized Map<Integer, String> refresh(Snapshot snapshot, List<String> key) {
    RowAccess rows = new RowAccess(snapshot);
    Map<Integer, String> contents = rows.contentsOf(key);
    Map<Integer, Long> deletionFiles = rows.deletionFiles();
    deletions.keySet().removeIf(file -> !Objects.equals(deletionFiles.get(file.fragment), file.id));
    retainOnly(new HashSet<>(contents.values()));
    if (kept != null) {
      LookupFolder files = kept;
      files.retainOnly(snapshot, contents.values());
      contents.values().stream()
          .filter(name -> !lookups.containsKey(name))
          .forEach(name -> files.find(name).ifPresent(found -> lookups.put(name, found)));
    }
    List<Integer> missing =
        contents.keySet().stream().filter(id -> !lookups.containsKey(contents.get(id))).toList();
    if (!missing.isEmpty() && Instant.now().isAfter(diskDue)) {
      try {
        build(snapshot, key, missing, contents);
      } catch (IOException e) {
        diskDue = Instant.now().plus(DISK_RETRY);
        LOG.warn(
            "Upserts into {} scan the keys of some fragments, which is slower, since {} takes no"
                + " lookup files: {}. Make room there, or set 'spill_dir'.",
            snapshot.table(),
            folder,
            e.toString());
      }
    }
    diskBytes = lookups.values().stream().flatMap(List::stream).mapToLong(LookupFile::size).sum();
    return contents;
  }

  private void build(
      Snapshot snapshot, List<String> key, List<Integer> fragments, Map<Integer, String> contents)
      throws IOException {
    RowAccess rows = new RowAccess(snapshot);
    Map<Integer, Long> sizes =
        snapshot.fragments().stream()
            .collect(Collectors.toMap(FragmentInfo::id, FragmentInfo::physicalRows));
    LookupFile.Builder builder = new LookupFile.Builder();
    List<LookupFile> parts = new ArrayList<>();
    IntFunction<Optional<Path>> places =
        id ->
            Optional.ofNullable(kept)
                .flatMap(
                    files ->
                        files.placeFor(
                            snapshot,
                            requireNonNull(contents.get(id)),
                            requireNonNull(sizes.get(id)),
                            parts.size()));
    Iterator<Integer> expected = fragments.iterator();
    int current = expected.next();
    // The scan goes through the fragments in the order in which they are given.
    try (KeyReader keys =
        new KeyReader(rows.scanWithDeleted(keysOf(key), fragments), key, Scan.ADDRESS)) {
      for (boolean more = keys.next(); ; more = keys.next()) {
        while (!more || RowAccess.fragment(keys.extra()) != current) {
          parts.add(builder.write(folder, places.apply(current), true));
          lookups.put(contents.get(current), List.copyOf(parts));
          parts.clear();
          if (!more && !expected.hasNext()) {
            return;
          }
          current = expected.next();
        }
        builder.add(keys.key(), (int) keys.extra());
        if (builder.heapBytes() >= Math.min(memory, MOST_FILE_BYTES)) {
          parts.add(builder.write(folder, places.apply(current), false));
        }
      }
    } finally {
      parts.forEach(LookupFile::close);
    }
  }

  private static Scan keysOf(List<String> key) {
    return new Scan().columns(key).withAddresses().batchRows(KeyReader.BATCH_ROWS);
  }

  /**
   * One for each of these other keys, which is closed with this one or once its key is left out.
   */
  public synchronized Map<String, RowLocator> others(Set<String> names) {
    others.entrySet().stream()
        .filter(other -> !names.contains(other.getKey()))
        .forEach(other -> other.getValue().close());
    others.keySet().retainAll(names);
    names.forEach(name -> others.computeIfAbsent(name, same -> new RowLocator(options)));
    return Map.copyOf(others);
  }

  /** One for the table's {@link Tombstones}, which is closed with this one. */
  synchronized RowLocator ofTombstones() {
    tombstones = tombstones != null ? tombstones : new RowLocator(options);
    return tombstones;
  }

  /** For each of the values, the address of some live row that has it in this column, or -1. */
  public long[] anyWith(Snapshot snapshot, String column, FieldVector values) {
    long[] addresses = new long[values.getValueCount()];
    KeyCodec codec = new KeyCodec(values.getField());
    KeyBuffer buffer = new KeyBuffer();
    IntFunction<KeyBuffer> keyAt =
        row -> {
          buffer.clear();
          codec.encode(values, row, buffer);
          return buffer;
        };
    KeyTable.inSlices(
        addresses.length,
        memory,
        keys ->
            IntStream.range(0, addresses.length).forEach(row -> keys.putMax(keyAt.apply(row), 0)),
        keys -> {
          long[] found = new long[keys.size()];
          Arrays.fill(found, -1);
          locate(snapshot, List.of(column), keys, (entry, address) -> found[entry] = address);
          for (int row = 0; row < addresses.length; row++) {
            int entry = keys.entry(keyAt.apply(row));
            addresses[row] = entry < 0 ? addresses[row] : found[entry];
          }
        });
    return addresses;
  }

  synchronized void locate(Snapshot snapshot, List<String> key, KeyTable keys, Hits hits) {
    Map<Integer, String> contents = refresh(snapshot, key);
    HashOrderedKeys probes = new HashOrderedKeys(keys);
    List<Integer> unindexed = new ArrayList<>();
    Map<Integer, long[]> candidates = new TreeMap<>();
    contents.forEach(
        (fragment, name) -> {
          List<LookupFile> files = lookups.get(name);
          long[] found = files == null ? new long[0] : probes.in(files);
          if (files == null) {
            unindexed.add(fragment);
          } else if (found.length > 0) {
            candidates.put(fragment, found);
          }
        });
    RowAccess rows = new RowAccess(snapshot);
    Map<Integer, RoaringBitmap> deleted = deletedRows(rows, candidates.keySet());
    candidates.forEach(
        (fragment, found) -> {
          RoaringBitmap gone = requireNonNull(deleted.get(fragment));
          for (long candidate : found) {
            if (!gone.contains((int) candidate)) {
              hits.found(
                  (int) (candidate >>> Integer.SIZE), RowAccess.address(fragment, (int) candidate));
            }
          }
        });
    if (!unindexed.isEmpty()) {
      new KeyReader(snapshot.scan(keysOf(key).fragments(unindexed)), key, Scan.ADDRESS)
          .forEach(
              row -> {
                int entry = keys.entry(row.key());
                if (entry >= 0) {
                  hits.found(entry, row.extra());
                }
              });
    }
  }

  private Map<Integer, RoaringBitmap> deletedRows(RowAccess rows, Set<Integer> fragments) {
    Map<Integer, DeletionFile> files = new HashMap<>();
    rows.deletionFiles()
        .forEach((fragment, id) -> files.put(fragment, new DeletionFile(fragment, id)));
    rows.deletedRows(
            fragments.stream()
                .filter(id -> files.containsKey(id) && !deletions.containsKey(files.get(id)))
                .toList())
        .forEach((id, offsets) -> deletions.put(files.get(id), offsets));
    return fragments.stream()
        .collect(
            Collectors.toMap(
                id -> id, id -> deletions.getOrDefault(files.get(id), new RoaringBitmap())));
  }

  /**
   * Deletes rows that were found in {@code base}, and notes the new deletion files so that the next
   * commit need not read them.
   */
  public synchronized void delete(
      Snapshot base, RowUpdate update, Map<Integer, RoaringBitmap> offsets) {
    Map<Integer, RoaringBitmap> before = deletedRows(new RowAccess(base), offsets.keySet());
    update
        .delete(offsets, before)
        .forEach(
            (fragment, id) ->
                deletions.put(
                    new DeletionFile(fragment, id),
                    RoaringBitmap.or(before.get(fragment), offsets.get(fragment))));
  }

  /** What the lookup files take on local disk. Any thread may ask. */
  public long diskBytes() {
    return diskBytes;
  }

  private void retainOnly(Set<String> names) {
    lookups
        .entrySet()
        .removeIf(
            lookup -> {
              if (names.contains(lookup.getKey())) {
                return false;
              }
              lookup.getValue().forEach(LookupFile::close);
              return true;
            });
  }

  /** Removes the files that were to outlast the process. */
  public synchronized void discard() {
    Optional.ofNullable(kept).ifPresent(LookupFolder::remove);
    kept = null;
  }

  @Override
  public synchronized void close() {
    if (tombstones != null) {
      tombstones.close();
    }
    others(Set.of());
    retainOnly(Set.of());
    diskBytes = 0;
  }
}
