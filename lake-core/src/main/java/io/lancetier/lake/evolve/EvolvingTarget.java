package io.lancetier.lake.evolve;

import static java.util.Objects.requireNonNull;

import io.lancetier.engine.ConfigException;
import io.lancetier.engine.change.ColumnChanges;
import io.lancetier.engine.schema.ColumnKind;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.schema.FileFormat;
import io.lancetier.engine.schema.SchemaRules;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.engine.table.UnwritableException;
import io.lancetier.lake.config.IndexSpec;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.history.TieredVersions;
import io.lancetier.lake.metadata.NumberKinds;
import io.lancetier.lake.metadata.Origin;
import io.lancetier.lake.metadata.PrimaryKey;
import io.lancetier.lake.metadata.PromisedDigits;
import io.lancetier.lake.metadata.Renames;
import io.lancetier.lake.metadata.SequenceRule;
import io.lancetier.lake.schema.DeclarationChecks;
import io.lancetier.lake.schema.EmbeddedColumn;
import io.lancetier.lake.schema.SchemaChange;
import io.lancetier.lake.schema.SchemaMatch;
import io.lancetier.lake.schema.SourceNotes;
import io.lancetier.lake.schema.Widening;
import io.lancetier.lake.write.ColumnDefaults;
import io.lancetier.lake.write.TableTarget;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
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
  private TableOptions withRules;
  private Renames renames = new Renames(List.of());

  public EvolvingTarget(TableOptions options) {
    this.options = options;
    this.withRules = options;
    this.table = new LanceTable(options);
  }

  /** The names of the table's columns; none if it does not exist. */
  public List<String> columnsInStore(Optional<Origin> origin) {
    return table.retry(
        () ->
            table
                .find()
                .map(
                    latest -> {
                      try (latest) {
                        ColumnChanges.finishReplacing(latest);
                        UnwritableException.putOff(
                            () -> origin.ifPresent(own -> own.claim(latest)));
                        return Fields.names(latest.schema().getFields());
                      }
                    })
                .orElse(List.of()));
  }

  /**
   * How the table takes a stream's rows.
   *
   * @param names its name for each of the stream's columns
   * @param key the key by which they replace others
   */
  public record Admission(List<String> names, List<String> key) {}

  /** How many renames the view has had. Admissions from before the last one are void. */
  public int renames() {
    return renames.entries().size();
  }

  /**
   * Makes the table ready for rows of {@code stream}.
   *
   * @throws SchemaException if that would lose data
   */
  public Admission admit(
      Schema stream, List<String> key, Optional<Origin> origin, SourceNotes notes) {
    SchemaRules.check(stream);
    DeclarationChecks.checkPrimaryKey(stream, key);
    Renames known = ColumnRenames.known(notes);
    Schema keyed =
        new Schema(
            PrimaryKey.notNull(stream.getFields(), key).stream().map(known::stamp).toList(),
            known.addTo(Map.of()));
    checkIndexes(keyed);
    table.openOrCreate(keyed, options.formatFor(keyed)).close();
    while (true) {
      Optional<Admission> admitted =
          table.withLatest(latest -> check(latest, stream, key, origin, notes));
      if (admitted.isPresent() && addColumns(stream, admitted.get())) {
        Schema next = requireNonNull(view);
        UnwritableException.putOff(() -> TableRules.storeFor(next, options));
        return admitted.get();
      }
    }
  }

  private Optional<Admission> check(
      Snapshot latest,
      Schema stream,
      List<String> key,
      Optional<Origin> origin,
      SourceNotes notes) {
    UnwritableException.putOff(latest::requireWritable);
    ColumnChanges.finishReplacing(latest);
    TieredVersions.refuseSinks(latest);
    UnwritableException.putOff(() -> origin.ifPresent(own -> own.claim(latest)));
    renames = Renames.of(latest.schema());
    withRules = SequenceRule.addTo(options, latest);
    List<String> given = Fields.names(stream.getFields());
    return ColumnRenames.follow(latest, notes, stream, key)
        .map(
            names ->
                new Admission(
                    names,
                    SchemaEvolution.check(
                        latest,
                        options,
                        names,
                        key.stream().map(name -> names.get(given.indexOf(name))).toList())));
  }

  /**
   * Adds the columns that the table lacks in their order. Returns false if another writer has
   * renamed one meanwhile.
   */
  private boolean addColumns(Schema given, Admission admitted) {
    Schema stream =
        new Schema(
            PrimaryKey.notNull(
                IntStream.range(0, admitted.names.size())
                    .mapToObj(
                        i ->
                            renames.stamp(
                                Fields.withName(given.getFields().get(i), admitted.names.get(i))))
                    .toList(),
                admitted.key));
    AtomicReference<@Nullable Schema> result = new AtomicReference<>();
    UnwritableException.putOff(
        () ->
            new SchemaEvolution(options)
                .apply(
                    latest -> {
                      result.set(null);
                      if (!Renames.of(latest.schema()).equals(renames)) {
                        return SchemaChange.adding(latest.schema(), List.of());
                      }
                      format = latest.format();
                      SchemaChange change =
                          SchemaChange.of(
                              ahead(latest.schema()),
                              stream,
                              format,
                              options,
                              path -> NumberKinds.mayFloat(latest, path));
                      result.set(change.result());
                      PromisedDigits.add(latest, change.widened());
                      return SchemaChange.adding(latest.schema(), change.added());
                    }));
    Schema next = result.get();
    if (next != null) {
      view = next;
      keyInForce = admitted.key;
    }
    return next != null;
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
    List<Field> earlier =
        view == null
            ? List.of()
            : view.getFields().stream().map(seen -> renames.current(seen, stored)).toList();
    return new Schema(
        stored.getFields().stream()
            .map(
                column ->
                    Fields.named(earlier, column.getName())
                        .map(
                            seen ->
                                Fields.withNullable(
                                    Widening.of(column, seen)
                                        .filter(both -> Widening.leadsTo(column, both))
                                        .orElse(column),
                                    column.isNullable() || seen.isNullable()))
                        .orElse(column))
            .toList());
  }

  /** A target for files of these columns, all of which have been admitted. */
  public TableTarget of(Collection<String> columns) {
    Schema file =
        new Schema(
            PrimaryKey.notNull(ColumnKind.inMemory(requireNonNull(view).getFields()), keyInForce)
                .stream()
                .filter(
                    column ->
                        columns.contains(column.getName()) && !EmbeddedColumn.isDerived(column))
                .toList());
    return new TableTarget(table, withRules, format, new SchemaMatch(file, List.of()));
  }
}
