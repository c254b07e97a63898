package io.lancetier.lake.read;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.filter.Condition;
import io.lancetier.engine.filter.FilterSql;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import java.io.Serializable;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * What a query reads of a table.
 *
 * @param columns top-level columns, of which batches lack those that a version does not have
 * @param conditions all of them hold for each row, as does {@code read.filter}
 */
public record Selection(TableOptions options, List<String> columns, List<Condition> conditions)
    implements Serializable {
  private static final long BATCH_BYTES = 4L << 20;
  private static final int SAMPLE_ROWS = 64;

  public LanceTable table() {
    return new LanceTable(options);
  }

  public Selection and(Condition condition) {
    return new Selection(
        options, columns, Stream.concat(conditions.stream(), Stream.of(condition)).toList());
  }

  /** The selected columns that a version has, or any one, since rows must still be counted. */
  public List<String> columnsOf(Schema schema) {
    List<String> stored = Fields.names(schema.getFields());
    List<String> present = columns.stream().distinct().filter(stored::contains).toList();
    return present.isEmpty() ? stored.subList(0, 1) : present;
  }

  /** The engine's filter for a version's schema. */
  public Optional<String> filter(Schema schema) {

    if (!conditions.stream().allMatch(condition -> condition.appliesTo(schema))) {
      throw new LakeException(
          "A column that the query filters by is gone from "
              + options.location()
              + ". Plan the query again.");
    }
    return Stream.concat(
            conditions.stream().map(condition -> FilterSql.of(condition, schema)),
            options.find(Property.READ_FILTER).map(sql -> FilterSql.of(sql, schema)).stream())
        .reduce((one, other) -> one + " AND " + other);
  }

  /** A scan of the selected rows and columns of a version with this schema. */
  public Scan scan(Schema schema) {
    Scan scan = new Scan().columns(columnsOf(schema));
    return filter(schema).map(scan::filter).orElse(scan);
  }

  /** How many rows make a batch of a few MiB, by a sample of one fragment. */
  public int batchRows(Snapshot snapshot, int fragment) {
    return Batches.rowsWithin(
        BATCH_BYTES,
        snapshot.rowBytes(
            new Scan().columns(columnsOf(snapshot.schema())).fragments(List.of(fragment)),
            SAMPLE_ROWS),
        options.get(Property.READ_BATCH_SIZE));
  }
}
