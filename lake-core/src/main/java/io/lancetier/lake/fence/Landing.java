package io.lancetier.lake.fence;

import io.lancetier.engine.change.OldVersions;
import io.lancetier.engine.file.LanceFile;
import io.lancetier.engine.file.WrittenFile;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.table.HistoryEntry;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Lineage;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.schema.ChunkRule;
import io.lancetier.lake.schema.Widening;
import io.lancetier.lake.write.ColumnDefaults;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import org.apache.arrow.vector.types.pojo.Field;

/**
 * The one answer to whether a commit has landed, as far as one version of a table can give it.
 *
 * <p>A commit that has landed shows in its version's transaction properties. One that does not show
 * has not landed, unless its version has been cleaned up.
 *
 * @param since the versions that can hold the commit
 */
public record Landing(Snapshot latest, Lineage since) {
  /** For a commit that no version up to {@code version} holds. */
  public static Landing after(Snapshot latest, long version) {
    return new Landing(latest, Lineage.after(latest, version));
  }

  /** The first version that shows the commit. */
  public Optional<Long> find(Predicate<HistoryEntry> shows) {
    return since.entries().stream().filter(shows).map(HistoryEntry::version).findFirst();
  }

  /**
   * Whether a commit that does not show is sure not to have landed.
   *
   * @param proven no version up to this one holds it
   * @param files those that it adds
   * @param keyed whether their rows replace those with their keys
   * @param maybeSent false if the caller has prepared it, and knows that it never got through
   */
  public boolean rulesOut(long proven, List<WrittenFile> files, boolean keyed, boolean maybeSent) {
    return since.cleanedThrough() <= proven || areUnused(files, keyed, maybeSent);
  }

  /**
   * Cleanup removes the files of old versions before their manifests, and leaves young files that
   * no version has named. So a file that is still there, and is not in the oldest version that is
   * left, was never committed.
   *
   * <p>Upserts may land as copies of their files. Landing them twice changes no row, though.
   */
  private boolean areUnused(List<WrittenFile> files, boolean keyed, boolean maybeSent) {
    long oldest = since.entries().isEmpty() ? latest.version() : since.entries().get(0).version();
    Set<String> used = latest.table().withVersion(oldest, Snapshot::dataFiles);
    if (files.stream().map(WrittenFile::name).anyMatch(used::contains)) {
      return false;
    }
    OldVersions old = new OldVersions(latest);
    return !maybeSent
        || (old.tags().isEmpty()
            && !old.hasBranches()
            && files.stream().allMatch(file -> isThere(file, !keyed)));
  }

  private boolean isThere(WrittenFile file, boolean asItIs) {
    LanceTable table = latest.table();
    try (LanceFile opened = LanceFile.find(table, table.dataFileUri(file.name())).orElse(null)) {
      // On an object store, a file that has been freed is still there, without its rows.
      return opened != null
          && opened.rows() == file.rows()
          && !(asItIs && landsAsCopy(opened.schema().getFields()));
    }
  }

  /** A file is written again for chunks, a wider type, or a default that it lacks. */
  private boolean landsAsCopy(List<Field> written) {
    return ChunkRule.of(latest.schema()).isPresent()
        || latest.schema().getFields().stream()
            .anyMatch(
                column ->
                    Fields.named(written, column.getName())
                        .map(field -> Widening.leadsTo(field, column))
                        .orElse(ColumnDefaults.has(column)));
  }
}
