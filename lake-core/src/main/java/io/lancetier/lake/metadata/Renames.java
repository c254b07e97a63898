package io.lancetier.lake.metadata;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.schema.Fields;
import io.lancetier.lake.schema.SourceNotes;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * The renames that a mirror has made in a table. They lie in its schema's metadata, so each is
 * recorded by the commit that makes it.
 *
 * <p>A file that is still pending has the old name, and that name can be given to another column.
 * So a column has a stamp, which its files copy: the number of renames that came before it got its
 * name.
 */
public record Renames(@JsonProperty("entries") List<Entry> entries) {
  public static final StoredJson<Renames> JSON =
      new StoredJson<>("record of renamed columns", Renames.class, 1);
  private static final String KEY = "lance_tier.renames";
  private static final String STAMP = "lance_tier.named_after";

  /**
   * One rename.
   *
   * @param epoch see {@link SourceNotes}
   * @param number its place among that epoch's renames
   */
  public record Entry(
      @JsonProperty("epoch") String epoch,
      @JsonProperty("number") int number,
      @JsonProperty("rename") SourceNotes.Rename rename) {}

  public static Renames of(Schema table) {
    return JSON.find(table.getCustomMetadata(), KEY).orElse(new Renames(List.of()));
  }

  public Renames plus(Entry entry) {
    return new Renames(Stream.concat(entries.stream(), Stream.of(entry)).toList());
  }

  /** A schema's metadata with this record. */
  public Map<String, String> addTo(Map<String, String> metadata) {
    Map<String, String> all = new HashMap<>(metadata);
    if (!entries.isEmpty()) {
      all.put(KEY, JSON.write(this));
    }
    return all;
  }

  /** A column that gets its name now. */
  public Field stamp(Field column) {
    return entries.isEmpty()
        ? column
        : Fields.withMark(column, STAMP, Integer.toString(entries.size()));
  }

  /** A file's column under the name that it has now in {@code table}. */
  public Field current(Field written, Schema table) {
    if (entries.isEmpty()
        || Fields.named(table.getFields(), written.getName())
            .filter(column -> stampOf(column) == stampOf(written))
            .isPresent()) {
      return written;
    }
    String name = since(stampOf(written), written.getName());
    return name.equals(written.getName()) ? written : stamp(Fields.withName(written, name));
  }

  /** The names that a key's columns have now, where {@code kept} is the table's key. */
  List<String> current(List<String> key, List<String> kept) {
    return IntStream.range(0, entries.size())
        .mapToObj(first -> key.stream().map(name -> since(first, name)).toList())
        .filter(renamed -> !kept.containsAll(key) && kept.containsAll(renamed))
        .findFirst()
        .orElse(key);
  }

  private String since(int first, String name) {
    String now = name;
    for (Entry entry : entries.subList(Math.min(first, entries.size()), entries.size())) {
      now = entry.rename.apply(now);
    }
    return now;
  }

  private static int stampOf(Field column) {
    return Integer.parseInt(column.getMetadata().getOrDefault(STAMP, "0"));
  }
}
