package io.lancetier.fluss;

import io.lancetier.lake.testing.Tables;
import org.apache.fluss.metadata.Schema;
import org.apache.fluss.metadata.TableDescriptor;
import org.apache.fluss.metadata.TablePath;
import org.apache.fluss.row.BinaryString;
import org.apache.fluss.row.GenericArray;
import org.apache.fluss.row.GenericRow;
import org.apache.fluss.types.DataTypes;

/**
 * A tiered table of {@code id}, {@code revision}, {@code tag} and {@code vector}, in three buckets.
 */
public final class SampleTable {
  private SampleTable() {}

  public static TablePath path(String table) {
    return TablePath.of("fluss", table);
  }

  public static TableDescriptor descriptor(boolean keyed, String... customProperties) {
    Schema.Builder schema =
        Schema.newBuilder()
            .column("id", DataTypes.BIGINT())
            .column("revision", DataTypes.INT())
            .column("tag", DataTypes.STRING())
            .column("vector", DataTypes.ARRAY(DataTypes.FLOAT()));
    TableDescriptor.Builder descriptor =
        TableDescriptor.builder()
            .schema((keyed ? schema.primaryKey("id") : schema).build())
            .distributedBy(3, "id")
            .property("table.datalake.enabled", "true")
            .property("table.datalake.freshness", "1s");
    for (int i = 0; i < customProperties.length; i += 2) {
      descriptor.customProperty(customProperties[i], customProperties[i + 1]);
    }
    return descriptor.build();
  }

  public static GenericRow row(long id, int revision) {
    return GenericRow.of(
        id,
        revision,
        BinaryString.fromString("t" + (id + revision) % 5),
        new GenericArray(Tables.vector(id)));
  }
}
