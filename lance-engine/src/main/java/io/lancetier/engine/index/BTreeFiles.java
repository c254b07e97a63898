package io.lancetier.engine.index;

import com.fasterxml.jackson.core.JsonProcessingException;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.file.LanceFile;
import io.lancetier.engine.file.LegacyFileException;
import io.lancetier.engine.table.IndexKind;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.engine.table.TableIndex;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/** The files in a BTree's folder. */
public final class BTreeFiles {
  /** In the lookup file's metadata: pairs of a range's file number and its page count. */
  private static final String RANGES = "page_num_per_range_partition";

  /** The value and the row's address, in a file of pages. */
  public static final List<String> PAGE_COLUMNS = List.of("values", "ids");

  private BTreeFiles() {}

  /** The same two, as the engine takes sorted entries. */
  public static Schema sortedEntries(ArrowType type) {
    return new Schema(
        List.of(
            Field.nullable("value", type),
            Field.notNullable(Scan.ID, new ArrowType.Int(Long.SIZE, false))));
  }

  /**
   * The files that hold the sorted entries, one or one for each range. Absent until the shards have
   * been merged.
   */
  public static Optional<List<String>> pageData(LanceTable table, UUID folder) {
    String prefix = table.fileUri("_indices/" + folder + "/");
    return LanceFile.find(table, prefix + "page_lookup.lance")
        .map(
            lookup -> {
              try (lookup) {
                String ranges = lookup.schema().getCustomMetadata().get(RANGES);
                return ranges == null
                    ? List.of(prefix + "page_data.lance")
                    : StoredJson.MAPPER
                        .readTree(ranges)
                        .valueStream()
                        .map(
                            range -> prefix + "part_" + range.path(0).asLong() + "_page_data.lance")
                        .toList();
              } catch (JsonProcessingException e) {
                throw new UnusableIndexException("its list of ranges cannot be read");
              }
            });
  }

  /** How many ranges a committed BTree has; 1 without ranges. */
  public static int ranges(LanceTable table, TableIndex index) {
    return index.segments().stream()
        .mapToInt(segment -> ranges(table, segment.uuid()))
        .max()
        .orElse(1);
  }

  /**
   * Each BTree with only those of its segments that have ranges. The engine must not remap one: a
   * range that loses all its rows then aborts every reader.
   */
  public static List<TableIndex> rangedSegments(Snapshot snapshot) {
    return TableIndex.of(snapshot).stream()
        .filter(index -> index.kind() == IndexKind.BTREE && index.isMaintained())
        .map(
            index ->
                index.without(
                    index.segments().stream()
                        .filter(segment -> ranges(snapshot.table(), segment.uuid()) < 2)
                        .toList()))
        .toList();
  }

  private static int ranges(LanceTable table, UUID folder) {
    try {
      return pageData(table, folder).map(List::size).orElse(1);
    } catch (LegacyFileException e) {
      return 1;
    }
  }
}
