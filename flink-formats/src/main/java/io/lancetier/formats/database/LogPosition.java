package io.lancetier.formats.database;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.StoredJson;
import io.lancetier.lake.schema.SourceNotes;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.flink.api.connector.source.SourceSplit;
import org.apache.flink.core.io.SimpleVersionedSerializer;

/**
 * How far a mirror has read its database. Its one reader holds it as a split.
 *
 * @param name that of PostgreSQL's slot and publication, unless options give others
 * @param epoch is new with each snapshot
 * @param offset Debezium's, at the end of a transaction; empty until the snapshot is complete
 * @param emitted for each table, how many of its changes after the offset have been passed on
 * @param tables those whose snapshot is complete, by {@code <database>.<table>}
 * @param history MySQL's statements that have defined tables, as Debezium records them
 */
public record LogPosition(
    @JsonProperty("name") String name,
    @JsonProperty("epoch") String epoch,
    @JsonProperty("selection") String selection,
    @JsonProperty("offset") Map<String, Object> offset,
    @JsonProperty("emitted") Map<String, Long> emitted,
    @JsonProperty("tables") Map<String, Table> tables,
    @JsonProperty("history") List<String> history)
    implements SourceSplit {
  public static final StoredJson<LogPosition> JSON =
      new StoredJson<>("position in a database's log", LogPosition.class, 1);

  /**
   * What is known of a table at that position.
   *
   * @param id PostgreSQL's, which tells it from an earlier table of its name
   * @param columns their names by their numbers, which in PostgreSQL outlast a rename
   * @param key the numbers of PostgreSQL's primary key
   * @param joinedAt the changes up to this place in the log are in its snapshot
   */
  public record Table(
      @JsonProperty("id") long id,
      @JsonProperty("columns") Map<Integer, String> columns,
      @JsonProperty("key") List<Integer> key,
      @JsonProperty("renames") List<SourceNotes.Rename> renames,
      @JsonProperty("joined_at") long joinedAt) {
    static final Table NEW = new Table(0, Map.of(), List.of(), List.of(), 0);

    /** The table after renames that were made at once, and so may swap names. */
    Table renamed(List<SourceNotes.Rename> made, Map<Integer, String> now) {
      boolean chained =
          made.stream()
              .anyMatch(one -> made.stream().anyMatch(other -> other.from().equals(one.to())));
      Stream<SourceNotes.Rename> steps =
          !chained
              ? made.stream()
              : Stream.concat(
                  made.stream()
                      .map(
                          rename ->
                              new SourceNotes.Rename(rename.from(), rename.to() + " (renaming)")),
                  made.stream()
                      .map(
                          rename ->
                              new SourceNotes.Rename(rename.to() + " (renaming)", rename.to())));
      return new Table(id, now, key, Stream.concat(renames.stream(), steps).toList(), joinedAt);
    }
  }

  /** The position before a snapshot. */
  static LogPosition start(String name, String selection) {
    return new LogPosition(
        name, UUID.randomUUID().toString(), selection, Map.of(), Map.of(), Map.of(), List.of());
  }

  @Override
  public String splitId() {
    return "log";
  }

  /** Flink logs each split that it hands over. */
  @Override
  public String toString() {
    return "position " + offset;
  }

  record Serializer() implements SimpleVersionedSerializer<LogPosition> {
    @Override
    public int getVersion() {
      return 1;
    }

    @Override
    public byte[] serialize(LogPosition position) {
      return JSON.write(position).getBytes(UTF_8);
    }

    @Override
    public LogPosition deserialize(int version, byte[] bytes) {
      return JSON.read(new String(bytes, UTF_8));
    }
  }
}
