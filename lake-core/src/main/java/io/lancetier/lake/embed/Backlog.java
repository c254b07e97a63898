package io.lancetier.lake.embed;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import io.lancetier.engine.file.RowAccess;
import io.lancetier.engine.filter.FilterSql;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.FragmentInfo;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.engine.table.TableIndex;
import io.lancetier.lake.read.SplitReader;
import io.lancetier.lake.schema.EmbeddedColumn;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.FixedSizeBinaryVector;
import org.apache.arrow.vector.UInt8Vector;
import org.roaringbitmap.RoaringBitmap;

/**
 * Finds the rows of one column that wait for a vector: those whose hash is not that of their text.
 * Files never change, so each fragment is read once, whoever has written it.
 */
public final class Backlog {
  /** The waiting rows of one fragment. */
  static final class Part {
    final int fragment;
    final RoaringBitmap waiting;

    /** Those of them that nobody has looked up or asked for yet. */
    final RoaringBitmap unasked;

    /** Whether another tool has changed a text and left its vector. */
    final boolean stale;

    /** The rows that have got a vector without a call of their own. */
    long reused;

    Part(int fragment, RoaringBitmap waiting, boolean stale, long reused) {
      this.fragment = fragment;
      this.waiting = waiting;
      this.unasked = waiting.clone();
      this.stale = stale;
      this.reused = reused;
    }
  }

  private final LanceTable table;
  private final EmbeddedColumn column;
  private final Map<String, FillNote.Settled> settled = new HashMap<>();
  private final Map<String, Part> parts = new HashMap<>();
  private final Map<String, Long> reusedBySettled = new HashMap<>();
  private FillNote.Counts counts;
  private FillNote.Counts uncounted = FillNote.Counts.NONE;

  Backlog(LanceTable table, EmbeddedColumn column) {
    this.table = table;
    this.column = column;
    FillNote note = FillNote.of(table, column);
    settled.putAll(note.settled());
    counts = note.counts();
  }

  /**
   * The fragments that no index of this column may take in yet. An index would keep what it had
   * read of them, beside the vectors that are about to be written in place.
   */
  public static Set<Integer> unindexable(Snapshot version, String name) {
    return EmbeddedColumn.named(version.schema(), name)
        .map(
            column ->
                new Backlog(version.table(), column)
                    .survey(version).stream()
                        .map(part -> part.fragment)
                        .filter(Predicate.not(indexed(version, column)::contains))
                        .collect(toSet()))
        .orElse(Set.of());
  }

  /** The fragments that some index of the column claims. */
  static Set<Integer> indexed(Snapshot version, EmbeddedColumn column) {
    return TableIndex.withHidden(version).stream()
        .filter(index -> index.column().equals(column.name()))
        .flatMap(index -> index.fragments().stream())
        .collect(toSet());
  }

  /** A name for what each fragment holds in the text, the vectors and the hashes. */
  Map<Integer, String> contents(Snapshot version) {
    return new RowAccess(version)
        .contentsOf(List.of(column.source().from(), column.name(), column.hashes().getName()));
  }

  /** The newest fragment comes first, since fresh rows must not wait for a backfill. */
  List<Part> survey(Snapshot version) {
    Map<Integer, String> contents = contents(version);
    Map<Integer, Set<String>> hashFiles =
        new RowAccess(version).filesOf(List.of(column.hashes().getName()));
    Set<String> present = new HashSet<>();
    Deque<Part> waiting = new ArrayDeque<>();
    for (FragmentInfo fragment : version.fragments()) {
      String name = nameOf(requireNonNull(contents.get(fragment.id())));
      present.add(name);
      FillNote.Settled known = settled.get(name);
      if (!parts.containsKey(name) && (known == null || known.deleted() > fragment.deletedRows())) {
        read(version, fragment, name, requireNonNull(hashFiles.get(fragment.id())));
      }
      Optional.ofNullable(parts.get(name)).ifPresent(waiting::addFirst);
    }
    parts.keySet().retainAll(present);
    settled.keySet().retainAll(present);
    return List.copyOf(waiting);
  }

  private String nameOf(String contents) {
    return Long.toHexString(column.hashOf(contents).getMostSignificantBits());
  }

  /**
   * The fragments of the version that was last surveyed in which all rows are done, and some
   * refused.
   */
  List<Integer> withRefusals(Snapshot version) {
    return contents(version).entrySet().stream()
        .filter(
            fragment ->
                Optional.ofNullable(settled.get(nameOf(fragment.getValue())))
                    .filter(known -> known.refused() > 0)
                    .isPresent())
        .map(Map.Entry::getKey)
        .toList();
  }

  private void read(Snapshot version, FragmentInfo fragment, String name, Set<String> hashFiles) {
    int id = fragment.id();
    RoaringBitmap waiting = new RoaringBitmap();
    boolean stale = false;
    long blank = 0;
    if (hashFiles.isEmpty()) {
      waiting = SplitReader.matches(version, new Scan().fragments(List.of(id)));
    } else {
      List<String> columns = List.of(column.source().from(), column.hashes().getName());
      try (Batches rows =
          version.scan(
              new Scan()
                  .fragments(List.of(id))
                  .columns(columns)
                  .withAddresses()
                  .batchRows(Placement.batchRows(version, column, id)))) {
        while (rows.next()) {
          FieldVector texts = rows.batch().getVector(columns.get(0));
          FixedSizeBinaryVector hashes =
              (FixedSizeBinaryVector) rows.batch().getVector(columns.get(1));
          UInt8Vector addresses = (UInt8Vector) rows.batch().getVector(Scan.ADDRESS);
          for (int row = 0; row < addresses.getValueCount(); row++) {
            String text = Placement.textAt(texts, row);
            if (!hashes.isNull(row)
                && EmbeddedColumn.toHash(hashes.get(row)).equals(column.hashOf(text))) {
              blank += text.isBlank() ? 1 : 0;
            } else {
              waiting.add((int) addresses.get(row));
              stale |= !hashes.isNull(row);
            }
          }
        }
      }
    }
    long reused =
        hashFiles.stream().anyMatch(file -> file.endsWith(KeptVectors.ENDING)) && !stale
            ? fragment.rows() - waiting.getLongCardinality() - blank
            : 0;
    if (waiting.isEmpty()) {
      String lacking = FilterSql.quote(column.name()) + " IS NULL";
      long nulls =
          SplitReader.matches(
                  version, new Scan().fragments(List.of(id)).filter(lacking).withoutIndexes())
              .getLongCardinality();
      settled.put(name, new FillNote.Settled(fragment.deletedRows(), Math.max(0, nulls - blank)));
      reusedBySettled.put(name, reused);
    } else {
      settled.remove(name);
      parts.put(name, new Part(id, waiting, stale, reused));
    }
  }

  void count(FillNote.Counts more) {
    uncounted = uncounted.plus(more);
  }

  /** Adds what has been found and counted to the note, which others write too. */
  void save() {
    if (reusedBySettled.isEmpty() && uncounted.equals(FillNote.Counts.NONE)) {
      return;
    }
    FillNote stored = FillNote.of(table, column);
    reusedBySettled.keySet().removeAll(stored.settled().keySet());
    FillNote.Counts all =
        stored
            .counts()
            .plus(uncounted)
            .plus(
                new FillNote.Counts(
                    0, 0, reusedBySettled.values().stream().mapToLong(rows -> rows).sum(), 0));
    new FillNote(settled, all).store(table, column);
    counts = all;
    uncounted = FillNote.Counts.NONE;
    reusedBySettled.clear();
  }

  /** As of the last survey. */
  VectorReport report() {
    FillNote.Counts all = counts.plus(uncounted);
    return new VectorReport(
        column.finalName(),
        column.source().from(),
        column.source().model(),
        column.length(),
        !column.name().equals(column.finalName()),
        parts.values().stream().mapToLong(part -> part.waiting.getLongCardinality()).sum(),
        settled.values().stream().mapToLong(FillNote.Settled::refused).sum(),
        all.calls(),
        all.texts(),
        all.reused(),
        all.failures());
  }
}
