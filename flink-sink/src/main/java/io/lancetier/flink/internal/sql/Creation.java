package io.lancetier.flink.internal.sql;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.change.NewTable;
import io.lancetier.engine.file.WrittenFile;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.flink.internal.SinkSpec;
import io.lancetier.flink.internal.read.FlinkTypes;
import io.lancetier.flink.internal.sink.SinkGuarantees;
import io.lancetier.flink.internal.sink.SinkPlan;
import io.lancetier.flink.internal.statement.StatementCommit;
import io.lancetier.flink.internal.statement.StatementWriter;
import io.lancetier.lake.catalog.Description;
import io.lancetier.lake.evolve.ChunkDeclaration;
import io.lancetier.lake.metadata.PrimaryKey;
import io.lancetier.lake.schema.ChunkRule;
import java.io.Serializable;
import java.util.List;
import java.util.UUID;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamSink;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.data.RowData;

/**
 * A table that is yet to be made, by CREATE TABLE or from a query.
 *
 * @param replaces whether it takes the place of one that exists
 */
public record Creation(SinkSpec spec, Description description, boolean replaces, String id)
    implements Serializable {
  public Creation(SinkSpec spec, Description description, boolean replaces) {
    this(spec, description, replaces, UUID.randomUUID().toString());
  }

  /** Makes the table of these files. Returns false if another has taken its place. */
  public boolean commit(List<WrittenFile> files) {
    Schema schema = spec.schema();
    ChunkDeclaration.checkKey(schema, spec.options(), spec.key());
    LanceTable table = new LanceTable(spec.options());
    if (!new NewTable(table, schema, spec.key(), spec.options().formatFor(schema))
        .commit(id, files, replaces)) {
      return false;
    }
    description.store(spec.options());
    return true;
  }

  private void require(boolean committed) {
    if (!committed) {
      throw new LakeException(
          "Someone else has created "
              + spec.options().location()
              + " meanwhile. It was left as it is.");
    }
  }

  /** In batch mode the table appears, or is replaced, when the job ends. */
  DataStreamSink<?> addTo(DataStream<RowData> rows) {
    if (ChunkRule.given(spec.options()).isPresent()) {
      throw new ValidationException(
          "A table of chunks cannot be made from a query in batch mode. Use CREATE TABLE, and then"
              + " INSERT INTO.");
    }
    return StatementCommit.addTo(
        SinkPlan.<RowData>of(spec, row -> row, null).beforeWriters(rows, false),
        new StatementWriter(spec, true),
        (files, removed) -> require(commit(files)));
  }

  /**
   * In streaming mode the sink writes into a table that is there. Returns whether it must
   * overwrite.
   */
  boolean prepareForSink(DataStream<RowData> rows) {
    // A job that is refused must leave no table behind.
    SinkGuarantees.check(rows, spec.options().location().uri(), false);
    LanceTable table = new LanceTable(spec.options());
    try (Snapshot latest = replaces ? table.retry(table::find).orElse(null) : null) {
      if (latest == null) {
        require(commit(List.of()));
        return false;
      }
      if (!FlinkTypes.rowOf(latest.schema().getFields())
              .equals(FlinkTypes.rowOf(spec.schema().getFields()))
          || !PrimaryKey.of(latest).equals(spec.key())
          || !Description.of(latest).equals(description)) {
        throw new ValidationException(
            "In streaming mode, REPLACE TABLE cannot change the columns, key or properties of "
                + table
                + ". Nothing was changed. Run it after SET 'execution.runtime-mode' = 'batch'.");
      }
      return true;
    }
  }
}
