package io.lancetier.lake.schema;

import com.fasterxml.jackson.annotation.JsonProperty;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * What a mirror knows of a table's columns beyond their types.
 *
 * @param json the columns that are JSON, if they are new
 * @param sentAs for a new column, how the source writes its values; kept as its metadata {@link
 *     #SENT_AS}
 * @param epoch names the run of a source that sees every rename in its log, from its snapshot on;
 *     empty for any other
 * @param renames with an epoch, all that came before these rows, in their order; otherwise the
 *     former names that the rows' schema gives
 * @param infersRenames whether a name that differs in letter case, or a key column in another's
 *     place, is a rename
 */
public record SourceNotes(
    Set<String> json,
    Map<String, String> sentAs,
    String epoch,
    List<Rename> renames,
    boolean infersRenames)
    implements Serializable {
  public static final SourceNotes NONE = new SourceNotes(Set.of(), Map.of(), "", List.of(), false);
  public static final String SENT_AS = "lance_tier.sent_as";

  /** A column's change of name. */
  public record Rename(@JsonProperty("from") String from, @JsonProperty("to") String to)
      implements Serializable {
    public String apply(String name) {
      return name.equals(from) ? to : name;
    }
  }
}
