package io.lancetier.lake.schema;

import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.schema.FileFormat;
import io.lancetier.engine.schema.SchemaException;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * What a table's columns must become to take a stream's rows beside their own. No column is ever
 * dropped or narrowed, so rows of every earlier schema still fit.
 *
 * @param result all columns afterwards
 * @param added the new ones, which are nullable
 * @param nullable the names of those that lose their NOT NULL
 * @param widened those that get another type, with that type
 */
public record SchemaChange(
    Schema result, List<Field> added, List<String> nullable, List<Field> widened) {
  /**
   * Works out the change.
   *
   * @param mayFloat whether the integers at a place are known to fit doubles
   * @throws SchemaException with both schemas, if it would lose data or {@code schema_evolution}
   *     forbids it
   */
  public static SchemaChange of(
      Schema table,
      Schema stream,
      FileFormat format,
      TableOptions options,
      Predicate<List<String>> mayFloat) {
    List<Field> result = new ArrayList<>();
    List<String> nullable = new ArrayList<>();
    List<Field> widened = new ArrayList<>();
    boolean allowed = options.get(Property.SCHEMA_EVOLUTION) != Property.Evolution.NONE;
    for (Field column : table.getFields()) {
      Optional<Field> given = Fields.named(stream.getFields(), column.getName());
      Optional<Field> wider =
          given
              .filter(field -> allowed && !SchemaMatch.takes(column, field))
              .flatMap(field -> Widening.of(column, field))
              .filter(
                  wide ->
                      Widening.leadsTo(column, wide)
                          && Widening.floated(column, wide).stream().allMatch(mayFloat));
      wider.ifPresent(widened::add);
      boolean loosens =
          allowed && !column.isNullable() && given.map(Field::isNullable).orElse(true);
      if (loosens) {
        nullable.add(column.getName());
      }
      result.add(loosens ? Fields.withNullable(wider.orElse(column), true) : wider.orElse(column));
    }
    List<Field> loose =
        stream.getFields().stream().map(field -> Fields.withNullable(field, true)).toList();
    try {
      List<Field> added =
          SchemaMatch.of(
                  SchemaMatch.asIn(new Schema(result), new Schema(loose)),
                  new Schema(result),
                  format,
                  options)
              .newColumns();
      result.addAll(added);
      return new SchemaChange(new Schema(result), added, nullable, widened);
    } catch (SchemaException e) {
      throw new SchemaException(
          e.getMessage()
              + "\nThe table has: "
              + describe(table)
              + "\nThe rows have: "
              + describe(stream));
    }
  }

  /** New columns alone. */
  public static SchemaChange adding(Schema table, List<Field> columns) {
    return new SchemaChange(
        new Schema(Stream.concat(table.getFields().stream(), columns.stream()).toList()),
        columns,
        List.of(),
        List.of());
  }

  /** That one column becomes nullable. */
  public static SchemaChange loosening(Schema table, String column) {
    return replacing(table, column, stored -> Fields.withNullable(stored, true));
  }

  /**
   * That one column becomes what {@code wanted} makes of it, as far as that is nullable or wider.
   */
  public static SchemaChange replacing(Schema table, String name, UnaryOperator<Field> wanted) {
    Field stored = Fields.named(table.getFields(), name).orElseThrow();
    Field next = wanted.apply(stored);
    return new SchemaChange(
        new Schema(
            table.getFields().stream()
                .map(column -> column.equals(stored) ? next : column)
                .toList()),
        List.of(),
        next.isNullable() && !stored.isNullable() ? List.of(name) : List.of(),
        Widening.leadsTo(stored, next) ? List.of(next) : List.of());
  }

  private static String describe(Schema schema) {
    return schema.getFields().stream()
        .map(field -> field.getName() + " " + Fields.describe(field))
        .collect(Collectors.joining(", "));
  }
}
