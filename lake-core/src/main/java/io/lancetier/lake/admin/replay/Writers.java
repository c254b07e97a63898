package io.lancetier.lake.admin.replay;

import io.lancetier.lake.config.SinkTables;
import io.lancetier.lake.ingest.AdmittedRows;
import io.lancetier.lake.ingest.TableWriter;
import io.lancetier.lake.ingest.WriteBudget;
import io.lancetier.lake.write.TableTarget;
import io.lancetier.lake.write.WriteListener;
import io.lancetier.lake.write.WriterOutput;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/** Writes rows of several formats in their order. A row that does not fit is thrown. */
final class Writers<R> implements AutoCloseable {
  private final Function<Schema, TableTarget> targets;
  private final List<WriterOutput> outputs = new ArrayList<>();
  private @Nullable TableWriter<R> writer;
  private @Nullable AdmittedRows<R> admitted;

  Writers(Function<Schema, TableTarget> targets) {
    this.targets = targets;
  }

  void write(Reading.Row<R> row) {
    if (writer == null || admitted == null || !admitted.format().equals(row.format())) {
      finish();
      TableTarget target = targets.apply(row.schema());
      admitted = AdmittedRows.only(row.format());
      writer =
          new TableWriter<>(
              new TableWriter.Place(SinkTables.OWN, outputs.size(), columns -> target),
              new WriteBudget(target.options()),
              WriteListener.NONE,
              (json, kind, bad) -> {
                throw bad;
              });
    }
    writer.write(admitted, row.value());
  }

  /** All that has been written. Two outputs can share a key. */
  List<WriterOutput> finish() {
    if (writer != null) {
      outputs.addAll(writer.finish());
    }
    close();
    return outputs;
  }

  @Override
  public void close() {
    if (writer != null) {
      writer.close();
    }
    writer = null;
  }
}
