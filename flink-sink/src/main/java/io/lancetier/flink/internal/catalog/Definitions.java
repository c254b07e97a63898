package io.lancetier.flink.internal.catalog;

import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.flink.internal.read.FlinkTypes;
import io.lancetier.flink.internal.sql.SqlOptions;
import io.lancetier.lake.catalog.Description;
import io.lancetier.lake.config.EmbedSpec;
import io.lancetier.lake.config.OptionKey;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.metadata.PrimaryKey;
import io.lancetier.lake.read.Versions;
import io.lancetier.lake.schema.ChunkRule;
import io.lancetier.lake.schema.EmbeddedColumn;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.catalog.CatalogBaseTable;
import org.apache.flink.table.catalog.CatalogTable;
import org.apache.flink.table.catalog.Column;
import org.apache.flink.table.catalog.ResolvedCatalogTable;
import org.apache.flink.table.catalog.ResolvedSchema;
import org.apache.flink.table.catalog.UniqueConstraint;
import org.apache.flink.table.catalog.exceptions.CatalogException;
import org.apache.flink.table.factories.FactoryUtil;
import org.apache.flink.table.types.logical.RowType;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Translates between a Lance table and Flink's definition of it. */
final class Definitions {
  private static final Logger LOG = LoggerFactory.getLogger(Definitions.class);

  /** These say where a table is, or belong to one job or query. */
  private static final List<Property<?>> NOT_KEPT =
      List.of(
          Property.PATH,
          Property.WAREHOUSE,
          Property.DATABASE,
          Property.TABLE,
          Property.WRITE_MODE,
          Property.ROLLBACK_FROM_VERSION);

  private Definitions() {}

  static CatalogTable of(Snapshot table, Map<String, String> more) {
    Description description = Description.of(table);
    List<Field> stored =
        Versions.columns(table).stream().filter(field -> !EmbeddedColumn.isHidden(field)).toList();
    RowType columns = FlinkTypes.rowOf(stored);
    if (columns.getFieldCount() < stored.size()) {
      LOG.warn(
          "Flink has no types for these columns of {}: {}",
          table.table(),
          Fields.names(stored).stream().filter(name -> columns.getFieldIndex(name) < 0).toList());
    }
    List<String> key = PrimaryKey.of(table);
    // The planner would take a document's key for that of a row, and drop a GROUP BY on it.
    boolean keyed =
        !key.isEmpty()
            && ChunkRule.of(table.schema()).isEmpty()
            && columns.getFieldNames().containsAll(key);
    Schema.Builder schema = Schema.newBuilder();
    for (RowType.RowField column : columns.getFields()) {
      schema
          .column(
              column.getName(),
              DataTypes.of(
                  keyed && key.contains(column.getName())
                      ? column.getType().copy(false)
                      : column.getType()))
          .withComment(description.columnComments().get(column.getName()));
    }
    Map<String, String> options = new TreeMap<>(description.properties());
    options.putAll(more);
    return CatalogTable.newBuilder()
        .schema((keyed ? schema.primaryKey(key) : schema).build())
        .comment(description.comment().isEmpty() ? null : description.comment())
        .options(options)
        .build();
  }

  /** Refuses what the table could not keep. */
  static ResolvedCatalogTable checked(CatalogBaseTable definition) {
    if (!(definition instanceof ResolvedCatalogTable table)
        || !table.getOptions().getOrDefault(FactoryUtil.CONNECTOR.key(), "lance").equals("lance")) {
      throw TablesOnlyCatalog.unsupported(
          "views, and no tables of other connectors. Create it as TEMPORARY");
    }
    if (table.isPartitioned() || table.getDistribution().isPresent()) {
      throw TablesOnlyCatalog.unsupported(
          "partitions or buckets. Declare an index on the column instead");
    }
    ResolvedSchema schema = table.getResolvedSchema();
    if (!schema.getWatermarkSpecs().isEmpty()
        || !schema.getColumns().stream().allMatch(Column::isPhysical)) {
      throw TablesOnlyCatalog.unsupported(
          "watermarks or computed columns. Put them on a TEMPORARY table with 'connector' ="
              + " 'lance'");
    }
    return table;
  }

  static RowType columnsOf(ResolvedCatalogTable table) {
    return (RowType) table.getResolvedSchema().toPhysicalRowDataType().getLogicalType();
  }

  static List<String> keyOf(ResolvedCatalogTable table) {
    return table
        .getResolvedSchema()
        .getPrimaryKey()
        .map(UniqueConstraint::getColumns)
        .orElse(List.of());
  }

  /** The key's canonical spelling. */
  static String keyOf(String typed) {
    return SqlOptions.isOne(typed) ? typed : OptionKey.of(typed).canonical();
  }

  /** The description with these options, which may hold no secret. */
  static Description describe(ResolvedCatalogTable table, Map<String, String> options) {
    Map<String, String> given = new HashMap<>(options);
    given.remove(FactoryUtil.CONNECTOR.key());
    Map<String, String> kept = new TreeMap<>(given);
    kept.keySet().removeIf(key -> !SqlOptions.isOne(key));
    given.keySet().removeAll(kept.keySet());
    refuseUnkept(given.keySet());
    kept.putAll(TableOptions.canonical(given));
    Map<String, String> comments = new TreeMap<>();
    table
        .getResolvedSchema()
        .getColumns()
        .forEach(
            column ->
                column.getComment().ifPresent(comment -> comments.put(column.getName(), comment)));
    return new Description(Objects.toString(table.getComment(), ""), comments, kept);
  }

  static boolean isStorage(String canonicalKey) {
    return canonicalKey.startsWith("storage.") && !canonicalKey.endsWith(OptionKey.VECTOR_SUFFIX);
  }

  static void refuseUnkept(Set<String> keys) {
    for (String typed : keys) {
      String key = keyOf(typed);
      if (isStorage(key)
          || EmbedSpec.isAccess(key)
          || NOT_KEPT.stream().anyMatch(property -> property.key().equals(key))) {
        throw new CatalogException(
            "A table of a Lance catalog does not keep '"
                + typed
                + "'. "
                + (isStorage(key) || EmbedSpec.isAccess(key)
                    ? "Set it on the catalog."
                    : "The catalog gives it a place, and a hint can give one statement other"
                        + " options."));
      }
    }
  }
}
