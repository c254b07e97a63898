package io.lancetier.fluss;

import io.lancetier.engine.ConfigException;
import io.lancetier.engine.LakeException;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.schema.SchemaException;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.fluss.table.FlussTable;
import io.lancetier.fluss.table.LakeOptions;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.history.TieredVersions;
import io.lancetier.lake.schema.DeclarationChecks;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.fluss.exception.InvalidAlterTableException;
import org.apache.fluss.exception.InvalidTableException;
import org.apache.fluss.exception.TableAlreadyExistException;
import org.apache.fluss.lake.lakestorage.LakeCatalog;
import org.apache.fluss.metadata.TableChange;
import org.apache.fluss.metadata.TableDescriptor;
import org.apache.fluss.metadata.TablePath;
import org.jspecify.annotations.Nullable;

/** Creates and alters Lance tables, on Fluss's coordinator. It never removes or replaces one. */
final class LanceLakeCatalog implements LakeCatalog {
  private final LakeOptions lake;

  LanceLakeCatalog(LakeOptions lake) {
    this.lake = lake;
  }

  /**
   * Fluss also calls this when tiering is turned on again, and before it looks whether its own
   * table exists.
   */
  @Override
  public void createTable(TablePath path, TableDescriptor descriptor, @Nullable Context context) {
    boolean isNew = context == null || context.isCreatingFlussTable();
    refusing(
        path,
        InvalidTableException::new,
        () -> {
          TableOptions options =
              lake.of(
                  path.getDatabaseName(),
                  path.getTableName(),
                  descriptor.getCustomProperties(),
                  true);
          FlussTable table = FlussTable.of(descriptor);
          Schema schema = table.check(options);
          LanceTable lance = new LanceTable(options);
          try (Snapshot latest = lance.openOrCreate(schema, options.formatFor(schema))) {
            Optional<FlussTable> described = FlussTable.stored(latest);
            boolean tiered = TieredVersions.of(latest).findFirst().isPresent();
            boolean unused = !tiered && latest.fragmentIds().isEmpty();
            // Without an id here, the first round tells a table that was dropped and made again.
            boolean own = !isNew && (tiered || described.isPresent());
            if (!(unused || own)
                || described.filter(earlier -> !table.follows(earlier)).isPresent()) {
              throw new TableAlreadyExistException(FlussTable.leftBehind(lance));
            }
          }
          table.applyTo(options);
        });
  }

  /** Fluss calls this for every table of the cluster, tiered or not. */
  @Override
  public void alterTable(TablePath path, List<TableChange> changes, Context context) {
    TableDescriptor expected = context.getExpectedTable();
    if (!Boolean.parseBoolean(expected.getProperties().get("table.datalake.enabled"))) {
      return;
    }
    refusing(
        path,
        InvalidAlterTableException::new,
        () -> {
          TableOptions options =
              lake.of(
                  path.getDatabaseName(),
                  path.getTableName(),
                  expected.getCustomProperties(),
                  false);
          FlussTable table = FlussTable.of(expected);
          table.check(options);
          new LanceTable(options)
              .withLatest(
                  latest -> {
                    Schema stored = latest.schema();
                    options.indexes().stream()
                        .filter(
                            index -> Fields.atPath(stored.getFields(), index.column()).isPresent())
                        .forEach(index -> DeclarationChecks.checkIndex(stored, index));
                    return true;
                  });
          table.applyTo(options);
        });
  }

  /** Fluss passes the message of its own exceptions on to the client. */
  private static void refusing(
      TablePath path, Function<String, RuntimeException> refusal, Runnable step) {
    try {
      step.run();
    } catch (ConfigException | SchemaException | LakeException | EngineException e) {
      throw refusal.apply("Cannot tier " + path + " to Lance. " + e.getMessage());
    }
  }
}
