package io.lancetier.fluss.tiering;

import static java.util.Objects.requireNonNull;

import io.lancetier.engine.ConfigException;
import io.lancetier.engine.LakeException;
import io.lancetier.engine.Parallel;
import io.lancetier.engine.schema.SchemaException;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.fluss.table.FlussTable;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.ingest.BadRows;
import io.lancetier.lake.ingest.WriteBudget;
import io.lancetier.lake.upsert.LastChanges;
import io.lancetier.lake.upsert.UpsertWriter;
import io.lancetier.lake.write.BadRowException;
import io.lancetier.lake.write.RowWriter;
import io.lancetier.lake.write.TableTarget;
import io.lancetier.lake.write.WriteListener;
import io.lancetier.lake.write.WriterOutput;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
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
final class BucketWriter implements LakeWriter<RoundFiles>, WriteBudget.Member {
  private static final Logger LOG = LoggerFactory.getLogger(BucketWriter.class);

  /** The open file, of a log or of a primary-key table. */
  private record OpenFile(
      Consumer<LogRecord> records,
      LongSupplier bytes,
      Supplier<WriterOutput> finish,
      Runnable close) {}

  private final TableInfo table;
  private final TableBucket bucket;
  private final Supplier<TableOptions> options;
  private final WriteBudget budget;
  private final BadRows badRows = new BadRows();
  private final List<CompletableFuture<WriterOutput>> outputs = new ArrayList<>();
  private @Nullable TableTarget target;
  private @Nullable OpenFile open;
  private @Nullable String failure;
  private long first = -1;
  private long last = -1;

  BucketWriter(
      TableInfo table, TableBucket bucket, Supplier<TableOptions> options, WriteBudget budget) {
    this.table = table;
    this.bucket = bucket;
    this.options = options;
    this.budget = budget;
    budget.members().add(this);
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
      OpenFile file = open != null ? open : openFile();
      long before = file.bytes.getAsLong();
      try {
        file.records.accept(record);
      } catch (BadRowException e) {
        TableOptions own = requireNonNull(target).options();
        String kind =
            record.getChangeType() == ChangeType.APPEND_ONLY
                ? "insert"
                : record.getChangeType().name().toLowerCase(Locale.ROOT);
        badRows.reject(
            own,
            own.location().uri(),
            () -> RowText.of(record.getRow(), table.getRowType()),
            kind,
            e);
      }
      budget.grew(file.bytes.getAsLong() - before);
    } catch (LakeException | ConfigException | SchemaException | EngineException e) {
      fail(e);
    }
  }

  /** Only the message travels to the committer, so the rest is logged where it happened. */
  private void fail(RuntimeException cause) {
    LOG.warn("Could not write bucket {} of {}", bucket.getBucket(), table.getTablePath(), cause);
    failure = String.valueOf(cause.getMessage());
  }

  private OpenFile openFile() {
    if (target == null) {
      TableOptions own = options.get();
      FlussTable described = FlussTable.of(table.toTableDescriptor());
      target =
          new LanceTable(own)
              .withLatest(latest -> TableTarget.of(latest, own, described.schemaFor(latest, own)))
              .withEncoders(budget.encoders());
    }
    open = table.hasPrimaryKey() ? upserts(target) : appends(target);
    return open;
  }

  private OpenFile appends(TableTarget into) {
    RowWriter writer = into.newWriter(WriteListener.NONE);
    FieldCopier rows = new FieldCopier(table.getRowType(), writer.columns());
    return new OpenFile(
        record -> writer.write(record.getRow(), rows),
        writer::openBytes,
        () -> new WriterOutput(bucket.getBucket(), writer.finish(), List.of()),
        writer::close);
  }

  private OpenFile upserts(TableTarget into) {
    UpsertWriter writer = new UpsertWriter(into, table.getPrimaryKeys(), WriteListener.NONE);
    FieldCopier rows = new FieldCopier(table.getRowType(), writer.columns());
    FieldCopier keys = new FieldCopier(table.getRowType(), writer.keyColumns());
    Consumer<LogRecord> records =
        record -> {
          if (record.getChangeType() == ChangeType.DELETE) {
            writer.delete(record.getRow(), keys);
          } else {
            writer.upsert(record.getRow(), rows);
          }
        };
    return new OpenFile(
        records, writer::openBytes, () -> writer.finish(bucket.getBucket()), writer::close);
  }

  @Override
  public long openBytes() {
    return open == null ? 0 : open.bytes.getAsLong();
  }

  /**
   * A failure is this writer's to report, and not that of the writer whose row has filled the
   * budget.
   */
  @Override
  public CompletableFuture<?> endFile() {
    OpenFile file = open;
    if (file == null) {
      return CompletableFuture.completedFuture(null);
    }
    open = null;
    CompletableFuture<WriterOutput> output =
        CompletableFuture.supplyAsync(
            () -> {
              try {
                return file.finish.get();
              } finally {
                file.close.run();
              }
            },
            budget.finishers());
    outputs.add(output);
    return output.handle((done, failed) -> true);
  }

  @Override
  public RoundFiles complete() {
    try {
      if (failure == null) {
        Parallel.await(endFile());
        List<WriterOutput> written = outputs.stream().map(Parallel::await).toList();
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
    if (target == null
        || written.size() < 2
        || !table.hasPrimaryKey()
        || written.stream().anyMatch(output -> output.form() != null)) {
      return written;
    }
    return List.of(
        LastChanges.merge(
            target.table(),
            written,
            table.getPrimaryKeys(),
            target.options().get(Property.MAX_KEY_MEMORY)));
  }

  @Override
  public void close() {
    budget.members().remove(this);
    if (open != null) {
      open.close.run();
      open = null;
    }
    badRows.close();
  }
}
