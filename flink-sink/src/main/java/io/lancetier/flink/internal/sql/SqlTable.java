package io.lancetier.flink.internal.sql;

import io.lancetier.lake.config.TableOptions;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.table.catalog.ObjectIdentifier;
import org.apache.flink.table.catalog.ResolvedCatalogTable;
import org.apache.flink.table.catalog.UniqueConstraint;
import org.apache.flink.table.types.logical.RowType;

/**
 * A table as a statement has it.
 *
 * @param given its options, unchecked, without the connector's name
 * @param inCatalog whether it is a Lance catalog's, whose columns nobody has declared
 */
record SqlTable(
    ResolvedCatalogTable definition,
    ObjectIdentifier name,
    Map<String, String> given,
    boolean inCatalog) {
  /** The table properties among the options. */
  Map<String, String> properties() {
    Map<String, String> properties = new HashMap<>(given);
    properties.keySet().removeIf(SqlOptions::isOne);
    return TableOptions.withTableName(properties, name.getDatabaseName(), name.getObjectName());
  }

  TableOptions options() {
    return TableOptions.parse(properties());
  }

  RowType columns() {
    return (RowType) definition.getResolvedSchema().toPhysicalRowDataType().getLogicalType();
  }

  List<String> key() {
    return definition
        .getResolvedSchema()
        .getPrimaryKey()
        .map(UniqueConstraint::getColumns)
        .orElse(List.of());
  }

  @Override
  public String toString() {
    return name.toString();
  }
}
