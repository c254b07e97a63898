package io.lancetier.lake.admin.erase;

import io.lancetier.engine.Spelling;
import io.lancetier.lake.admin.Report;
import java.util.ArrayList;
import java.util.List;

/**
 * What an erasure has done, or would do.
 *
 * @param found whether any file had the rows, or it was forced; otherwise it changes nothing
 * @param rows those of the latest version
 * @param versionsGivenUp all untagged ones before the erasure
 * @param historySince the time of the oldest of them
 * @param holders what still has the rows
 */
public record Erasure(
    boolean found,
    long rows,
    int fragmentsRewritten,
    long bytesRewritten,
    List<String> indexesRebuilt,
    int versionsGivenUp,
    String historySince,
    List<Holder> holders,
    boolean dryRun)
    implements Report {
  Erasure done(List<Holder> left, boolean keptHistory) {
    return new Erasure(
        found,
        rows,
        fragmentsRewritten,
        bytesRewritten,
        indexesRebuilt,
        keptHistory ? 0 : versionsGivenUp,
        historySince,
        left,
        false);
  }

  @Override
  public boolean failed() {
    return !dryRun && !holders.isEmpty();
  }

  @Override
  public List<String> lines() {
    List<String> lines = new ArrayList<>();
    if (found) {
      lines.add(
          "%s %s, and %s %s with about %,d bytes and %s."
              .formatted(
                  dryRun ? "Would delete" : "Deleted",
                  Spelling.count(rows, "row", "rows"),
                  dryRun ? "rewrite" : "rewrote",
                  Spelling.count(fragmentsRewritten, "fragment", "fragments"),
                  bytesRewritten,
                  Spelling.count(indexesRebuilt.size(), "index", "indexes")));
      lines.add(
          versionsGivenUp == 0
              ? "No history goes."
              : "%s the history since %s: %s, which can then not be read, restored or rolled back to. Tagged versions stay."
                  .formatted(
                      dryRun ? "Would give up" : "Gave up",
                      historySince,
                      Spelling.count(versionsGivenUp, "version", "versions")));
    } else {
      lines.add(
          "No version has such a row, not even a deleted one. Nothing "
              + (dryRun ? "would be" : "was")
              + " changed.");
    }
    if (!holders.isEmpty()) {
      lines.add(
          dryRun
              ? "These would still hold the rows:"
              : "The rows are not erased yet. Mend these, and run it again:");
      holders.forEach(
          holder ->
              lines.add("  %s %s: %s".formatted(holder.kind(), holder.name(), holder.cure())));
    } else if (found && !dryRun) {
      lines.add("No file of the table holds the rows any more.");
    }
    return lines;
  }
}
