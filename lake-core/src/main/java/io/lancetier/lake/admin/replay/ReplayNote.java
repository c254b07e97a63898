package io.lancetier.lake.admin.replay;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.LakeException;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.change.RowUpdate;
import io.lancetier.engine.file.NoteFiles;
import io.lancetier.engine.file.WrittenFile;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.fence.FencedCommit;
import io.lancetier.lake.fence.Landing;
import io.lancetier.lake.history.CommitNote;
import io.lancetier.lake.metadata.PrimaryKey;
import io.lancetier.lake.read.AddressedRows;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.roaringbitmap.RoaringBitmap;

/**
 * A replay's next two commits, noted beside the dead letters before the first is sent. Whoever
 * finds it looks whether the rows have landed, and if so removes their letters.
 *
 * @param after no version of {@code table} up to this one holds the rows
 * @param lettersAfter the same for the dead letters
 * @param files those of the rows
 * @param letters those that go, by {@link Letter#identity}
 * @param newLetters the files of those that come
 */
public record ReplayNote(
    @JsonProperty("id") String id,
    @JsonProperty("table") String table,
    @JsonProperty("after") long after,
    @JsonProperty("letters_after") long lettersAfter,
    @JsonProperty("files") List<WrittenFile> files,
    @JsonProperty("letters") List<String> letters,
    @JsonProperty("new_letters") List<WrittenFile> newLetters) {
  public static final StoredJson<ReplayNote> JSON =
      new StoredJson<>("note of a replay", ReplayNote.class, 1);
  private static final String NAME = "replay";

  void store(LanceTable deadLetters) {
    NoteFiles.write(deadLetters, NAME, JSON.write(this));
  }

  /**
   * Ends a replay that was cut short. With {@code force}, rows of which nothing tells count as not
   * landed.
   */
  static void recover(TableOptions deadLetters, boolean force) {
    LanceTable letters = new LanceTable(deadLetters);
    NoteFiles.read(letters, NAME)
        .filter(text -> !text.isEmpty())
        .map(JSON::read)
        .ifPresent(
            note -> {
              if (new LanceTable(deadLetters.forDeadLetters(note.table))
                  .withLatest(latest -> note.hasLanded(latest, force))) {
                note.removeLetters(letters);
              }
              clear(letters);
            });
  }

  private boolean hasLanded(Snapshot latest, boolean force) {
    Landing landing = Landing.after(latest, after);
    if (landing
        .find(entry -> id.equals(entry.properties().get(CommitNote.COMMAND_KEY)))
        .isPresent()) {
      return true;
    }
    if (!force && !landing.rulesOut(after, files, !PrimaryKey.of(latest).isEmpty(), true)) {
      throw new LakeException(
          "An earlier replay into "
              + table
              + " was cut short, and the versions that would tell whether it landed have been"
              + " cleaned up. Force the replay to send those letters again.");
    }
    return false;
  }

  void removeLetters(LanceTable deadLetters) {
    new FencedCommit(
            FencedCommit.UPSERT_FENCE,
            new FencedCommit.Changes() {
              @Override
              public FencedCommit.Effect applyTo(Snapshot base, RowUpdate update) {
                Map<String, Integer> wanted = new HashMap<>();
                letters.forEach(identity -> wanted.merge(identity, 1, Integer::sum));
                Map<Integer, RoaringBitmap> offsets = new HashMap<>();
                Letter.forEach(
                    base,
                    letter -> {
                      if (wanted.containsKey(letter.identity())
                          && wanted.merge(letter.identity(), -1, Integer::sum) >= 0) {
                        AddressedRows.add(offsets, letter.address());
                      }
                    });
                update.delete(offsets);
                update.add(newLetters);
                return new FencedCommit.Effect(
                    newLetters, AddressedRows.count(offsets), 0, List.of());
              }

              @Override
              public List<WrittenFile> files() {
                return newLetters;
              }
            },
            true)
        .land(
            deadLetters,
            lettersAfter,
            Map.of(CommitNote.COMMAND_KEY, id),
            CommitNote.COMMAND_KEY,
            latest -> true);
  }

  static void clear(LanceTable deadLetters) {
    NoteFiles.write(deadLetters, NAME, "");
  }
}
