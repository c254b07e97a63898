package io.lancetier.lake.chunk;

import static java.util.stream.Collectors.toMap;

import io.lancetier.engine.file.RowAccess;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.schema.ChunkRule;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SortedMap;
import java.util.TreeMap;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.IntVector;
import org.apache.commons.lang3.Validate;

/** Puts committed documents together again, for an update that leaves their text as it is. */
public final class Documents {
  private final Map<Long, List<Long>> chunks = new HashMap<>();

  /** Notes that the row at {@code other} has the same key as that at {@code first}. */
  public void add(long first, long other) {
    chunks.computeIfAbsent(first, same -> new ArrayList<>(List.of(first))).add(other);
  }

  /** The addresses of all noted rows of the document with its first one there. */
  public List<Long> rowsOf(long first) {
    return chunks.getOrDefault(first, List.of(first));
  }

  /** The whole text of the document with its first noted row there, unless that is its only one. */
  public Map<Long, String> texts(Snapshot base, ChunkRule rule, Collection<Long> firsts) {
    SortedMap<Long, Long> documentOf = new TreeMap<>();
    firsts.forEach(
        first ->
            chunks
                .getOrDefault(first, List.of())
                .forEach(address -> documentOf.put(address, first)));
    if (documentOf.isEmpty()) {
      return Map.of();
    }
    Map<Long, SortedMap<Integer, String>> numbered = new HashMap<>();
    Iterator<Long> documents = documentOf.values().iterator();
    try (Batches rows =
        new RowAccess(base)
            .take(List.copyOf(documentOf.keySet()), List.of(ChunkRule.NUMBER, rule.column()))) {
      while (rows.next()) {
        IntVector numbers = (IntVector) rows.batch().getVector(ChunkRule.NUMBER);
        FieldVector texts = rows.batch().getVector(rule.column());
        for (int row = 0; row < numbers.getValueCount(); row++) {
          numbered
              .computeIfAbsent(documents.next(), first -> new TreeMap<>())
              .put(
                  numbers.isNull(row) ? -1 : numbers.get(row),
                  Objects.toString(texts.getObject(row), ""));
        }
      }
    }
    Validate.validState(
        !documents.hasNext(), "The engine returned fewer chunks than were asked for");
    return numbered.entrySet().stream()
        .collect(
            toMap(
                Map.Entry::getKey,
                document -> new Chunker(rule).join(List.copyOf(document.getValue().values()))));
  }
}
