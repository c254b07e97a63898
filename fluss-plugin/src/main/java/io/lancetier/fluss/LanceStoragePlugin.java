package io.lancetier.fluss;

import io.lancetier.fluss.source.LanceLakeSource;
import io.lancetier.fluss.table.LakeOptions;
import io.lancetier.fluss.tiering.TieringFactory;
import org.apache.fluss.config.Configuration;
import org.apache.fluss.lake.lakestorage.LakeCatalog;
import org.apache.fluss.lake.lakestorage.LakeStorage;
import org.apache.fluss.lake.lakestorage.LakeStoragePlugin;
import org.apache.fluss.lake.source.LakeSource;
import org.apache.fluss.lake.writer.LakeTieringFactory;
import org.apache.fluss.metadata.TablePath;

/** Answers to the id of Fluss's own Lance plugin, whose jar it replaces. */
public final class LanceStoragePlugin implements LakeStoragePlugin {
  @Override
  public String identifier() {
    return "lance";
  }

  @Override
  public LakeStorage createLakeStorage(Configuration configuration) {
    LakeOptions lake = new LakeOptions(configuration.toMap());
    return new LakeStorage() {
      @Override
      public LakeTieringFactory<?, ?> createLakeTieringFactory() {
        // A bad setting should stop the job's submission, and not each table's round.
        lake.shared();
        return new TieringFactory(lake);
      }

      @Override
      public LakeCatalog createLakeCatalog() {
        // Only Fluss's coordinator calls this, as it starts or takes new settings.
        lake.refusePublishedSecrets();
        return new LanceLakeCatalog(lake);
      }

      @Override
      public LakeSource<?> createLakeSource(TablePath table) {
        return new LanceLakeSource(lake, table.getDatabaseName(), table.getTableName());
      }
    };
  }
}
