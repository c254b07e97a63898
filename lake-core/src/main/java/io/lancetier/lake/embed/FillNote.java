package io.lancetier.lake.embed;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.file.NoteFiles;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.lake.schema.EmbeddedColumn;
import java.util.Map;

/**
 * What is known of one embedded column, in a note beside the table. Losing it costs a read of the
 * texts, and the counts.
 *
 * @param settled the fragments in which no row waits, by a hash of their files
 */
public record FillNote(
    @JsonProperty("settled") Map<String, Settled> settled, @JsonProperty("counts") Counts counts) {
  public static final StoredJson<FillNote> JSON =
      new StoredJson<>("note of a column of embeddings", FillNote.class, 1);

  /** It holds while at least these rows are deleted: a restore can bring back one that waited. */
  public record Settled(
      @JsonProperty("deleted") long deleted, @JsonProperty("refused") long refused) {}

  /**
   * Over the life of the column and its model.
   *
   * @param texts those that the model has embedded
   * @param reused the rows that got a vector without a call of their own
   * @param failures the calls that brought no vectors
   */
  public record Counts(
      @JsonProperty("calls") long calls,
      @JsonProperty("texts") long texts,
      @JsonProperty("reused") long reused,
      @JsonProperty("failures") long failures) {
    static final Counts NONE = new Counts(0, 0, 0, 0);

    Counts plus(Counts more) {
      return new Counts(
          calls + more.calls, texts + more.texts, reused + more.reused, failures + more.failures);
    }
  }

  static FillNote of(LanceTable table, EmbeddedColumn column) {
    String name = nameFor(column);
    return NoteFiles.read(table, name)
        .flatMap(text -> JSON.findUnlessNewer(Map.of(name, text), name))
        .orElse(new FillNote(Map.of(), Counts.NONE));
  }

  void store(LanceTable table, EmbeddedColumn column) {
    NoteFiles.write(table, nameFor(column), JSON.write(this));
  }

  private static String nameFor(EmbeddedColumn column) {
    return "vectors-" + column.id();
  }
}
