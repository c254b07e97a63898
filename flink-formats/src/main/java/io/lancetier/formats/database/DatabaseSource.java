package io.lancetier.formats.database;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lancetier.formats.stream.MirrorReader;
import java.util.List;
import java.util.UUID;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.api.java.typeutils.ResultTypeQueryable;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.types.Row;
import org.jspecify.annotations.Nullable;

/**
 * A database's snapshot and log as a Flink source, with a parallelism of 1. Its reader holds all
 * state.
 *
 * @param name for PostgreSQL's slot and publication; a restored job keeps its own
 */
public record DatabaseSource(Database database, MirrorReader.Selection selection, String name)
    implements Source<Row, LogPosition, Boolean>, ResultTypeQueryable<Row> {
  /** A source whose name follows from where its rows go. */
  public static DatabaseSource into(
      String warehouse, Database database, MirrorReader.Selection selection) {
    return new DatabaseSource(
        database,
        selection,
        "lance_tier_"
            + UUID.nameUUIDFromBytes((warehouse + "\n" + database.name()).getBytes(UTF_8))
                .toString()
                .substring(0, 8));
  }

  @Override
  public Boundedness getBoundedness() {
    return Boundedness.CONTINUOUS_UNBOUNDED;
  }

  @Override
  public TypeInformation<Row> getProducedType() {
    return EventRows.TYPE;
  }

  @Override
  public SourceReader<Row, LogPosition> createReader(SourceReaderContext context) {
    return new LogReader(
        database,
        selection,
        name,
        context.metricGroup().getIOMetricGroup().getNumRecordsInCounter());
  }

  @Override
  public SplitEnumerator<LogPosition, Boolean> createEnumerator(
      SplitEnumeratorContext<LogPosition> context) {
    return new Idle();
  }

  @Override
  public SplitEnumerator<LogPosition, Boolean> restoreEnumerator(
      SplitEnumeratorContext<LogPosition> context, Boolean saved) {
    return new Idle();
  }

  @Override
  public SimpleVersionedSerializer<LogPosition> getSplitSerializer() {
    return new LogPosition.Serializer();
  }

  @Override
  public SimpleVersionedSerializer<Boolean> getEnumeratorCheckpointSerializer() {
    return new Idle();
  }

  /** An enumerator with nothing to hand out, and the serializer of its empty state. */
  private static final class Idle
      implements SplitEnumerator<LogPosition, Boolean>, SimpleVersionedSerializer<Boolean> {
    @Override
    public void start() {}

    @Override
    public void handleSplitRequest(int subtask, @Nullable String host) {}

    @Override
    public void addSplitsBack(List<LogPosition> splits, int subtask) {}

    @Override
    public void addReader(int subtask) {}

    @Override
    public Boolean snapshotState(long checkpoint) {
      return true;
    }

    @Override
    public void close() {}

    @Override
    public int getVersion() {
      return 1;
    }

    @Override
    public byte[] serialize(Boolean state) {
      return new byte[1];
    }

    @Override
    public Boolean deserialize(int version, byte[] bytes) {
      return true;
    }
  }
}
