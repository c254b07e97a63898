package io.lancetier.lake.write;

import io.lancetier.engine.Parallel;
import io.lancetier.engine.schema.FileFormat;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.metadata.PrimaryKey;
import io.lancetier.lake.metadata.SequenceRule;
import io.lancetier.lake.schema.SchemaMatch;
import java.util.List;
import java.util.concurrent.Executor;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * A table that has been checked to take a stream's rows.
 *
 * @param encoders the threads of its writers
 */
public record TableTarget(
    LanceTable table,
    TableOptions options,
    FileFormat format,
    SchemaMatch match,
    Executor encoders) {

  /** With threads of its own. */
  public TableTarget(LanceTable table, TableOptions options, FileFormat format, SchemaMatch match) {
    this(table, options, format, match, Parallel.pool("encoder", 2));
  }

  /**
   * Opens the table and matches the stream's columns against it.
   *
   * @param create whether a missing table is created; for a restored job it is a failure
   */
  public static TableTarget open(TableOptions options, Schema stream, boolean create) {
    LanceTable table = new LanceTable(options);
    try (Snapshot latest =
        create
            ? table.openOrCreate(stream, options.formatFor(stream))
            : table.retry(table::latest)) {
      return of(latest, options, stream);
    }
  }

  /**
   * For a restored writer. A sink that was added to a restored job has no table until its committer
   * has made one, and a table that was dropped is the committer's to report.
   */
  public static TableTarget awaitOpen(TableOptions options, Schema stream) {
    LanceTable table = new LanceTable(options);
    try (Snapshot latest =
        table.retry(
            () ->
                table
                    .find()
                    .orElseThrow(
                        () ->
                            new EngineException(
                                EngineException.Kind.NOT_FOUND,
                                "There is no Lance table at " + table + " yet.")))) {
      return of(latest, options, stream);
    }
  }

  /** For the files of a table that is yet to be made of them. */
  public static TableTarget ofNewTable(TableOptions options, Schema stream) {
    Schema schema = options.compression().mark(stream);
    FileFormat format = options.formatFor(schema);
    return new TableTarget(
        new LanceTable(options), options, format, SchemaMatch.of(schema, schema, format, options));
  }

  public static TableTarget of(Snapshot snapshot, TableOptions options, Schema stream) {
    snapshot.requireWritable();
    FileFormat format = snapshot.format();
    SchemaMatch match = SchemaMatch.of(stream, snapshot.schema(), format, options);
    // A null key is a bad row, also for a writer that has not declared the key.
    List<Field> columns =
        PrimaryKey.notNull(match.fileSchema().getFields(), PrimaryKey.of(snapshot));
    return new TableTarget(
        snapshot.table(),
        SequenceRule.addTo(options, snapshot),
        format,
        new SchemaMatch(new Schema(columns), match.newColumns()));
  }

  public TableTarget withEncoders(Executor shared) {
    return new TableTarget(table, options, format, match, shared);
  }

  public RowWriter newWriter(WriteListener listener) {
    return new RowWriter(table, match.fileSchema(), format, options, listener, encoders);
  }
}
