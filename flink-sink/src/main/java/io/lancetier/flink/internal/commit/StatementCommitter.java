package io.lancetier.flink.internal.commit;

import io.lancetier.engine.file.WrittenFile;
import io.lancetier.flink.internal.Initializer;
import io.lancetier.flink.internal.write.StatementWriter;
import io.lancetier.lake.read.ReadSplit;
import java.io.IOException;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamSink;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.BoundedOneInput;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.table.data.RowData;
import org.roaringbitmap.RoaringBitmap;

/**
 * Commits a statement when all of its writers have ended. It runs in batch mode only, where a retry
 * gets all of their results again.
 */
public final class StatementCommitter extends AbstractStreamOperator<String>
    implements OneInputStreamOperator<String, String>, BoundedOneInput {
  private static final long serialVersionUID = 1L;

  /** Makes the one version, and must do nothing if an earlier try has. */
  public interface Action extends Serializable {
    void commit(List<WrittenFile> files, Map<Integer, RoaringBitmap> removed);
  }

  private final Action action;
  private transient List<WrittenFile> files;
  private transient Map<Integer, RoaringBitmap> removed;

  private StatementCommitter(Action action) {
    this.action = action;
  }

  /** Adds the writers and the committer. */
  public static DataStreamSink<String> addTo(
      DataStream<RowData> rows, StatementWriter writer, Action action) {
    SingleOutputStreamOperator<String> results =
        rows.transform("Lance writer", Types.STRING, writer);
    results.getTransformation().setParallelism(rows.getParallelism(), false);
    return results
        .transform("Lance committer", Types.STRING, new StatementCommitter(action))
        .forceNonParallel()
        .sinkTo(new DiscardingSink<>())
        .name("end")
        .setParallelism(1);
  }

  @Override
  @Initializer
  public void open() {
    files = new ArrayList<>();
    removed = new HashMap<>();
  }

  @Override
  public void processElement(StreamRecord<String> element) throws IOException {
    StatementWriter.Result result = StatementWriter.Result.JSON.read(element.getValue());
    files.addAll(result.files());
    ReadSplit.readFrom(new DataInputDeserializer(result.removed()))
        .rows()
        .forEach(
            (fragment, offsets) ->
                removed.computeIfAbsent(fragment, id -> new RoaringBitmap()).or(offsets));
  }

  @Override
  public void endInput() {
    action.commit(files, removed);
  }
}
