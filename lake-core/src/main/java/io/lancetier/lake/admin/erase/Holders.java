package io.lancetier.lake.admin.erase;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.Spelling;
import io.lancetier.engine.change.OldVersions;
import io.lancetier.engine.change.TableFiles;
import io.lancetier.engine.rewrite.RewritableColumns;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.engine.table.TableIndex;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.metadata.DeadLetterPlace;
import io.lancetier.lake.upsert.LookupFolder;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/** Finds what still has the rows beside the versions that an erasure removes. */
record Holders(TableOptions options, String filter, Traces traces) {
  /**
   * A data file that no version names, and that was there when the erasure began.
   *
   * @param paths those to look at
   */
  List<Holder> uncommitted(Snapshot latest, Set<String> paths) {
    List<Holder> holders = new ArrayList<>();
    for (String path : new TreeSet<>(paths)) {
      Traces.Finding finding;
      try (Snapshot rows = new TableFiles(latest).openAlone(path).orElse(null)) {
        finding = rows == null ? Traces.Finding.NONE : traces.in(rows);
      } catch (LakeException | EngineException e) {
        finding = Traces.Finding.UNKNOWN;
      }
      if (finding != Traces.Finding.NONE) {
        holders.add(
            new Holder(
                "pending commit",
                path,
                (finding == Traces.Finding.SOME ? "It has the rows." : "It cannot be searched.")
                    + " Let its job commit it. If no job will, delete the file; cleanup does after"
                    + " seven days."));
      }
    }
    return holders;
  }

  List<Holder> tagsAndBranches(Snapshot latest) {
    OldVersions old = new OldVersions(latest);
    List<Holder> holders = new ArrayList<>();
    new TreeMap<>(old.tags())
        .forEach(
            (tag, version) ->
                latest.withVersion(
                    version,
                    tagged -> {
                      Traces.Finding finding = traces.in(tagged);
                      // An index keeps the values of rows that were deleted before.
                      boolean inIndexes =
                          traces.firstVersion().orElse(Long.MAX_VALUE) < version
                              && LookupFolder.erasedAt(tagged) < traces.firstVersion().orElse(0)
                              && !TableIndex.withHidden(tagged).isEmpty();
                      return (finding != Traces.Finding.NONE || inIndexes)
                          && holders.add(
                              new Holder(
                                  "tag",
                                  tag,
                                  "Its version, "
                                      + version
                                      + (finding == Traces.Finding.SOME ? ", has" : ", may have")
                                      + " the rows. Delete the tag."));
                    }));
    if (old.hasBranches()) {
      holders.add(
          new Holder(
              "branch",
              "any",
              "A branch keeps the files of the version that it left from. Delete the branches with"
                  + " the tool that made them."));
    }
    return holders;
  }

  /**
   * What this release cannot write again.
   *
   * @param clean no segment that was built on this version or a later one has the rows
   */
  List<Holder> leftAlone(Snapshot latest, long clean) {
    List<Holder> holders = new ArrayList<>();
    TableIndex.withHidden(latest).stream()
        .filter(
            index ->
                !index.isMaintained()
                    && index.segments().stream()
                        .anyMatch(segment -> segment.datasetVersion() < clean))
        .forEach(
            index ->
                holders.add(
                    new Holder(
                        "index",
                        index.name(),
                        "It cannot be built here, as "
                            + index.objection()
                            + ". Build it again with the tool that made it.")));
    RewritableColumns.objection(latest)
        .filter(why -> traces.in(latest) != Traces.Finding.NONE)
        .ifPresent(
            why ->
                holders.add(
                    new Holder(
                        "data files",
                        "all",
                        "They cannot be written again here, as "
                            + why
                            + ". Compact the table with the tool that made it.")));
    return holders;
  }

  List<Holder> deadLetters(Snapshot latest) {
    List<Holder> holders = new ArrayList<>();
    for (String uri : DeadLetterPlace.all(latest, options)) {
      LanceTable letters = new LanceTable(options.forDeadLetters(uri));
      try (Snapshot all = letters.retry(letters::find).orElse(null)) {
        List<String> found = all == null ? List.of() : new LetterSearch(latest, filter).in(all);
        if (!found.isEmpty()) {
          holders.add(
              new Holder(
                  "dead letter",
                  uri,
                  "%s the rows, also if replayed. Erase there with: %s"
                      .formatted(
                          Spelling.count(found.size(), "letter has", "letters have"),
                          LetterSearch.filterFor(found))));
        }
      }
    }
    return holders;
  }
}
