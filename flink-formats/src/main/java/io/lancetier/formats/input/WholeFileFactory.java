package io.lancetier.formats.input;

import static java.util.Objects.requireNonNull;

import io.lancetier.formats.value.BadRecords;
import io.lancetier.formats.value.Lossless;
import io.lancetier.lake.write.BadRowException;
import java.io.IOException;
import java.io.InputStream;
import java.util.Set;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.connector.file.table.factories.BulkReaderFormatFactory;
import org.apache.flink.connector.file.table.format.BulkDecodingFormat;
import org.apache.flink.core.fs.FileStatus;
import org.apache.flink.core.fs.Path;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.factories.DynamicTableFactory;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.VarBinaryType;
import org.apache.flink.table.types.logical.VarCharType;
import org.jspecify.annotations.Nullable;

/** One row for each file, with its path below the source's and its bytes as they are stored. */
public final class WholeFileFactory extends NamedFormat implements BulkReaderFormatFactory {
  public static final String ID = PREFIX + "whole-file";

  public static final RowType COLUMNS =
      RowType.of(
          new LogicalType[] {VarCharType.STRING_TYPE, new VarBinaryType(VarBinaryType.MAX_LENGTH)},
          new String[] {"path", "bytes"});

  /** Stands before each path. */
  public static final ConfigOption<String> PATH_PREFIX =
      ConfigOptions.key("path-prefix").stringType().defaultValue("");

  private static final int MAX_BYTES = 128 << 20;

  public WholeFileFactory() {
    super(ID, Set.of(Lossless.INFERRED, PATH_PREFIX));
  }

  @Override
  public BulkDecodingFormat<RowData> createDecodingFormat(
      DynamicTableFactory.Context context, ReadableConfig options) {
    for (RowType.RowField column :
        BadRecords.declared(context.getPhysicalRowDataType()).getFields()) {
      if (!hasColumn(column.getName(), column.getType())) {
        throw new ValidationException(ID + " has only the columns path STRING and bytes BYTES.");
      }
    }
    Path root = new Path(requireNonNull(context.getCatalogTable().getOptions().get("path")));
    String prefix = options.get(PATH_PREFIX);
    return FileFormatAdapter.of(
        FileFormatAdapter.Layout.OPAQUE,
        (file, type) -> new WholeFile(file, prefix + nameOf(file.path(), root), type));
  }

  public static boolean hasColumn(String name, LogicalType type) {
    return COLUMNS.getFields().contains(new RowType.RowField(name, type.copy(true)));
  }

  /** The prefix with which the paths of the files at {@code root} are absolute. */
  public static String absolutePrefix(Path root) throws IOException {
    FileStatus top = root.getFileSystem().getFileStatus(root);
    Path folder = top.isDir() ? top.getPath() : top.getPath().getParent();
    return withSlash(folder.toString().replaceFirst("^file:", ""));
  }

  private static String nameOf(Path file, Path root) {
    String folder = withSlash(root.getPath());
    return file.getPath().startsWith(folder)
        ? file.getPath().substring(folder.length())
        : file.getPath().equals(root.getPath()) ? file.getName() : file.getPath();
  }

  private static String withSlash(String folder) {
    return folder.endsWith("/") ? folder : folder + "/";
  }

  private static final class WholeFile implements FileRecords {
    private final InputFile file;
    private final String path;
    private final RowType type;
    private boolean done;

    WholeFile(InputFile file, String path, RowType type) {
      this.path = path;
      this.file = file;
      this.type = type;
    }

    @Override
    public @Nullable RowData read() throws IOException {
      if (done) {
        return null;
      }
      done = true;
      if (file.length() > MAX_BYTES) {
        return BadRecords.carry(
            type,
            new BadRowException("bytes", "the file has more than " + (MAX_BYTES >> 20) + " MiB"),
            " (" + file.name() + ")",
            file.name());
      }
      GenericRowData row = new GenericRowData(type.getFieldCount() + 1);
      for (int i = 0; i < type.getFieldCount(); i++) {
        if (type.getFieldNames().get(i).equals("path")) {
          row.setField(i, StringData.fromString(path));
        } else {
          try (InputStream bytes = file.stored()) {
            row.setField(i, bytes.readAllBytes());
          }
        }
      }
      return row;
    }

    @Override
    public int size() {
      return MAX_BYTES;
    }

    @Override
    public int textHash() {
      return 0;
    }

    @Override
    public void close() {}
  }
}
