package io.lancetier.flink.internal.catalog;

import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.schema.SchemaRules;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.flink.internal.convert.ArrowTypes;
import io.lancetier.flink.internal.read.FlinkTypes;
import io.lancetier.lake.catalog.Alterations;
import io.lancetier.lake.catalog.Description;
import io.lancetier.lake.config.EmbedSpec;
import io.lancetier.lake.config.OptionKey;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.history.TieredVersions;
import io.lancetier.lake.read.Versions;
import io.lancetier.lake.schema.ColumnKinds;
import io.lancetier.lake.schema.DeclarationChecks;
import io.lancetier.lake.schema.Widening;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.commons.lang3.StringUtils;
import org.apache.flink.table.catalog.ResolvedCatalogTable;
import org.apache.flink.table.catalog.TableChange;
import org.apache.flink.table.catalog.exceptions.CatalogException;
import org.jspecify.annotations.Nullable;

/**
 * One ALTER TABLE. All of its changes are checked before the first is made, and each is then a
 * version of its own.
 *
 * @param wanted the definition after the changes, as Flink has worked it out
 * @param options gives the checked properties for a description's
 */
record AlterTable(
    ResolvedCatalogTable wanted, Function<Map<String, String>, TableOptions> options) {
  void apply(List<TableChange> changes) {
    Alterations table = new Alterations(options.apply(Map.of()));
    LanceTable lance = new LanceTable(table.options());
    Map<String, String> properties = new TreeMap<>(lance.withLatest(Description::of).properties());
    List<Field> stored = lance.withLatest(Versions::columns);
    changes.stream()
        .filter(TableChange.DropColumn.class::isInstance)
        .forEach(
            drop -> table.refuseIfChunked(((TableChange.DropColumn) drop).getColumnName(), true));
    changes.forEach(change -> changeProperties(change, properties, stored));
    Description description = Definitions.describe(wanted, properties);
    TableOptions checked = options.apply(description.properties());
    // A vector's length can be set before its column is added.
    Map<String, Integer> vectors = new HashMap<>(checked.vectorSizes());
    vectors
        .keySet()
        .removeIf(
            path ->
                Definitions.columnsOf(wanted).getFieldIndex(StringUtils.substringBefore(path, '.'))
                    < 0);
    List<Field> columns =
        ColumnKinds.apply(
                ArrowTypes.schemaOf(Definitions.columnsOf(wanted), vectors), checked.columnKinds())
            .getFields();
    SchemaRules.check(new Schema(columns));
    DeclarationChecks.check(new Schema(columns), checked);

    List<Runnable> steps = new ArrayList<>();
    changes.forEach(change -> plan(change, table, stored, columns).ifPresent(steps::add));
    if (!steps.isEmpty()) {
      lance.withLatest(
          latest -> {
            TieredVersions.refuseChanges(latest);
            latest.requireWritable();
            return true;
          });
    }
    steps.forEach(Runnable::run);
    description.store(checked);
  }

  private static void changeProperties(
      TableChange change, Map<String, String> properties, List<Field> stored) {
    if (change instanceof TableChange.SetOption set) {
      String key = Definitions.keyOf(set.getKey());
      if (!set.getValue().equals(properties.put(key, set.getValue()))) {
        refuseVector(key, stored);
      }
    } else if (change instanceof TableChange.ResetOption reset) {
      refuseVector(Definitions.keyOf(reset.getKey()), stored);
      properties.remove(Definitions.keyOf(reset.getKey()));
    } else if (change instanceof TableChange.DropColumn drop) {
      moveProperties(properties, drop.getColumnName(), null);
    } else if (change instanceof TableChange.ModifyColumnName rename) {
      moveProperties(properties, rename.getOldColumnName(), rename.getNewColumnName());
    }
  }

  private static void refuseVector(String key, List<Field> stored) {
    if (key.endsWith(OptionKey.VECTOR_SUFFIX)
        && Fields.named(stored, StringUtils.substringBefore(key, '.')).isPresent()) {
      throw new CatalogException(
          "'" + key + "' is part of its column's type, which cannot be changed in this way.");
    }
  }

  /** A column's own properties, and the rules that name it, follow its name or go with it. */
  private static void moveProperties(
      Map<String, String> properties, String column, @Nullable String name) {
    for (String key : List.copyOf(properties.keySet())) {
      if (key.matches("expiry\\.column|sequence_column|chunk\\.column|.*\\.embed\\.from")
          && properties.remove(key, column)) {
        if (name == null) {
          String rule = key.replaceFirst("(column|from)$", "");
          properties.keySet().removeIf(other -> other.startsWith(rule));
        } else {
          properties.put(key, name);
        }
      }
    }
    for (String key : List.copyOf(properties.keySet())) {
      String prefix =
          key.endsWith(OptionKey.VECTOR_SUFFIX)
                  || key.endsWith(OptionKey.COMPRESSION_SUFFIX)
                  || OptionKey.isType(key)
                  || EmbedSpec.isKey(key)
              ? ""
              : "index.";
      if (key.startsWith(prefix + column + ".")) {
        String value = properties.remove(key);
        if (name != null) {
          properties.put(prefix + name + key.substring(prefix.length() + column.length()), value);
        }
      }
    }
  }

  private Optional<Runnable> plan(
      TableChange change, Alterations table, List<Field> stored, List<Field> columns) {
    if (change instanceof TableChange.AddColumn add) {
      Field column = Fields.named(columns, add.getColumn().getName()).orElseThrow();
      if (add.getPosition() != null || !column.isNullable()) {
        throw new CatalogException(
            "A new column comes last and is nullable, since the rows so far have no value for '"
                + column.getName()
                + "'.");
      }
      return Optional.of(() -> table.add(List.of(column)));
    }
    if (change instanceof TableChange.DropColumn drop) {
      return Optional.of(() -> table.drop(drop.getColumnName()));
    }
    if (change instanceof TableChange.ModifyColumnName rename
        && !Definitions.keyOf(wanted).contains(rename.getNewColumnName())) {
      return Optional.of(() -> table.rename(rename.getOldColumnName(), rename.getNewColumnName()));
    }
    if (change instanceof TableChange.ModifyPhysicalColumnType modify) {
      String name = modify.getOldColumn().getName();
      return Optional.of(
          retype(
              table,
              Fields.named(stored, name).orElseThrow(),
              Fields.named(columns, name).orElseThrow()));
    }
    if (change instanceof TableChange.SetOption
        || change instanceof TableChange.ResetOption
        || change instanceof TableChange.ModifyColumnComment) {
      return Optional.empty();
    }
    throw new CatalogException(
        "A Lance table's primary key, and the order of its columns, cannot be changed.");
  }

  private static Runnable retype(Alterations table, Field stored, Field wanted) {
    boolean widens = Widening.leadsTo(stored, wanted);
    boolean same =
        FlinkTypes.of(Fields.withNullable(stored, true))
            .equals(FlinkTypes.of(Fields.withNullable(wanted, true)));
    if (!(widens || same) || (stored.isNullable() && !wanted.isNullable())) {
      throw new CatalogException(
          "Column '%s' can become only nullable, or of a type that keeps every value of %s."
              .formatted(stored.getName(), Fields.describe(stored)));
    }
    return () -> table.change(wanted);
  }
}
