package io.lancetier.lake.evolve;

import static java.util.stream.Collectors.toSet;

import io.lancetier.engine.change.ColumnChanges;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.table.IndexKind;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.engine.table.TableIndex;
import io.lancetier.lake.config.EmbedSpec;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.lease.Lease;
import io.lancetier.lake.metadata.Declarations;
import io.lancetier.lake.metadata.EmbedRules;
import io.lancetier.lake.schema.EmbeddedColumn;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * Brings the columns of one embedding in line with its rule, a version at a time. Whoever comes
 * after a crash finds what is left to do.
 *
 * <p>A new model fills a second column. One commit then swaps their names, so no version mixes two
 * models, and the next drops the former. Vectors that no model is known for are replaced likewise.
 */
public record VectorColumns(
    TableOptions options, String name, EmbeddedColumn.Source source, String owner) {

  /** The column of this name and the one that is to replace it, if they still have their texts. */
  public static List<EmbeddedColumn> of(Schema schema, String name) {
    return EmbeddedColumn.allOf(schema).stream()
        .filter(column -> column.finalName().equals(name) && hasTexts(schema, column.source()))
        .toList();
  }

  private static boolean hasTexts(Schema schema, EmbeddedColumn.Source source) {
    return Fields.named(schema.getFields(), source.from())
        .filter(field -> Fields.isText(field.getType()))
        .isPresent();
  }

  /** What to do if another tool has renamed or dropped the column of texts. */
  public Optional<String> lostSource(Schema schema) {
    return hasTexts(schema, source)
        ? Optional.empty()
        : Optional.of(
            "The vectors in '%s' are made of the column '%s', which is gone, so they are not kept true. Set '%s' to its new name, which costs no call for a text that is unchanged, or '%s' to none."
                .formatted(
                    name,
                    source.from(),
                    EmbedSpec.key(name, "from"),
                    EmbedSpec.key(name, "model")));
  }

  /** Whether the column is as the rule says, with nothing left over. */
  public boolean isSettled(Schema schema) {
    return !hasTexts(schema, source)
        || (EmbeddedColumn.named(schema, name)
                .filter(column -> column.source().equals(source))
                .isPresent()
            && leftovers(schema).isEmpty());
  }

  /**
   * Drops what is left over, and adds the column that the rule's model is to fill.
   *
   * @param length asks that model; nothing if this process cannot
   */
  public void prepare(Supplier<OptionalInt> length) {
    LanceTable table = new LanceTable(options);
    if (!leftovers(table.withLatest(Snapshot::schema)).isEmpty()
        && !exclusively(this::dropLeftovers)) {
      return;
    }
    if (table.withLatest(latest -> lacksColumn(latest.schema()))) {
      length.get().ifPresent(values -> table.withLatest(latest -> add(latest, values)));
    }
  }

  private boolean lacksColumn(Schema schema) {
    return hasTexts(schema, source)
        && of(schema, name).stream().noneMatch(column -> column.source().equals(source));
  }

  private boolean add(Snapshot latest, int length) {
    Schema schema = latest.schema();
    if (!lacksColumn(schema)
        || !leftovers(schema).isEmpty()
        || !source.equals(EmbedRules.of(latest).get(name))) {
      return false;
    }
    boolean taken = Fields.named(schema.getFields(), name).isPresent();
    EmbeddedColumn column =
        EmbeddedColumn.create(taken ? name + EmbeddedColumn.NEXT : name, source, length);
    ColumnChanges.add(latest, List.of(column.vectors(), column.hashes()));
    return true;
  }

  /** The former column, one for a model that is no longer wanted, and hashes without vectors. */
  private Set<String> leftovers(Schema schema) {
    Set<String> wanted = new HashSet<>();
    Optional<EmbeddedColumn> current = EmbeddedColumn.named(schema, name);
    current.ifPresent(column -> wanted.add(column.hashes().getName()));
    EmbeddedColumn.named(schema, name + EmbeddedColumn.NEXT)
        .filter(
            next ->
                next.source().equals(source)
                    && current.filter(column -> column.source().equals(source)).isEmpty())
        .ifPresent(next -> wanted.addAll(List.of(next.name(), next.hashes().getName())));
    return schema.getFields().stream()
        .filter(
            field ->
                EmbeddedColumn.isDerived(field)
                    || field.getName().equals(name + EmbeddedColumn.FORMER))
        .map(Field::getName)
        .filter(each -> each.startsWith(name + "__") && !wanted.contains(each))
        .collect(toSet());
  }

  /** The new column takes the former's place among the others, for INSERTs without a list. */
  private void dropLeftovers(Snapshot latest) {
    Set<String> gone = leftovers(latest.schema());
    List<Field> fields = new ArrayList<>(latest.schema().getFields());
    List<String> names = Fields.names(fields);
    if (names.contains(name + EmbeddedColumn.FORMER) && names.contains(name)) {
      Collections.swap(fields, names.indexOf(name + EmbeddedColumn.FORMER), names.indexOf(name));
    }
    if (fields.removeIf(field -> gone.contains(field.getName()))) {
      ColumnChanges.keep(latest, fields);
    }
  }

  /** Returns false if it has to wait for maintenance. */
  public boolean swapIn(EmbeddedColumn next) {
    declareIndex();
    return exclusively(
            latest -> {
              Schema schema = latest.schema();
              if (EmbeddedColumn.allOf(schema).contains(next) && leftovers(schema).isEmpty()) {
                String former = name + EmbeddedColumn.FORMER;
                List<String> names = Fields.names(schema.getFields());
                ColumnChanges.renameAll(
                    latest,
                    Stream.of(
                            Map.entry(name, former),
                            Map.entry(
                                EmbeddedColumn.hashesOf(name), EmbeddedColumn.hashesOf(former)),
                            Map.entry(next.name(), name),
                            Map.entry(next.hashes().getName(), EmbeddedColumn.hashesOf(name)))
                        .filter(rename -> names.contains(rename.getKey()))
                        .toList());
              }
            })
        && exclusively(this::dropLeftovers);
  }

  /**
   * An index goes with its column. A declared one is built again, so another tool's is declared.
   */
  private void declareIndex() {
    new LanceTable(options)
        .withLatest(
            latest -> {
              TableIndex.of(latest).stream()
                  .filter(index -> index.column().equals(name) && index.kind() == IndexKind.VECTOR)
                  .findFirst()
                  .ifPresent(index -> Declarations.adopt(options, latest, index));
              return true;
            });
  }

  /** An index that was built meanwhile would name a field that is gone. */
  private boolean exclusively(Consumer<Snapshot> change) {
    LanceTable table = new LanceTable(options);
    try (Lease lease = Lease.acquire(table, owner + " for " + name).orElse(null)) {
      return lease != null
          && table.withLatest(
              latest -> {
                lease.check(latest);
                if (source.equals(EmbedRules.of(latest).get(name))) {
                  change.accept(latest);
                }
                return true;
              });
    }
  }

  /** Leaves the vectors as a plain column. */
  public static void withdraw(LanceTable table, String column) {
    EmbedRules.remove(table, column);
    table.withLatest(
        latest -> {
          List<Field> fields = latest.schema().getFields();
          List<Field> left =
              fields.stream()
                  .filter(
                      field ->
                          !(EmbeddedColumn.isDerived(field)
                              && field.getName().startsWith(column + "__")))
                  .map(
                      field ->
                          field.getName().equals(column) && EmbeddedColumn.isDerived(field)
                              ? EmbeddedColumn.plain(field)
                              : field)
                  .toList();
          if (!left.equals(fields)) {
            ColumnChanges.keep(latest, left);
          }
          return true;
        });
  }
}
