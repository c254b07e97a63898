package io.lancetier.cli.job;

import static java.util.Objects.requireNonNull;

import io.lancetier.formats.files.FilesFactory;
import io.lancetier.formats.value.BadRecords;
import io.lancetier.formats.value.RowTypes;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.Table;
import org.apache.flink.table.api.TableDescriptor;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.RowType;

/**
 * Makes a table of a job file's {@code source}, through the Table API so that no user text becomes
 * SQL.
 */
final class SourceTables {
  /** The metadata that say where a message is. */
  private static final List<String> ORIGIN = List.of("topic", "partition", "offset");

  /** These refuse a primary key, or have no use for one. */
  private static final Set<String> KEYLESS_CONNECTORS = Set.of("filesystem", "kafka", "datagen");

  /**
   * A source's declared columns, followed by {@link BadRecords#COLUMN} if its format reports bad
   * records.
   *
   * @param keyed whether the source itself knows the primary key
   * @param origin the positions of a message's topic, partition and offset, if it has those
   */
  record Source(Table table, boolean keyed, List<Integer> origin) {
    Source(Table table, boolean keyed) {
      this(table, keyed, List.of());
    }
  }

  private SourceTables() {}

  static Source of(StreamTableEnvironment env, JobFile.TableJob job) {
    Map<String, String> options = new LinkedHashMap<>(job.source().values());
    String connector = requireNonNull(options.remove("connector"));
    if (connector.equals("fluss")) {
      return FlussTables.of(env, job, options);
    }
    if (connector.equals("kafka") || connector.equals("upsert-kafka")) {
      readCommitted(options);
    }
    Columns columns = job.columns();
    List<String> key = job.sourceKey();
    boolean keyed = !key.isEmpty() && !KEYLESS_CONNECTORS.contains(connector);
    Schema.Builder schema = Schema.newBuilder();
    for (RowType.RowField field : columns.type().getFields()) {
      // Flink would read a null in a NOT NULL column as a zero. The sink checks instead, and says
      // where.
      DataType type =
          DataTypes.of(
              RowTypes.nullable(field.getType()).copy(!keyed || !key.contains(field.getName())));
      if (columns.metadata().containsKey(field.getName())) {
        schema.columnByMetadata(
            field.getName(), type, columns.metadata().get(field.getName()), true);
      } else {
        schema.column(field.getName(), type);
      }
    }
    List<Integer> origin = List.of();
    if (job.grows()) {
      // Whether a record is bad is known only in the writer.
      options.remove(StrictFormats.option(options, BadRecords.IGNORE_PARSE_ERRORS));
    }
    if (StrictFormats.apply(connector, options, columns.inferred())) {
      schema.column(BadRecords.COLUMN, DataTypes.STRING());
      origin = connector.equals("kafka") ? addOrigin(schema, columns) : origin;
    }
    if (keyed) {
      schema.primaryKey(key);
    }
    if (readsInOrder(job)) {
      options.put(FilesFactory.IN_ORDER.key(), "true");
    }
    return new Source(
        env.from(
            descriptor(
                connector.equals("filesystem") ? FilesFactory.ID : connector,
                schema.build(),
                options)),
        keyed,
        origin);
  }

  /** Flink lets only one column read each key of the metadata. */
  private static List<Integer> addOrigin(Schema.Builder schema, Columns columns) {
    List<String> keys =
        new ArrayList<>(
            columns.type().getFieldNames().stream()
                .map(name -> columns.metadata().getOrDefault(name, ""))
                .toList());
    keys.add("");
    for (String key : ORIGIN) {
      if (!keys.contains(key)) {
        keys.add(key);
        schema.columnByMetadata(
            BadRecords.COLUMN + "_" + key,
            key.equals("topic")
                ? DataTypes.STRING()
                : key.equals("offset") ? DataTypes.BIGINT() : DataTypes.INT(),
            key,
            true);
      }
    }
    return ORIGIN.stream().map(keys::indexOf).toList();
  }

  /** Kafka's own default also reads the messages of transactions that were aborted. */
  static void readCommitted(Map<String, String> options) {
    options.putIfAbsent("properties.isolation.level", "read_committed");
  }

  /** Whether the source is files of changes, which one subtask must read one after the other. */
  static boolean readsInOrder(JobFile.TableJob job) {
    return "filesystem".equals(job.source().values().get("connector"))
        && !job.sink().key().isEmpty();
  }

  static TableDescriptor descriptor(String connector, Schema schema, Map<String, String> options) {
    TableDescriptor.Builder descriptor = TableDescriptor.forConnector(connector).schema(schema);
    options.forEach(descriptor::option);
    return descriptor.build();
  }
}
