package io.lancetier.fluss.tiering;

import io.lancetier.fluss.table.LakeOptions;
import io.lancetier.lake.config.TableOptions;
import org.apache.fluss.lake.committer.CommitterInitContext;
import org.apache.fluss.lake.committer.LakeCommitter;
import org.apache.fluss.lake.serializer.SimpleVersionedSerializer;
import org.apache.fluss.lake.writer.LakeTieringFactory;
import org.apache.fluss.lake.writer.LakeWriter;
import org.apache.fluss.lake.writer.WriterInitContext;
import org.apache.fluss.metadata.TableInfo;

/** Makes a writer for each bucket and round, and a committer for each round. */
public final class TieringFactory implements LakeTieringFactory<RoundFiles, RoundFiles> {
  private static final long serialVersionUID = 1L;

  /** One thread of a task writes all of its buckets. */
  private static final ThreadScoped<BucketWriter.Group> WRITERS =
      new ThreadScoped<>(BucketWriter.Group::close);

  private static final ThreadScoped<Housekeeper> HOUSEKEEPERS =
      new ThreadScoped<>(Housekeeper::close);

  private final LakeOptions lake;

  public TieringFactory(LakeOptions lake) {
    this.lake = lake;
  }

  private TableOptions optionsOf(TableInfo table) {
    return lake.of(
        table.getTablePath().getDatabaseName(),
        table.getTablePath().getTableName(),
        table.getCustomProperties().toMap(),
        false);
  }

  @Override
  public LakeWriter<RoundFiles> createLakeWriter(WriterInitContext context) {
    return new BucketWriter(
        context.tableInfo(),
        context.tableBucket(),
        () -> optionsOf(context.tableInfo()),
        WRITERS.get(() -> new BucketWriter.Group(lake.shared())));
  }

  @Override
  public LakeCommitter<RoundFiles, RoundFiles> createLakeCommitter(CommitterInitContext context) {
    return new RoundCommitter(
        context.tableInfo(), optionsOf(context.tableInfo()), HOUSEKEEPERS.get(Housekeeper::new));
  }

  @Override
  public SimpleVersionedSerializer<RoundFiles> getWriteResultSerializer() {
    return new RoundFiles.Serializer();
  }

  @Override
  public SimpleVersionedSerializer<RoundFiles> getCommittableSerializer() {
    return new RoundFiles.Serializer();
  }
}
