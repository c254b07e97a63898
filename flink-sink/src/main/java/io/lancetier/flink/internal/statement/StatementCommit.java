package io.lancetier.flink.internal.statement;

import io.lancetier.engine.file.WrittenFile;
import io.lancetier.flink.internal.compat.SinkBase;
import io.lancetier.lake.read.ReadSplit;
import java.io.IOException;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamSink;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.table.data.RowData;
import org.roaringbitmap.RoaringBitmap;

/**
 * The end of a statement's job: gathers the results of all writers, and commits when the last has
 * ended. It runs in batch mode only, where a retry gets all of those results again.
 */
public final class StatementCommit implements SinkBase<String> {
  private static final long serialVersionUID = 1L;

  /** Makes the one version, and must do nothing if an earlier try has. */
  public interface Action extends Serializable {
    void commit(List<WrittenFile> files, Map<Integer, RoaringBitmap> removed);
  }

  private final Action action;

  private StatementCommit(Action action) {
    this.action = action;
  }

  /** Adds the writers and the commit. */
  public static DataStreamSink<String> addTo(
      DataStream<RowData> rows, StatementWriter writer, Action action) {
    SingleOutputStreamOperator<String> results =
        rows.transform("Lance writer", Types.STRING, writer);
    results.getTransformation().setParallelism(rows.getParallelism(), false);
    return results.sinkTo(new StatementCommit(action)).name("Lance commit").setParallelism(1);
  }

  @Override
  public SinkWriter<String> createWriter(WriterInitContext context) {
    List<WrittenFile> files = new ArrayList<>();
    Map<Integer, RoaringBitmap> removed = new HashMap<>();
    return new SinkWriter<>() {
      @Override
      public void write(String json, Context element) throws IOException {
        StatementWriter.Result result = StatementWriter.Result.JSON.read(json);
        files.addAll(result.files());
        ReadSplit.readFrom(new DataInputDeserializer(result.removed()))
            .rows()
            .forEach(
                (fragment, offsets) ->
                    removed.computeIfAbsent(fragment, id -> new RoaringBitmap()).or(offsets));
      }

      @Override
      public void flush(boolean endOfInput) {
        if (endOfInput) {
          action.commit(files, removed);
        }
      }

      @Override
      public void close() {}
    };
  }
}
