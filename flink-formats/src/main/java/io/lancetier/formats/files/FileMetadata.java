package io.lancetier.formats.files;

import java.io.IOException;
import java.io.Reader;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.file.src.FileSourceSplit;
import org.apache.flink.connector.file.src.reader.BulkFormat;
import org.apache.flink.connector.file.src.util.RecordAndPosition;
import org.apache.flink.core.fs.Path;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.catalog.Column;
import org.apache.flink.table.catalog.ResolvedSchema;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.data.utils.JoinedRowData;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/** Adds the filesystem connector's metadata columns to a format's rows. */
public record FileMetadata(
    BulkFormat<RowData, FileSourceSplit> format,
    List<RowType.RowField> keys,
    TypeInformation<RowData> produced)
    implements BulkFormat<RowData, FileSourceSplit> {
  public static final Map<String, DataType> KEYS =
      new TreeMap<>(
          Map.of(
              "file.path",
              DataTypes.STRING(),
              "file.name",
              DataTypes.STRING(),
              "file.size",
              DataTypes.BIGINT(),
              "file.modification-time",
              DataTypes.TIMESTAMP_LTZ(3)));

  /** Those keys, and the keys of the {@link FolderColumns} that a table declares. */
  static Map<String, DataType> readableBy(ResolvedSchema table) {
    Map<String, DataType> keys = new TreeMap<>(KEYS);
    for (Column column : table.getColumns()) {
      if (column instanceof Column.MetadataColumn metadata) {
        metadata
            .getMetadataKey()
            .filter(key -> key.startsWith(FolderColumns.PREFIX))
            .ifPresent(key -> keys.put(key, column.getDataType()));
      }
    }
    return keys;
  }

  /** Some of the keys, and the type of a row with them. */
  public record Wanted(List<String> keys, DataType produced) {
    /** Each key, with the type of its value. */
    public List<RowType.RowField> typed() {
      List<LogicalType> all = produced.getLogicalType().getChildren();
      return IntStream.range(0, keys.size())
          .mapToObj(i -> new RowType.RowField(keys.get(i), all.get(all.size() - keys.size() + i)))
          .toList();
    }

    public BulkFormat<RowData, FileSourceSplit> addTo(
        BulkFormat<RowData, FileSourceSplit> format, DynamicTableSource.Context context) {
      return keys.isEmpty()
          ? format
          : new FileMetadata(format, typed(), context.createTypeInformation(produced));
    }
  }

  @Override
  public Reader<RowData> createReader(Configuration config, FileSourceSplit split)
      throws IOException {
    return new Joined(format.createReader(config, split), valuesOf(split));
  }

  @Override
  public Reader<RowData> restoreReader(Configuration config, FileSourceSplit split)
      throws IOException {
    return new Joined(format.restoreReader(config, split), valuesOf(split));
  }

  private RowData valuesOf(FileSourceSplit split) {
    return valuesOf(keys, split.path(), split.fileSize(), split.fileModificationTime());
  }

  static RowData join(RowData row, RowData values) {
    return values.getArity() == 0 ? row : new JoinedRowData(row.getRowKind(), row, values);
  }

  static RowData valuesOf(List<RowType.RowField> keys, Path path, long size, long modified) {
    return GenericRowData.of(
        keys.stream()
            .map(
                key ->
                    switch (key.getName()) {
                      case "file.path" -> StringData.fromString(path.getPath());
                      case "file.name" -> StringData.fromString(path.getName());
                      case "file.size" -> size;
                      case "file.modification-time" -> TimestampData.fromEpochMillis(modified);
                      default ->
                          FolderColumns.valueOf(
                              key.getName().substring(FolderColumns.PREFIX.length()),
                              key.getType(),
                              path);
                    })
            .toArray());
  }

  private record Joined(Reader<RowData> rows, RowData values) implements Reader<RowData> {
    @Override
    public @Nullable RecordIterator<RowData> readBatch() throws IOException {
      RecordIterator<RowData> batch = rows.readBatch();
      return batch == null
          ? null
          : new RecordIterator<>() {
            @Override
            public @Nullable RecordAndPosition<RowData> next() {
              RecordAndPosition<RowData> next = batch.next();
              return next == null
                  ? null
                  : new RecordAndPosition<>(
                      join(next.getRecord(), values), next.getOffset(), next.getRecordSkipCount());
            }

            @Override
            public void releaseBatch() {
              batch.releaseBatch();
            }
          };
    }

    @Override
    public void close() throws IOException {
      rows.close();
    }
  }

  @Override
  public boolean isSplittable() {
    return format.isSplittable();
  }

  @Override
  public TypeInformation<RowData> getProducedType() {
    return produced;
  }
}
