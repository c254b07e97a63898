package io.lancetier.lake.metadata;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.schema.SchemaException;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.schema.Widening;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;

/**
 * The digits that writers' files will ask of each column of whole or decimal numbers.
 *
 * <p>The committer widens a column when such a file arrives. Two writers could each choose a type
 * that the table can take, while no decimal holds both, and then neither commit could ever land. So
 * a writer first adds its type to this record, and the later of two is refused.
 */
public record PromisedDigits(@JsonProperty("columns") List<Column> columns) {
  public static final StoredJson<PromisedDigits> JSON =
      new StoredJson<>("record of columns to be widened", PromisedDigits.class, 1);
  private static final String KEY = "lance_tier.widening";

  /** A decimal type that holds all values written for a column, or for its elements. */
  public record Column(
      @JsonProperty("name") String name,
      @JsonProperty("precision") int precision,
      @JsonProperty("scale") int scale) {
    ArrowType.Decimal type() {
      return new ArrowType.Decimal(precision, scale, 128);
    }
  }

  /**
   * Notes the types that these columns are to get. Of racing callers one gets a conflict.
   *
   * @throws SchemaException if no type holds both one of them and what was promised before
   */
  public static void add(Snapshot table, List<Field> widened) {
    List<Column> before =
        JSON.find(table.metadata(), KEY).map(PromisedDigits::columns).orElse(List.of());
    Map<String, Column> after = new TreeMap<>();
    before.forEach(column -> after.put(column.name, column));
    for (Field field : widened) {
      ArrowType.Decimal type =
          Widening.asDecimal(
              (Fields.isList(field.getType()) ? Fields.element(field) : field).getType());
      if (type != null) {
        after.merge(
            field.getName(),
            new Column(field.getName(), type.getPrecision(), type.getScale()),
            (earlier, later) -> join(table, earlier, later));
      }
    }
    PromisedDigits next = new PromisedDigits(List.copyOf(after.values()));
    if (!next.columns.equals(before)) {
      table
          .table()
          .updateMetadata(
              "promise digits", table.version(), Map.of(KEY, JSON.write(next)), Set.of());
    }
  }

  private static Column join(Snapshot table, Column earlier, Column later) {
    ArrowType.Decimal both = Widening.join(earlier.type(), later.type());
    if (both == null) {
      throw new SchemaException(
          "The column '%s' of %s has rows of DECIMAL(%d, %d), and these need DECIMAL(%d, %d). No decimal holds both."
              .formatted(
                  later.name,
                  table.table(),
                  earlier.precision,
                  earlier.scale,
                  later.precision,
                  later.scale));
    }
    return new Column(later.name, both.getPrecision(), both.getScale());
  }
}
