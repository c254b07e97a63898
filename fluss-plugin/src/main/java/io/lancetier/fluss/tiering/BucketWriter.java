package io.lancetier.fluss.tiering;

import io.lancetier.engine.ConfigException;
import io.lancetier.engine.LakeException;
import io.lancetier.engine.schema.SchemaException;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.fluss.table.FlussTable;
import io.lancetier.lake.config.SinkTables;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.ingest.AdmittedRows;
import io.lancetier.lake.ingest.BadRows;
import io.lancetier.lake.ingest.TableWriter;
import io.lancetier.lake.ingest.WriteBudget;
import io.lancetier.lake.upsert.LastChanges;
import io.lancetier.lake.write.TableTarget;
import io.lancetier.lake.write.WriteListener;
import io.lancetier.lake.write.WriterOutput;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import org.apache.fluss.lake.writer.LakeWriter;
import org.apache.fluss.metadata.TableBucket;
import org.apache.fluss.metadata.TableInfo;
import org.apache.fluss.record.ChangeType;
import org.apache.fluss.record.LogRecord;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Writes one bucket's records of one round.
 *
 * <p>An exception here would restart the job, which tiers every table of the cluster. So what is
 * wrong with this table alone goes to the committer, where it fails only this round.
 */
final class BucketWriter implements LakeWriter<RoundFiles> {
  private static final Logger LOG = LoggerFactory.getLogger(BucketWriter.class);

  /** What the writers of one thread share. */
  record Group(WriteBudget budget, Set<BucketWriter> open) {
    Group(TableOptions options) {
      this(new WriteBudget(options), new HashSet<>());
    }

    void close() {
      List.copyOf(open).forEach(BucketWriter::close);
    }
  }

  private final TableInfo table;
  private final TableBucket bucket;
  private final Supplier<TableOptions> options;
  private final Group group;
  private final BadRows badRows = new BadRows();
  private final AdmittedRows<LogRecord> rows;
  private @Nullable TableWriter<LogRecord> writer;
  private @Nullable String failure;
  private long first = -1;
  private long last = -1;

  BucketWriter(TableInfo table, TableBucket bucket, Supplier<TableOptions> options, Group group) {
    this.table = table;
    this.bucket = bucket;
    this.options = options;
    this.group = group;
    group.open.add(this);
    this.rows = AdmittedRows.only(new RecordFormat(table));
  }

  @Override
  public void write(LogRecord record) {
    last = record.logOffset();
    first = first < 0 ? last : first;
    // No update changes a key, and a bad new row is to leave the old one in place.
    if (failure != null || record.getChangeType() == ChangeType.UPDATE_BEFORE) {
      return;
    }
    try {
      writer = writer != null ? writer : open();
      writer.write(rows, record);
    } catch (LakeException | ConfigException | SchemaException | EngineException e) {
      fail(e);
    }
  }

  /** Only the message travels to the committer, so the rest is logged where it happened. */
  private void fail(RuntimeException cause) {
    LOG.warn("Could not write bucket {} of {}", bucket.getBucket(), table.getTablePath(), cause);
    failure = String.valueOf(cause.getMessage());
  }

  private TableWriter<LogRecord> open() {
    TableOptions own = options.get();
    FlussTable described = FlussTable.of(table.toTableDescriptor());
    TableTarget target =
        new LanceTable(own)
            .withLatest(latest -> TableTarget.of(latest, own, described.schemaFor(latest, own)));
    return new TableWriter<>(
        new TableWriter.Place(SinkTables.OWN, bucket.getBucket(), columns -> target),
        group.budget,
        WriteListener.NONE,
        badRows.of(own, own.location().uri()));
  }

  @Override
  public RoundFiles complete() {
    try {
      if (failure == null) {
        List<WriterOutput> written = writer == null ? List.of() : writer.finish();
        return new RoundFiles(
            withoutOverlap(written),
            List.of(badRows.finish(0)),
            first < 0
                ? List.of()
                : List.of(
                    new RoundFiles.Stretch(
                        bucket.getPartitionId() + "/" + bucket.getBucket(), first, last + 1)),
            null);
      }
    } catch (LakeException | SchemaException | EngineException e) {
      fail(e);
    }
    return new RoundFiles(List.of(), List.of(), List.of(), failure);
  }

  /**
   * A key can be in each of a bucket's files, and in no other bucket's. Partial rows are put
   * together by the committer.
   */
  private List<WriterOutput> withoutOverlap(List<WriterOutput> written) {
    if (written.size() < 2
        || !table.hasPrimaryKey()
        || written.stream().anyMatch(output -> output.form() != null)) {
      return written;
    }
    TableOptions own = options.get();
    return List.of(LastChanges.merge(new LanceTable(own), written, table.getPrimaryKeys(), own));
  }

  @Override
  public void close() {
    group.open.remove(this);
    if (writer != null) {
      writer.close();
    }
    badRows.close();
  }
}
