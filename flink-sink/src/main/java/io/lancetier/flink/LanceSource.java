package io.lancetier.flink;

import io.lancetier.flink.internal.read.JsonSerializer;
import io.lancetier.flink.internal.read.LanceEnumerator;
import io.lancetier.flink.internal.read.LanceSourceReader;
import io.lancetier.flink.internal.read.LanceSplit;
import io.lancetier.flink.internal.read.PendingSplits;
import io.lancetier.flink.internal.read.SourceSpec;
import org.apache.flink.annotation.Internal;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.api.java.typeutils.ResultTypeQueryable;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.logical.RowType;

/**
 * Reads a Lance table: one version, or with {@code read.mode} its changes.
 *
 * <pre>{@code
 * env.fromSource(LanceSource.builder().path("s3://lake/docs.lance").build(), WatermarkStrategy.noWatermarks(), "docs");
 * }</pre>
 */
@PublicEvolving
public final class LanceSource
    implements Source<RowData, LanceSplit, PendingSplits>, ResultTypeQueryable<RowData> {
  private static final long serialVersionUID = 1L;

  private final SourceSpec spec;

  /** Programs use {@link #builder}. */
  @Internal
  public LanceSource(SourceSpec spec) {
    this.spec = spec;
  }

  public static LanceSourceBuilder builder() {
    return new LanceSourceBuilder();
  }

  /** The columns of the rows. */
  public RowType rowType() {
    return spec.type();
  }

  @Override
  public TypeInformation<RowData> getProducedType() {
    return InternalTypeInfo.of(spec.type());
  }

  @Override
  public Boundedness getBoundedness() {
    return spec.options().followsChanges() ? Boundedness.CONTINUOUS_UNBOUNDED : Boundedness.BOUNDED;
  }

  @Internal
  @Override
  public SourceReader<RowData, LanceSplit> createReader(SourceReaderContext context) {
    return LanceSourceReader.of(spec, context);
  }

  @Internal
  @Override
  public SplitEnumerator<LanceSplit, PendingSplits> createEnumerator(
      SplitEnumeratorContext<LanceSplit> context) {
    return new LanceEnumerator(
        context, PendingSplits.plan(spec, context.currentParallelism()), spec.options(), false);
  }

  @Internal
  @Override
  public SplitEnumerator<LanceSplit, PendingSplits> restoreEnumerator(
      SplitEnumeratorContext<LanceSplit> context, PendingSplits state) {
    return new LanceEnumerator(context, state, spec.options(), true);
  }

  @Internal
  @Override
  public SimpleVersionedSerializer<LanceSplit> getSplitSerializer() {
    return new JsonSerializer<>(LanceSplit.JSON);
  }

  @Internal
  @Override
  public SimpleVersionedSerializer<PendingSplits> getEnumeratorCheckpointSerializer() {
    return new JsonSerializer<>(PendingSplits.JSON);
  }

  @Override
  public String toString() {
    return "LanceSource(" + spec.options().location() + ")";
  }
}
