package io.lancetier.fluss.table;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.ConfigException;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.EmbedSpec;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.evolve.SchemaEvolution;
import io.lancetier.lake.evolve.TableRules;
import io.lancetier.lake.history.TieredVersions;
import io.lancetier.lake.schema.DeclarationChecks;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.commons.lang3.StringUtils;
import org.apache.fluss.metadata.TableDescriptor;
import org.apache.fluss.types.DataField;
import org.apache.fluss.types.RowType;

/**
 * What a Lance table keeps of the Fluss table that it tiers. Fluss tells a reader nothing but the
 * table's name.
 *
 * @param schema Fluss's own JSON of the columns and the primary key
 */
public record FlussTable(
    @JsonProperty("schema") String schema,
    @JsonProperty("partition_keys") List<String> partitionKeys,
    @JsonProperty("bucket_keys") List<String> bucketKeys,
    @JsonProperty("buckets") int buckets) {
  public static final StoredJson<FlussTable> JSON =
      new StoredJson<>("description of the Fluss table", FlussTable.class, 1);

  public static FlussTable of(TableDescriptor table) {
    return new FlussTable(
        new String(table.getSchema().toJsonBytes(), UTF_8),
        table.getPartitionKeys(),
        table.getBucketKeys(),
        table
            .getTableDistribution()
            .flatMap(TableDescriptor.TableDistribution::getBucketCount)
            .orElse(1));
  }

  public static Optional<FlussTable> stored(Snapshot snapshot) {
    return JSON.find(snapshot.metadata(), TieredVersions.TABLE_KEY);
  }

  private org.apache.fluss.metadata.Schema parsed() {
    return org.apache.fluss.metadata.Schema.fromJsonBytes(schema.getBytes(UTF_8));
  }

  public RowType columns() {
    return parsed().getRowType();
  }

  public List<String> key() {
    return parsed().getPrimaryKeyColumnNames();
  }

  /** Whether this can be {@code earlier} after any number of ADD COLUMNs. */
  public boolean follows(FlussTable earlier) {
    List<DataField> before = earlier.columns().getFields();
    RowType now = columns();
    return before.size() <= now.getFieldCount()
        && IntStream.range(0, before.size())
            .allMatch(
                i ->
                    before.get(i).getName().equals(now.getFieldNames().get(i))
                        && before.get(i).getType().equals(now.getTypeAt(i)))
        && key().equals(earlier.key())
        && partitionKeys.equals(earlier.partitionKeys)
        && bucketKeys.equals(earlier.bucketKeys)
        && buckets == earlier.buckets;
  }

  /** The schema of a new table, after every check that needs no table. */
  public Schema check(TableOptions options) {
    if (options.isSet(Property.EXPIRY_COLUMN)) {
      throw new ConfigException(
          Property.EXPIRY_COLUMN.key(),
          "'expiry.column' cannot be set, since Fluss would never hear of the rows that it"
              + " deletes.");
    }
    if (options.isSet(Property.CHUNK_COLUMN)) {
      throw new ConfigException(
          Property.CHUNK_COLUMN.key(),
          "'chunk.column' cannot be set, since Fluss reads each of its rows back from the table.");
    }
    Schema arrow = FlussTypes.schemaOf(columns(), options.vectorSizes(), true);
    DeclarationChecks.checkPrimaryKey(arrow, key());
    for (EmbedSpec spec : options.embeddings()) {
      if (spec.from() != null && Fields.named(arrow.getFields(), spec.column()).isPresent()) {
        throw new ConfigException(
            spec.key("from"),
            "Fluss has the column '"
                + spec.column()
                + "' itself. Embed into one that only the Lance table has.");
      }
    }
    DeclarationChecks.check(arrow, options);
    options.formatFor(arrow);
    return arrow;
  }

  /** The columns as they are written into an existing table, whose own arrays stay as they are. */
  public Schema schemaFor(Snapshot table, TableOptions options) {
    List<String> stored = Fields.names(table.schema().getFields());
    Map<String, Integer> sizes = new HashMap<>(options.vectorSizes());
    sizes.keySet().removeIf(path -> stored.contains(StringUtils.substringBefore(path, '.')));
    return FlussTypes.schemaOf(columns(), sizes, false);
  }

  /**
   * Gives the Lance table these columns, this key and this description, and the indexes that {@code
   * options} declare.
   */
  public void applyTo(TableOptions options) {
    LanceTable table = new LanceTable(options);
    new SchemaEvolution(options)
        .admit(table.withLatest(latest -> schemaFor(latest, options)), key());
    Schema arrow = table.withLatest(Snapshot::schema);
    table.withLatest(
        latest -> {
          // A round that began before an ADD COLUMN must not take it back.
          if (stored(latest).filter(kept -> kept.follows(this)).isEmpty()) {
            table.updateMetadata(
                "describe Fluss table",
                latest.version(),
                Map.of(TieredVersions.TABLE_KEY, JSON.write(this)),
                Set.of());
          }
          return true;
        });
    TableRules.storeFor(arrow, options);
  }

  /** The cure for a dataset that an earlier table of the same name has left. */
  public static String leftBehind(LanceTable table) {
    return "The Lance table "
        + table
        + " is not this Fluss table's: Fluss leaves a dataset behind when it drops a table. Move"
        + " that folder away or remove it, or give the table another name.";
  }
}
