package io.lancetier.formats.stream;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.StoredJson;
import io.lancetier.lake.schema.SourceNotes;
import java.util.List;

/** The renames of one table that a database's log has had since the snapshot {@code epoch}. */
public record LoggedRenames(
    @JsonProperty("epoch") String epoch,
    @JsonProperty("renames") List<SourceNotes.Rename> renames) {
  public static final StoredJson<LoggedRenames> JSON =
      new StoredJson<>("renames in a log", LoggedRenames.class, 1);
}
