package io.lancetier.lake.maintenance.expire;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.file.NoteFiles;
import io.lancetier.engine.file.RowAccess;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.table.FragmentInfo;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import java.util.HashMap;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;
import org.roaringbitmap.RoaringBitmap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The statistics of a time column for each fragment, which Lance's files do not have.
 *
 * <p>Each fragment's column is read once. The results are a cache in the table's folder, under
 * names that follow from the data files. So they hold in every version, whatever another tool or a
 * restore does.
 */
public final class TimeRanges {
  private static final Logger LOG = LoggerFactory.getLogger(TimeRanges.class);
  private static final String NOTE = "time-ranges";

  /**
   * One fragment's values.
   *
   * @param oldest among the rows that were left when {@code deleted} were gone
   * @param newest among all rows, since a restore can bring deleted ones back
   * @param nulls whether any of those has none
   */
  public record Range(
      @JsonProperty("oldest") long oldest,
      @JsonProperty("newest") long newest,
      @JsonProperty("nulls") boolean nulls,
      @JsonProperty("deleted") long deleted) {
    boolean endsBefore(long cutoff) {
      return !nulls && newest < cutoff;
    }
  }

  /** The cache, by a name for what each fragment holds in the column. */
  public record Stored(@JsonProperty("ranges") Map<String, Range> ranges) {
    public static final StoredJson<Stored> JSON =
        new StoredJson<>("statistics of the time column", Stored.class, 1);
  }

  private final Snapshot snapshot;
  private final TimeColumn column;
  private final Map<Integer, String> names = new HashMap<>();
  private final Map<String, Range> stored;
  private final Map<Integer, Range> ranges = new HashMap<>();

  /** Reads the fragments that the cache lacks. */
  TimeRanges(Snapshot snapshot, TimeColumn column) {
    this.snapshot = snapshot;
    this.column = column;
    this.stored =
        NoteFiles.read(snapshot.table(), NOTE)
            .flatMap(json -> Stored.JSON.findUnlessNewer(Map.of(NOTE, json), NOTE))
            .map(Stored::ranges)
            .orElse(Map.of());
    new RowAccess(snapshot)
        .contentsOf(List.of(column.name()))
        .forEach(
            (id, content) ->
                names.put(
                    id,
                    UUID.nameUUIDFromBytes((column.field().getType() + content).getBytes(UTF_8))
                        .toString()));
    for (FragmentInfo fragment : snapshot.fragments()) {
      Range known = stored.get(names.get(fragment.id()));
      ranges.put(
          fragment.id(),
          known != null && known.deleted <= fragment.deletedRows()
              ? known
              : measure(fragment.id()));
    }
  }

  private Range measure(int fragment) {
    LongSummaryStatistics values = new LongSummaryStatistics();
    boolean nulls = column.read(snapshot, fragment, true, (offset, value) -> values.accept(value));
    return new Range(values.getMin(), values.getMax(), nulls, 0);
  }

  Range of(int fragment) {
    return requireNonNull(ranges.get(fragment));
  }

  /**
   * The offsets of a fragment's live rows that are older than the cutoff. Its range becomes that
   * without them.
   */
  RoaringBitmap takeOlder(FragmentInfo fragment, long cutoff) {
    RoaringBitmap older = new RoaringBitmap();
    LongSummaryStatistics left = new LongSummaryStatistics();
    column.read(
        snapshot,
        fragment.id(),
        false,
        (offset, value) -> {
          if (value < cutoff) {
            older.add(offset);
          } else {
            left.accept(value);
          }
        });
    Range before = of(fragment.id());
    ranges.put(
        fragment.id(),
        new Range(
            left.getMin(),
            before.newest,
            before.nulls,
            fragment.deletedRows() + older.getLongCardinality()));
    return older;
  }

  /** Only time is lost if this fails. */
  void save() {
    Map<String, Range> now = new TreeMap<>();
    ranges.forEach((id, range) -> now.put(requireNonNull(names.get(id)), range));
    try {
      if (!now.equals(stored)) {
        NoteFiles.write(snapshot.table(), NOTE, Stored.JSON.write(new Stored(now)));
      }
    } catch (EngineException e) {
      LOG.warn("The times of some fragments will be read again: {}", e.getMessage());
    }
  }

  /** Empties the cache, which may hold the time of a row that is to be erased. */
  public static void forget(LanceTable table) {
    NoteFiles.read(table, NOTE)
        .ifPresent(found -> NoteFiles.write(table, NOTE, Stored.JSON.write(new Stored(Map.of()))));
  }
}
