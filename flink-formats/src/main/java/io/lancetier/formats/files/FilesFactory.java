package io.lancetier.formats.files;

import static java.util.Objects.requireNonNull;
import static org.apache.flink.connector.file.table.FileSystemConnectorOptions.PARTITION_DEFAULT_NAME;
import static org.apache.flink.connector.file.table.FileSystemConnectorOptions.PATH;
import static org.apache.flink.connector.file.table.FileSystemConnectorOptions.SOURCE_MONITOR_INTERVAL;
import static org.apache.flink.connector.file.table.FileSystemConnectorOptions.SOURCE_PATH_REGEX_PATTERN;
import static org.apache.flink.connector.file.table.FileSystemConnectorOptions.SOURCE_REPORT_STATISTICS;

import io.lancetier.formats.change.ChangeOptions;
import io.lancetier.formats.input.InputFile;
import io.lancetier.formats.input.RecordFiles;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import org.apache.flink.api.common.serialization.DeserializationSchema;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.connector.file.src.FileSourceSplit;
import org.apache.flink.connector.file.src.reader.BulkFormat;
import org.apache.flink.connector.file.table.DeserializationSchemaAdapter;
import org.apache.flink.connector.file.table.factories.BulkReaderFormatFactory;
import org.apache.flink.core.fs.Path;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.catalog.ResolvedSchema;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.format.DecodingFormat;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.connector.source.ScanTableSource;
import org.apache.flink.table.connector.source.SourceProvider;
import org.apache.flink.table.connector.source.abilities.SupportsReadingMetadata;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.factories.DeserializationFormatFactory;
import org.apache.flink.table.factories.DynamicTableSourceFactory;
import org.apache.flink.table.factories.FactoryUtil;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;

/**
 * Stands in for the filesystem connector. That one reads a folder's files in no order, so an older
 * change of a key could win, and knows a file only by its absolute path.
 */
public final class FilesFactory implements DynamicTableSourceFactory {
  public static final String ID = "lance-tier-files";

  /**
   * For a table that declares no key, and feeds one that has. The source must then have one
   * subtask.
   */
  public static final ConfigOption<Boolean> IN_ORDER =
      ConfigOptions.key("source.in-order").booleanType().defaultValue(false);

  private static final ConfigOption<Duration> QUIET_TIME =
      ConfigOptions.key("source.quiet-time").durationType().defaultValue(Duration.ofSeconds(30));

  /** The files of a source with these options, whose format may have its name of a job file. */
  public static Folder folderOf(Map<String, String> source) {
    String pattern = source.get(SOURCE_PATH_REGEX_PATTERN.key());
    return new Folder(
        new Path(requireNonNull(source.get(PATH.key()))),
        pattern == null ? null : ChangeOptions.pattern(SOURCE_PATH_REGEX_PATTERN.key(), pattern),
        source.getOrDefault(FactoryUtil.FORMAT.key(), "").endsWith("whole-file"));
  }

  /** The files that a source would read now. */
  public static List<InputFile> filesOf(Map<String, String> source) throws IOException {
    return folderOf(source).list().values().stream()
        .map(file -> new InputFile(file.getPath()))
        .toList();
  }

  public static boolean watches(Map<String, String> source) {
    return "filesystem".equals(source.get("connector"))
        && source.containsKey(SOURCE_MONITOR_INTERVAL.key());
  }

  @Override
  public String factoryIdentifier() {
    return ID;
  }

  @Override
  public Set<ConfigOption<?>> requiredOptions() {
    return Set.of(PATH, FactoryUtil.FORMAT);
  }

  /** The last two mean nothing to a plain read of files. */
  @Override
  public Set<ConfigOption<?>> optionalOptions() {
    return Set.of(
        SOURCE_MONITOR_INTERVAL,
        SOURCE_PATH_REGEX_PATTERN,
        QUIET_TIME,
        IN_ORDER,
        SOURCE_REPORT_STATISTICS,
        PARTITION_DEFAULT_NAME);
  }

  @Override
  public DynamicTableSource createDynamicTableSource(Context context) {
    FactoryUtil.TableFactoryHelper helper = FactoryUtil.createTableFactoryHelper(this, context);
    ReadableConfig options = helper.getOptions();
    DataType type = context.getPhysicalRowDataType();
    ChangelogMode mode;
    Function<DynamicTableSource.Context, BulkFormat<RowData, FileSourceSplit>> reader;
    if (isBulkFormat(context, options.get(FactoryUtil.FORMAT))) {
      DecodingFormat<BulkFormat<RowData, FileSourceSplit>> format =
          helper.discoverDecodingFormat(BulkReaderFormatFactory.class, FactoryUtil.FORMAT);
      mode = format.getChangelogMode();
      reader = source -> format.createRuntimeDecoder(source, type);
    } else {
      DecodingFormat<DeserializationSchema<RowData>> format =
          helper.discoverDecodingFormat(DeserializationFormatFactory.class, FactoryUtil.FORMAT);
      mode = format.getChangelogMode();
      reader =
          source -> new DeserializationSchemaAdapter(format.createRuntimeDecoder(source, type));
    }
    helper.validate();
    if (options
        .getOptional(SOURCE_MONITOR_INTERVAL)
        .filter(time -> time.toMillis() < 1)
        .isPresent()) {
      throw new ValidationException("'source.monitor-interval' must be at least 1 ms.");
    }
    return new Files(
        options,
        folderOf(context.getCatalogTable().getOptions()),
        context.getCatalogTable().getResolvedSchema(),
        mode,
        reader,
        new AtomicReference<>(new FileMetadata.Wanted(List.of(), DataTypes.ROW())));
  }

  private static boolean isBulkFormat(Context context, String format) {
    try {
      FactoryUtil.discoverFactory(context.getClassLoader(), BulkReaderFormatFactory.class, format);
      return true;
    } catch (ValidationException e) {
      return false;
    }
  }

  /** Its {@code metadata} are the keys that the planner has asked for. */
  private record Files(
      ReadableConfig options,
      Folder folder,
      ResolvedSchema schema,
      ChangelogMode mode,
      Function<DynamicTableSource.Context, BulkFormat<RowData, FileSourceSplit>> reader,
      AtomicReference<FileMetadata.Wanted> metadata)
      implements ScanTableSource, SupportsReadingMetadata {

    @Override
    public Map<String, DataType> listReadableMetadata() {
      return FileMetadata.readableBy(schema);
    }

    @Override
    public void applyReadableMetadata(List<String> keys, DataType produced) {
      metadata.set(new FileMetadata.Wanted(keys, produced));
    }

    @Override
    public ChangelogMode getChangelogMode() {
      return mode;
    }

    @Override
    public ScanRuntimeProvider getScanRuntimeProvider(ScanContext context) {
      FileMetadata.Wanted wanted = requireNonNull(metadata.get());
      BulkFormat<RowData, FileSourceSplit> format = reader.apply(context);
      Duration interval = options.get(SOURCE_MONITOR_INTERVAL);
      boolean keyed = schema.getPrimaryKey().isPresent();
      boolean inOrder = keyed || options.get(IN_ORDER);
      // The planner takes no parallelism for changes without a key.
      Integer parallelism =
          keyed || (interval != null && mode.containsOnly(RowKind.INSERT))
              ? Integer.valueOf(1)
              : null;
      if (interval == null) {
        return SourceProvider.of(
            FixedFiles.source(folder, wanted.addTo(format, context), inOrder), parallelism);
      }
      return SourceProvider.of(
          new WatchedSource(
              new Watch(
                  folder,
                  RecordFiles.of(format, (RowType) schema.toPhysicalRowDataType().getLogicalType()),
                  wanted.typed(),
                  interval,
                  options.get(QUIET_TIME),
                  inOrder)),
          parallelism);
    }

    @Override
    public DynamicTableSource copy() {
      return new Files(
          options, folder, schema, mode, reader, new AtomicReference<>(metadata.get()));
    }

    @Override
    public String asSummaryString() {
      return "Files";
    }
  }
}
