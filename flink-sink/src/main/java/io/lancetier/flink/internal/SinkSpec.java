package io.lancetier.flink.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lancetier.engine.schema.SchemaRules;
import io.lancetier.flink.internal.convert.ArrowTypes;
import io.lancetier.flink.internal.convert.PartialRow;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.schema.ColumnKinds;
import io.lancetier.lake.schema.DeclarationChecks;
import java.io.Serializable;
import java.util.List;
import java.util.UUID;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.flink.table.types.logical.RowType;

/**
 * What one sink writes, checked.
 *
 * @param partial whether its mapper can return a {@link PartialRow} or a truncate
 */
public record SinkSpec(RowType rowType, List<String> key, TableOptions options, boolean partial)
    implements Serializable {

  /** Refuses whatever can be refused without looking at the table. */
  public static SinkSpec of(RowType rowType, List<String> key, TableOptions options) {
    SinkSpec spec = new SinkSpec(rowType, List.copyOf(key), options, false);
    Schema schema = spec.schema();
    SchemaRules.check(schema);
    DeclarationChecks.checkPrimaryKey(schema, key);
    DeclarationChecks.check(schema, options);
    if (options.syncs()) {
      DeclarationChecks.checkKeyInForce(options, key);
    }
    options.formatFor(schema);
    DeclarationChecks.checkCompression(schema, options);
    return spec;
  }

  public SinkSpec withPartialRows() {
    return new SinkSpec(rowType, key, options, true);
  }

  /** The columns of a table that this sink creates. */
  public Schema schema() {
    return ColumnKinds.require(ArrowTypes.schemaOf(rowType, options.vectorSizes()), options);
  }

  /** An operator uid that depends on nothing but {@code path}. */
  public static String uidFor(String path) {
    return "lance-tier-" + UUID.nameUUIDFromBytes(path.getBytes(UTF_8));
  }
}
