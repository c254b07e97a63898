package io.lancetier.engine.index;

import io.lancetier.engine.file.LanceFile;
import io.lancetier.engine.file.LegacyFileException;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.IndexSegment;
import io.lancetier.engine.table.LanceTable;
import java.util.List;
import java.util.Optional;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.apache.arrow.vector.BaseIntVector;

/** The files in a full-text index's folder. */
public final class FullTextFiles {
  private static final String NEXT_ID = "_token_next_id";

  private FullTextFiles() {}

  /**
   * Whether the engine can merge these segments. A remap that removes a word's last row drops its
   * posting list without lowering the next word's id, and the merge that follows then aborts the
   * JVM.
   */
  public static boolean canMerge(LanceTable table, List<IndexSegment> segments) {
    try {
      return hasDenseIds(table, segments);
    } catch (LegacyFileException e) {
      return false;
    }
  }

  private static boolean hasDenseIds(LanceTable table, List<IndexSegment> segments) {
    return segments.stream()
        .allMatch(
            segment -> {
              String folder = table.fileUri("_indices/" + segment.uuid() + "/");
              return partitions(table, folder)
                  .filter(
                      ids -> ids.stream().allMatch(id -> idsAreDense(table, folder + "part_" + id)))
                  .isPresent();
            });
  }

  /** Absent for a layout that this does not know. */
  private static Optional<List<String>> partitions(LanceTable table, String folder) {
    return LanceFile.find(table, folder + "metadata.lance")
        .flatMap(
            metadata -> {
              try (metadata) {
                return Optional.ofNullable(metadata.schema().getCustomMetadata().get("partitions"))
                    .map(
                        list ->
                            Pattern.compile("[0-9]+")
                                .matcher(list)
                                .results()
                                .map(MatchResult::group)
                                .toList());
              }
            });
  }

  private static boolean idsAreDense(LanceTable table, String partition) {
    try (LanceFile tokens = new LanceFile(table, partition + "_tokens.lance");
        LanceFile postings = new LanceFile(table, partition + "_invert.lance")) {
      if (Fields.named(tokens.schema().getFields(), NEXT_ID).isEmpty()) {
        return false;
      }
      try (Batches batches = tokens.read(List.of(NEXT_ID), 1)) {
        return batches.next()
            && ((BaseIntVector) batches.batch().getVector(0)).getValueAsLong(0) == postings.rows();
      }
    }
  }
}
