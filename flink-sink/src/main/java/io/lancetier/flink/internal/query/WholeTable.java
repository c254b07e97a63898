package io.lancetier.flink.internal.query;

import static java.util.Objects.requireNonNull;

import io.lancetier.engine.table.Snapshot;
import io.lancetier.flink.internal.Initializer;
import io.lancetier.flink.internal.read.SourceSpec;
import io.lancetier.lake.read.RowStream;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import org.apache.flink.api.common.io.GenericInputFormat;
import org.apache.flink.api.common.io.NonParallelInput;
import org.apache.flink.core.io.GenericInputSplit;
import org.apache.flink.table.data.RowData;
import org.jspecify.annotations.Nullable;

/** Loads a lookup's FULL cache, for which Flink takes nothing but an input format. */
public final class WholeTable extends GenericInputFormat<RowData> implements NonParallelInput {
  private static final long serialVersionUID = 1L;

  private final SourceSpec spec;
  private transient @Nullable Snapshot version;
  private transient @Nullable RowStream<RowData> rows;
  private transient Iterator<RowData> batch;

  public WholeTable(SourceSpec spec) {
    this.spec = spec;
  }

  @Override
  @Initializer
  public void open(GenericInputSplit split) {
    version = spec.open();
    rows = spec.rows(version, List.copyOf(version.fragmentIds()), 0);
    batch = Collections.emptyIterator();
  }

  @Override
  public boolean reachedEnd() {
    while (!batch.hasNext()) {
      List<RowData> next = requireNonNull(rows).next();
      if (next == null) {
        return true;
      }
      batch = next.iterator();
    }
    return false;
  }

  @Override
  public RowData nextRecord(RowData reuse) {
    return batch.next();
  }

  @Override
  public void close() {
    try (Snapshot open = version;
        RowStream<RowData> unread = rows) {
      version = null;
      rows = null;
    }
  }
}
