package io.lancetier.formats.parquet;

import static java.util.Objects.requireNonNull;

import io.lancetier.engine.LakeException;
import io.lancetier.formats.input.FileColumns;
import io.lancetier.formats.input.FileRecords;
import io.lancetier.formats.input.InputFile;
import io.lancetier.formats.value.BadRecords;
import io.lancetier.formats.value.Casts;
import io.lancetier.formats.value.NameMatch;
import io.lancetier.lake.write.BadRowException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.parquet.column.page.PageReadStore;
import org.apache.parquet.hadoop.metadata.BlockMetaData;
import org.apache.parquet.io.ColumnIOFactory;
import org.apache.parquet.io.RecordReader;
import org.apache.parquet.io.api.GroupConverter;
import org.apache.parquet.io.api.RecordMaterializer;
import org.apache.parquet.schema.MessageType;
import org.apache.parquet.schema.PrimitiveType;
import org.jspecify.annotations.Nullable;

/** Reads one Parquet file, a row group at a time. */
public final class ParquetRecords implements FileRecords {
  private final ParquetFile parquet;
  private final String file;
  private final RowType type;
  private final MessageType selected;
  private final Rows rows;
  private final UnaryOperator<Object> cast;
  private final int footerHash;
  private @Nullable PageReadStore pages;
  private @Nullable RecordReader<RowData> group;
  private long leftInGroup;
  private long number;
  private int size;

  /** Makes rows of the file's own types. */
  private static final class Rows extends RecordMaterializer<RowData> {
    private RowData current = new GenericRowData(0);
    private final ParquetColumn record;

    Rows(MessageType schema, WriterDialect writer) {
      record = ParquetColumn.ofRecord(schema, row -> current = (RowData) row, writer);
    }

    RowType type() {
      return (RowType) record.type();
    }

    @Override
    public RowData getCurrentRecord() {
      return current;
    }

    @Override
    public GroupConverter getRootConverter() {
      return record.converter().asGroupConverter();
    }
  }

  public static RowType columnsOf(InputFile file) throws IOException {
    try (ParquetFile parquet = new ParquetFile(file)) {
      return new Rows(parquet.reader().getFileMetaData().getSchema(), parquet.writer()).type();
    }
  }

  /** The columns with INT96 times that nanoseconds cannot reach. Only their values tell. */
  public static List<String> columnsWithFarTimes(InputFile file) throws IOException {
    List<RowType.RowField> suspects;
    try (ParquetFile parquet = new ParquetFile(file)) {
      MessageType schema = parquet.reader().getFileMetaData().getSchema();
      List<RowType.RowField> columns = new Rows(schema, parquet.writer()).type().getFields();
      suspects =
          schema.getColumns().stream()
              .filter(
                  leaf ->
                      leaf.getPrimitiveType().getPrimitiveTypeName()
                              == PrimitiveType.PrimitiveTypeName.INT96
                          && parquet.writer().int96Digits() > 6)
              .map(leaf -> columns.get(schema.getFieldIndex(leaf.getPath()[0])))
              .distinct()
              .toList();
    }
    List<String> far = new ArrayList<>();
    for (RowType.RowField column : suspects) {
      try (ParquetRecords rows = new ParquetRecords(file, new RowType(List.of(column)), false)) {
        boolean more = true;
        while (more && !rows.parquet.writer().sawFarTime()) {
          more = rows.read() != null;
        }
        if (more) {
          far.add(column.getName());
        }
      }
    }
    return far;
  }

  public ParquetRecords(InputFile input, RowType type, boolean inferred) throws IOException {
    this.file = input.name();
    this.type = type;
    parquet = new ParquetFile(input);
    MessageType all = parquet.reader().getFileMetaData().getSchema();
    List<String> names = new Rows(all, parquet.writer()).type().getFieldNames();
    int[] places = new NameMatch(type.getFieldNames()).places(names);
    selected =
        new MessageType(
            all.getName(),
            IntStream.range(0, names.size())
                .filter(i -> inferred || ArrayUtils.contains(places, i))
                .mapToObj(all::getType)
                .toList());
    try {
      FileColumns.check(file, names, type, inferred);
    } catch (LakeException e) {
      parquet.close();
      throw e;
    }
    parquet.reader().setRequestedSchema(selected);
    rows = new Rows(selected, parquet.writer());
    cast = Casts.row(rows.type(), type, "", 1, inferred);
    footerHash =
        parquet.reader().getRowGroups().stream()
            .map(block -> List.of(block.getRowCount(), block.getCompressedSize()))
            .toList()
            .hashCode();
    for (BlockMetaData block : parquet.reader().getRowGroups()) {
      size = (int) Math.max(size, block.getTotalByteSize() / Math.max(1, block.getRowCount()));
    }
  }

  @Override
  public @Nullable RowData read() throws IOException {
    RowData stored;
    try {
      while (leftInGroup == 0) {
        if (pages != null) {
          pages.close();
        }
        group = null;
        pages = parquet.reader().readNextRowGroup();
        if (pages == null) {
          return null;
        }
        leftInGroup = pages.getRowCount();
        group = new ColumnIOFactory().getColumnIO(selected).getRecordReader(pages, rows);
      }
      stored = requireNonNull(group).read();
    } catch (RuntimeException | LinkageError e) {
      throw new LakeException(
          "Cannot read %s as Parquet after row %d: %s"
              .formatted(
                  file,
                  number,
                  org.apache.commons.lang3.exception.ExceptionUtils.getRootCauseMessage(e)),
          e);
    }
    leftInGroup--;
    number++;
    try {
      return (RowData) cast.apply(stored);
    } catch (BadRowException e) {
      return BadRecords.carry(type, e, " (" + file + ", row " + number + ")", stored, rows.type());
    }
  }

  @Override
  public int size() {
    return size;
  }

  /** No row of such a file is mended in place, so the layout of the whole stands for each. */
  @Override
  public int textHash() {
    return footerHash;
  }

  @Override
  public void close() throws IOException {
    parquet.close();
  }
}
