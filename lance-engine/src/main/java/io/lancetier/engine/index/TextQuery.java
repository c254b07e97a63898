package io.lancetier.engine.index;

import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import java.util.ArrayList;
import java.util.List;
import org.apache.arrow.vector.Float4Vector;
import org.apache.arrow.vector.UInt8Vector;

/** Asks for any of the words or, as a {@code phrase}, for all in their order. */
public record TextQuery(String words, boolean phrase) {
  /** A row that a search has found, by its {@link Scan#ID}. */
  public record Hit(long id, float score) {}

  /** What the engine finds among the rows of {@code scan}. */
  public List<Hit> hits(Snapshot snapshot, String column, Scan scan) {
    Scan search = phrase ? scan.matchingPhrase(column, words) : scan.matching(column, words);
    List<Hit> hits = new ArrayList<>();
    try (Batches batches = snapshot.scan(search.columns(List.of()).withIds())) {
      while (batches.next()) {
        UInt8Vector ids = (UInt8Vector) batches.batch().getVector(Scan.ID);
        Float4Vector scores = (Float4Vector) batches.batch().getVector(Scan.SCORE);
        for (int row = 0; row < ids.getValueCount(); row++) {
          hits.add(new Hit(ids.get(row), scores.get(row)));
        }
      }
    }
    return hits;
  }
}
