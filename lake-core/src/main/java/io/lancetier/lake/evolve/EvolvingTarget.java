package io.lancetier.lake.evolve;

import static java.util.Objects.requireNonNull;

import io.lancetier.engine.ConfigException;
import io.lancetier.engine.change.ColumnChanges;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.schema.FileFormat;
import io.lancetier.engine.schema.SchemaRules;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.UnwritableException;
import io.lancetier.lake.config.IndexSpec;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.metadata.Origin;
import io.lancetier.lake.metadata.PrimaryKey;
import io.lancetier.lake.metadata.PromisedDigits;
import io.lancetier.lake.schema.DeclarationChecks;
import io.lancetier.lake.schema.EmbeddedColumn;
import io.lancetier.lake.schema.SchemaChange;
import io.lancetier.lake.schema.SchemaMatch;
import io.lancetier.lake.schema.Widening;
import io.lancetier.lake.write.ColumnDefaults;
import io.lancetier.lake.write.TableTarget;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/**
 * One writer's view of a table whose columns follow its rows.
 *
 * <p>The writer creates the table and adds columns at once. That changes no row, apart from giving
 * each its {@linkplain ColumnDefaults default}, and it settles a new column's type before two
 * writers can disagree. Making a column nullable or wider is left to the committer, since it would
 * race with each commit. Until then the view is ahead of the table.
 */
public final class EvolvingTarget {
  private final TableOptions options;
  private final LanceTable table;

  private @Nullable Schema view;
  private List<String> keyInForce = List.of();
  private FileFormat format = FileFormat.V2_1;

  public EvolvingTarget(TableOptions options) {
    this.options = options;
    this.table = new LanceTable(options);
  }

  /** The names of the table's columns; none if it does not exist. */
  public List<String> columnsInStore(Origin origin) {
    return table.retry(
        () ->
            table
                .find()
                .map(
                    latest -> {
                      try (latest) {
                        ColumnChanges.finishReplacing(latest);
                        UnwritableException.putOff(() -> origin.claim(latest));
                        return Fields.names(latest.schema().getFields());
                      }
                    })
                .orElse(List.of()));
  }

  /**
   * Makes the table ready for rows of {@code stream}, and returns the key by which they replace
   * others.
   *
   * @throws SchemaException if that would lose data
   */
  public List<String> admit(Schema stream, List<String> key, Origin origin) {
    SchemaRules.check(stream);
    DeclarationChecks.checkPrimaryKey(stream, key);
    Schema keyed = new Schema(PrimaryKey.notNull(stream.getFields(), key));
    checkIndexes(keyed);
    table.openOrCreate(keyed, options.formatFor(keyed)).close();
    keyInForce =
        table.withLatest(
            latest -> {
              UnwritableException.putOff(latest::requireWritable);
              ColumnChanges.finishReplacing(latest);
              List<String> inForce =
                  SchemaEvolution.check(latest, options, Fields.names(stream.getFields()), key);
              UnwritableException.putOff(() -> origin.claim(latest));
              return inForce;
            });
    Schema next = addColumns(new Schema(PrimaryKey.notNull(stream.getFields(), keyInForce)));
    view = next;
    UnwritableException.putOff(() -> TableRules.storeFor(next, options));
    return keyInForce;
  }

  /** Adds the columns that the table lacks in their order, and returns all that it is to have. */
  private Schema addColumns(Schema stream) {
    AtomicReference<Schema> result = new AtomicReference<>();
    UnwritableException.putOff(
        () ->
            new SchemaEvolution(options)
                .apply(
                    latest -> {
                      format = latest.format();
                      SchemaChange change =
                          SchemaChange.of(ahead(latest.schema()), stream, format, options);
                      result.set(change.result());
                      PromisedDigits.add(latest, change.widened());
                      return SchemaChange.adding(latest.schema(), change.added());
                    }));
    return requireNonNull(result.get());
  }

  /** A column whose index is refused must not be created, since its type could not be mended. */
  private void checkIndexes(Schema stream) {
    List<IndexSpec> indexes =
        options
            .withDeclarationsOf(column -> Fields.atPath(stream.getFields(), column).isPresent())
            .indexes();
    List<String> stored =
        indexes.isEmpty()
            ? List.of()
            : table
                .retry(table::find)
                .map(
                    latest -> {
                      try (latest) {
                        return Fields.names(latest.schema().getFields());
                      }
                    })
                .orElse(List.of());
    for (IndexSpec index : indexes) {
      try {
        if (!stored.contains(StringUtils.substringBefore(index.column(), '.'))
            && options.embedding(index.column()).isEmpty()) {
          DeclarationChecks.checkIndex(stream, index);
        }
      } catch (ConfigException e) {
        throw new ConfigException(index.key("type"), table + ": " + e.getMessage());
      }
    }
  }

  /** The table's columns with the changes that this writer's earlier files will bring. */
  private Schema ahead(Schema stored) {
    List<Field> earlier = view == null ? List.of() : view.getFields();
    return new Schema(
        stored.getFields().stream()
            .map(
                column ->
                    Fields.named(earlier, column.getName())
                        .map(
                            seen ->
                                Fields.withNullable(
                                    Widening.leadsTo(column, seen) ? seen : column,
                                    column.isNullable() || seen.isNullable()))
                        .orElse(column))
            .toList());
  }

  /** A target for files of these columns, all of which have been admitted. */
  public TableTarget of(Collection<String> columns) {
    Schema file =
        new Schema(
            PrimaryKey.notNull(requireNonNull(view).getFields(), keyInForce).stream()
                .filter(
                    column ->
                        columns.contains(column.getName()) && !EmbeddedColumn.isDerived(column))
                .toList());
    return new TableTarget(table, options, format, new SchemaMatch(file, List.of()));
  }
}
