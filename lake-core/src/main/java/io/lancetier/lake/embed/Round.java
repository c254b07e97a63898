package io.lancetier.lake.embed;

import io.lancetier.engine.file.RowAccess;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.model.ModelCalls;
import io.lancetier.lake.schema.EmbeddedColumn;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.UUID;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.arrow.vector.FieldVector;
import org.roaringbitmap.RoaringBitmap;

/**
 * Some waiting rows, and the texts among them that no vector is known for. Each is asked for once.
 */
final class Round {
  private static final long MOST_CHARACTERS = 16L << 20;

  /** Rows whose vectors are all known cost no call, and must not hold up fresh ones either. */
  private static final int ROWS_PER_TEXT = 16;

  private final EmbeddedColumn column;
  private final Map<Backlog.Part, RoaringBitmap> rows = new HashMap<>();

  /** The address of the first row with each text, in the order of {@link #texts}. */
  private final Map<UUID, Long> asked = new LinkedHashMap<>();

  private final List<String> texts = new ArrayList<>();
  private long characters;
  private long seen;

  /**
   * Takes up to {@code size} texts from the parts, in their order.
   *
   * @param version that of the parts, with its deleted rows
   * @param elsewhere whether a text is on its way already
   */
  Round(
      Snapshot version,
      EmbeddedColumn column,
      List<Backlog.Part> parts,
      List<Memo> memos,
      Predicate<UUID> elsewhere,
      int size) {
    this.column = column;
    try {
      for (Backlog.Part part : parts) {
        int batchRows =
            part.unasked.isEmpty() || isFull(size)
                ? 0
                : Placement.batchRows(version, column, part.fragment);
        while (!part.unasked.isEmpty() && !isFull(size)) {
          take(version, part, part.unasked.limit(Math.min(batchRows, size)), memos, elsewhere);
        }
      }
    } catch (RuntimeException e) {
      giveBack();
      throw e;
    }
  }

  private boolean isFull(int size) {
    return texts.size() >= size
        || characters >= MOST_CHARACTERS
        || seen >= (long) size * ROWS_PER_TEXT;
  }

  private void take(
      Snapshot version,
      Backlog.Part part,
      RoaringBitmap offsets,
      List<Memo> memos,
      Predicate<UUID> elsewhere) {
    List<Long> addresses =
        offsets.stream().mapToObj(offset -> RowAccess.address(part.fragment, offset)).toList();
    List<String> read = new ArrayList<>();
    try (Batches batches =
        new RowAccess(version).take(addresses, List.of(column.source().from()))) {
      while (batches.next()) {
        FieldVector values = batches.batch().getVector(0);
        IntStream.range(0, values.getValueCount())
            .forEach(row -> read.add(Placement.textAt(values, row)));
      }
    }
    List<UUID> hashes = read.stream().map(column::hashOf).toList();
    Set<UUID> unknown =
        hashes.stream().filter(elsewhere.negate()).collect(Collectors.toCollection(HashSet::new));
    memos.forEach(memo -> unknown.removeAll(memo.find(unknown).keySet()));
    for (int i = 0; i < read.size(); i++) {
      String text = read.get(i);
      if (text.isBlank()) {
        continue;
      }
      if (unknown.contains(hashes.get(i))
          && asked.putIfAbsent(hashes.get(i), addresses.get(i)) == null) {
        texts.add(text);
        characters += text.length();
      } else {
        part.reused++;
      }
    }
    seen += addresses.size();
    part.unasked.andNot(offsets);
    rows.computeIfAbsent(part, same -> new RoaringBitmap()).or(offsets);
  }

  List<String> texts() {
    return texts;
  }

  boolean asksFor(UUID hash) {
    return asked.containsKey(hash);
  }

  boolean concerns(Backlog.Part part) {
    return rows.containsKey(part);
  }

  /** The vectors and the refusals so far. */
  Map<UUID, float[]> answers(ModelCalls.Request request) {
    List<UUID> hashes = List.copyOf(asked.keySet());
    Map<UUID, float[]> answers = new LinkedHashMap<>();
    new TreeMap<>(request.vectors())
        .forEach((position, vector) -> answers.put(hashes.get(position), vector));
    request
        .refusals()
        .keySet()
        .forEach(position -> answers.put(hashes.get(position), VectorFile.NONE));
    return answers;
  }

  /** Why each text was refused, by the address of a row that has it. */
  SortedMap<Long, String> refusals(ModelCalls.Request request) {
    List<Long> addresses = List.copyOf(asked.values());
    SortedMap<Long, String> refusals = new TreeMap<>();
    request.refusals().forEach((position, why) -> refusals.put(addresses.get(position), why));
    return refusals;
  }

  /** Has a later round look at these rows again. */
  void giveBack() {
    rows.forEach((part, offsets) -> part.unasked.or(offsets));
  }
}
