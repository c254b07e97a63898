package io.lancetier.lake.commit;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.file.NoteFiles;
import io.lancetier.engine.file.WrittenFile;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.lake.fence.FencedCommit;
import io.lancetier.lake.history.SinkPosition;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A sink's last commit, written to a file of its own as soon as it has landed.
 *
 * <p>Another tool can remove every old version at any moment, and with them the notes of the
 * commits. Storing the position in the table's metadata each time would double the versions.
 *
 * @param retracted that commit's {@link FencedCommit.Retracted} files
 */
public record Receipt(
    @JsonProperty("position") SinkPosition position,
    @JsonProperty("retracted") List<WrittenFile> retracted) {
  public static final StoredJson<Receipt> JSON =
      new StoredJson<>("receipt of a commit", Receipt.class, 1);
  private static final Logger LOG = LoggerFactory.getLogger(Receipt.class);

  private static String name(String sink) {
    return "landed-" + UUID.nameUUIDFromBytes(sink.getBytes(UTF_8));
  }

  static Optional<Receipt> find(LanceTable table, String sink) {
    return NoteFiles.read(table, name(sink)).map(JSON::read);
  }

  /** The commit has landed whatever happens here, so a failure is only logged. */
  void write(LanceTable table) {
    try {
      NoteFiles.write(table, name(position.sink()), JSON.write(this));
    } catch (EngineException e) {
      LOG.warn("The rows are committed, but their receipt is not written: {}", e.getMessage());
    }
  }

  static void remove(LanceTable table, String sink) {
    NoteFiles.remove(table, name(sink));
  }
}
