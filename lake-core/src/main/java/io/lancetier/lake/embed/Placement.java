package io.lancetier.lake.embed;

import static java.util.stream.Collectors.toSet;

import io.lancetier.engine.file.WrittenFile;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.schema.EmbeddedColumn;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import org.apache.arrow.vector.FieldVector;

/**
 * Gives rows the vectors that are known for their texts. It calls no model.
 *
 * @param keepsRefusals false makes a text that has been refused wait again
 */
record Placement(Snapshot table, EmbeddedColumn column, List<Memo> memos, boolean keepsRefusals) {
  private static final long TEXT_BATCH_BYTES = 8L << 20;
  private static final int SAMPLE_ROWS = 64;

  /** A null text is a blank one, and neither has a vector. */
  static String textAt(FieldVector texts, int row) {
    return Objects.toString(texts.getObject(row), "");
  }

  static int batchRows(EmbeddedColumn column, double rowBytes) {
    return Batches.rowsWithin(TEXT_BATCH_BYTES, rowBytes, VectorFile.batchRows(column));
  }

  /** How many texts of a fragment to read at once. */
  static int batchRows(Snapshot table, EmbeddedColumn column, int fragment) {
    return batchRows(
        column,
        table.rowBytes(
            new Scan().fragments(List.of(fragment)).columns(List.of(column.source().from())),
            SAMPLE_ROWS));
  }

  /**
   * Writes a row for each of the {@code texts}.
   *
   * @param always whether to write the file even if every row waits
   */
  Optional<WrittenFile> write(Batches texts, String ending, boolean always) {
    try (VectorFile file = new VectorFile(table, column, ending)) {
      boolean begun = always;
      long skipped = 0;
      while (texts.next()) {
        FieldVector values = texts.batch().getVector(column.source().from());
        List<UUID> hashes = new ArrayList<>();
        Map<UUID, float[]> known = new HashMap<>();
        for (int row = 0; row < values.getValueCount(); row++) {
          String text = textAt(values, row);
          hashes.add(column.hashOf(text));
          if (text.isBlank()) {
            known.put(hashes.get(row), VectorFile.NONE);
          }
        }
        for (Memo memo : memos) {
          Map<UUID, float[]> found =
              memo.vectors(
                  hashes.stream().filter(hash -> !known.containsKey(hash)).collect(toSet()));
          found.values().removeIf(vector -> vector.length == 0 && !keepsRefusals);
          known.putAll(found);
        }
        begun |= !known.isEmpty();
        if (!begun) {
          skipped += hashes.size();
          continue;
        }
        for (; skipped > 0; skipped--) {
          file.append(null, VectorFile.NONE);
        }
        hashes.forEach(
            hash ->
                file.append(
                    known.containsKey(hash) ? hash : null,
                    known.getOrDefault(hash, VectorFile.NONE)));
      }
      return begun ? Optional.of(file.finish()) : Optional.empty();
    }
  }
}
