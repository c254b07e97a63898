package io.lancetier.fluss.source;

import io.lancetier.engine.table.Snapshot;
import io.lancetier.fluss.table.FlussTable;
import io.lancetier.lake.read.ReadSplit;
import io.lancetier.lake.read.RowGroups;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.Stream;
import org.apache.fluss.bucketing.BucketingFunction;
import org.apache.fluss.metadata.DataLakeFormat;
import org.apache.fluss.row.GenericRow;
import org.apache.fluss.row.encode.KeyEncoder;
import org.apache.fluss.types.RowType;
import org.apache.fluss.utils.PartitionUtils;

/**
 * Plans the version that Fluss points at.
 *
 * <p>No partition may be left out. Fluss reads the whole log of one that has no split, as if none
 * of it had been tiered.
 */
final class BucketPlanner {
  private record Group(List<String> partition, int bucket) {}

  private BucketPlanner() {}

  static List<BucketSplit> plan(Snapshot snapshot, FlussTable table) {
    boolean keyed = !table.key().isEmpty();
    List<String> deciding =
        Stream.concat(
                table.partitionKeys().stream(),
                keyed ? table.bucketKeys().stream() : Stream.empty())
            .distinct()
            .toList();
    Map<Group, ReadSplit> groups =
        table.partitionKeys().isEmpty() && (!keyed || table.buckets() == 1)
            ? Map.of(new Group(List.of(), keyed ? 0 : -1), ReadSplit.of(snapshot))
            : RowGroups.of(
                snapshot, deciding, grouper(table, table.columns().project(deciding), keyed));
    // Fluss merges a bucket's splits wrongly, so each has one.
    return groups.entrySet().stream()
        .flatMap(
            group ->
                (keyed ? List.of(group.getValue()) : group.getValue().byFragment())
                    .stream()
                        .map(
                            rows ->
                                new BucketSplit(
                                    group.getKey().partition, group.getKey().bucket, rows)))
        .toList();
  }

  private static RowGroups.Grouper<Group> grouper(FlussTable table, RowType type, boolean keyed) {
    KeyEncoder keys =
        KeyEncoder.ofBucketKeyEncoder(
            type, keyed ? table.bucketKeys() : List.of(), DataLakeFormat.LANCE);
    BucketingFunction buckets = BucketingFunction.of(DataLakeFormat.LANCE);
    return batch -> {
      IntFunction<GenericRow> rows = ArrowValues.rows(batch.getFieldVectors(), type);
      return number -> {
        GenericRow row = rows.apply(number);
        String[] partition = new String[table.partitionKeys().size()];
        Arrays.setAll(
            partition,
            i ->
                PartitionUtils.convertValueOfType(
                    row.getField(i), type.getTypeAt(i).getTypeRoot()));
        return new Group(
            List.of(partition),
            keyed ? buckets.bucketing(keys.encodeKey(row), table.buckets()) : -1);
      };
    };
  }
}
