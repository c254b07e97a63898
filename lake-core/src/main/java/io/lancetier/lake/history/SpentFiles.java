package io.lancetier.lake.history;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.change.TableFiles;
import io.lancetier.engine.table.HistoryEntry;
import java.util.List;
import java.util.stream.Stream;

/**
 * In a commit's transaction properties: the files that it was made from, and that no version names.
 * Nothing else tells them from the files of a commit that is still pending.
 */
public record SpentFiles(@JsonProperty("names") List<String> names) {
  public static final String KEY = "lance_tier.spent";
  public static final StoredJson<SpentFiles> JSON =
      new StoredJson<>("note of a commit's spent files", SpentFiles.class, 1);

  /** Their paths in the table's folder. */
  public static Stream<String> of(HistoryEntry entry) {
    return JSON.findUnlessNewer(entry.properties(), KEY).stream()
        .flatMap(spent -> spent.names.stream())
        .filter(name -> name.matches("[\\w-]+\\.lance"))
        .map(TableFiles::ofData);
  }
}
