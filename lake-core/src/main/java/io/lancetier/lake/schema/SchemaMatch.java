package io.lancetier.lake.schema;

import io.lancetier.engine.schema.ColumnKind;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.schema.FileFormat;
import io.lancetier.engine.schema.SchemaException;
import io.lancetier.engine.schema.SchemaRules;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import java.util.ArrayList;
import java.util.Date;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * How a stream's columns fit a table's, matched by name.
 *
 * @param fileSchema what the stream's files hold: the table's order and types, then the new columns
 * @param newColumns the nullable columns that the table still lacks
 */
public record SchemaMatch(Schema fileSchema, List<Field> newColumns) {

  /**
   * Matches the columns.
   *
   * @throws SchemaException listing every difference that could lose data
   */
  public static SchemaMatch of(
      Schema stream, Schema table, FileFormat format, TableOptions options) {
    List<String> differences = new ArrayList<>();
    List<Field> written = new ArrayList<>();
    for (Field column : table.getFields()) {
      Optional<Field> given = Fields.named(stream.getFields(), column.getName());
      if (EmbeddedColumn.isDerived(column)) {
        continue;
      }
      if (given.isPresent()) {
        compare(column.getName(), given.get(), column, differences);
        written.add(column);
      } else if (!column.isNullable()) {
        differences.add(
            "column '" + column.getName() + "' is NOT NULL in the table, and the stream lacks it");
      }
    }
    List<Field> added =
        stream.getFields().stream()
            .filter(field -> Fields.named(table.getFields(), field.getName()).isEmpty())
            .toList();
    for (Field field : added) {
      String missing = "column '" + field.getName() + "' is not in the table, ";
      Optional<String> otherCase =
          Fields.names(table.getFields()).stream()
              .filter(field.getName()::equalsIgnoreCase)
              .findFirst();
      if (otherCase.isPresent()) {
        differences.add(missing + "which has '" + otherCase.get() + "'; letter case matters");
      } else if (options.get(Property.SCHEMA_EVOLUTION) == Property.Evolution.NONE) {
        differences.add(missing + "and 'schema_evolution' is none");
      } else if (!field.isNullable()) {
        differences.add(missing + "and only nullable columns can be added");
      } else if (!format.holds(field)) {
        differences.add(
            missing
                + "whose file format "
                + format.label()
                + " cannot hold a "
                + (ColumnKind.isBlob(field) ? "BLOB" : "MAP"));
      }
    }
    if (written.isEmpty()) {
      differences.add("they have no column in common");
    }
    if (!differences.isEmpty()) {
      throw SchemaException.listing(
          "The stream does not fit the table "
              + options.location()
              + ". Change the stream's columns, or write to another table:",
          differences);
    }
    written.addAll(added);
    return new SchemaMatch(new Schema(ColumnKind.inMemory(written)), added);
  }

  /** The stream with each column that the table {@link #takes} as the table has it. */
  public static Schema asIn(Schema table, Schema stream) {
    return new Schema(
        stream.getFields().stream()
            .map(
                given ->
                    Fields.named(table.getFields(), given.getName())
                        .filter(column -> takes(column, given))
                        .orElse(given))
            .toList());
  }

  /**
   * Whether the column's type holds the values of {@code given}, in a table whose columns follow
   * its rows. There a ROW may lack fields that later rows have added, and integers may go into what
   * has become a DOUBLE.
   */
  static boolean takes(Field column, Field given) {
    List<String> differences = new ArrayList<>();
    compare(column.getName(), grownTo(column, given), column, differences);
    return differences.isEmpty();
  }

  private static Field grownTo(Field column, Field given) {
    if (given.getType() instanceof ArrowType.Int && Widening.isDouble(column.getType())) {
      return column;
    }
    if (Fields.isList(given.getType()) && Fields.isList(column.getType())) {
      return new Field(
          given.getName(),
          given.getFieldType(),
          List.of(grownTo(Fields.element(column), Fields.element(given))));
    }
    if (!(given.getType() instanceof ArrowType.Struct
            && column.getType() instanceof ArrowType.Struct)
        || ColumnKind.isBlob(given)) {
      return given;
    }
    return new Field(
        given.getName(),
        given.getFieldType(),
        Stream.concat(
                given.getChildren().stream()
                    .map(
                        field ->
                            Fields.named(column.getChildren(), field.getName())
                                .map(stored -> grownTo(stored, field))
                                .orElse(field)),
                column.getChildren().stream()
                    .filter(
                        field ->
                            field.isNullable()
                                && Fields.named(given.getChildren(), field.getName()).isEmpty()))
            .toList());
  }

  private static void compare(String path, Field given, Field column, List<String> differences) {
    ArrowType type = ColumnKind.valuesOf(column);
    boolean blob = ColumnKind.isBlob(column) && path.equals(column.getName());
    if (!blob && SchemaRules.unwritable(column) != null) {
      differences.add("column '" + path + "' " + SchemaRules.unwritable(column));
    } else if (!fits(ColumnKind.valuesOf(given), type)) {
      differences.add(
          "column '%s' is %s in the stream and %s in the table"
              .formatted(path, Fields.describe(given), Fields.describe(column)));
    } else if (type instanceof ArrowType.Struct) {
      compareStructs(path, given, column, differences);
    } else if (type instanceof ArrowType.Map) {
      for (int i = 0; i < 2; i++) {
        compare(
            path + (i == 0 ? ".key" : ".value"),
            Fields.element(given).getChildren().get(i),
            Fields.element(column).getChildren().get(i),
            differences);
      }
    } else if (!blob && !column.getChildren().isEmpty()) {
      compare(path + "[]", Fields.element(given), Fields.element(column), differences);
    }
  }

  private static void compareStructs(
      String path, Field given, Field column, List<String> differences) {
    for (Field child : column.getChildren()) {
      String childPath = path + "." + child.getName();
      Fields.named(given.getChildren(), child.getName())
          .ifPresentOrElse(
              match -> compare(childPath, match, child, differences),
              () ->
                  differences.add(
                      "field '" + childPath + "' is in the table but not in the stream"));
    }
    for (Field child : given.getChildren()) {
      if (Fields.named(column.getChildren(), child.getName()).isEmpty()) {
        differences.add(
            "field '" + path + "." + child.getName() + "' is in the stream but not in the table");
      }
    }
  }

  /**
   * Whether values of one type can be stored as the other. What depends on the value is checked row
   * by row.
   */
  private static boolean fits(ArrowType given, ArrowType stored) {
    if (given instanceof ArrowType.Int from && stored instanceof ArrowType.Int to) {
      return !to.getIsSigned() || to.getBitWidth() >= from.getBitWidth();
    }
    if (stored instanceof ArrowType.Decimal to) {
      ArrowType.Decimal from =
          given instanceof ArrowType.Decimal same ? same : Widening.asDecimal(given);
      return from != null
          && to.getBitWidth() == from.getBitWidth()
          && to.getScale() >= from.getScale()
          && to.getPrecision() - to.getScale() >= from.getPrecision() - from.getScale();
    }
    if (given instanceof ArrowType.Time from && stored instanceof ArrowType.Time to) {
      return Fields.digits(to.getUnit()) >= Fields.digits(from.getUnit());
    }
    if (given instanceof ArrowType.Duration from && stored instanceof ArrowType.Duration to) {
      return Fields.digits(to.getUnit()) >= Fields.digits(from.getUnit());
    }
    if (given instanceof ArrowType.Timestamp from && stored instanceof ArrowType.Timestamp to) {
      // Fluss stores instants without a zone. A wall-clock time, though, is no instant.
      return Fields.digits(to.getUnit()) >= Fields.digits(from.getUnit())
          && (from.getTimezone() != null || to.getTimezone() == null);
    }
    return switch (given.getTypeID()) {
      case FloatingPoint ->
          stored instanceof ArrowType.FloatingPoint && Fields.width(stored) >= Fields.width(given);
      case Utf8 -> Fields.isText(stored);
      case Binary -> Fields.isBytes(stored) || stored instanceof ArrowType.FixedSizeBinary;
      case FixedSizeBinary -> Fields.isBytes(stored) || given.equals(stored);
      case List -> Fields.isList(stored) || stored instanceof ArrowType.FixedSizeList;
      case Date, Map -> given.getTypeID() == stored.getTypeID();
      default -> given.equals(stored);
    };
  }
}
