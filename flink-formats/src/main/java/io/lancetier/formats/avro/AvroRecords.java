package io.lancetier.formats.avro;

import io.lancetier.engine.LakeException;
import io.lancetier.formats.input.CutShortException;
import io.lancetier.formats.input.FileColumns;
import io.lancetier.formats.input.FileRecords;
import io.lancetier.formats.input.InputFile;
import io.lancetier.formats.value.Casts;
import java.io.EOFException;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.function.UnaryOperator;
import org.apache.avro.AvroRuntimeException;
import org.apache.avro.file.DataFileConstants;
import org.apache.avro.file.DataFileReader;
import org.apache.avro.file.SeekableInput;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericRecord;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.flink.core.fs.FSDataInputStream;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/** Reads one Avro file, a block at a time. */
public final class AvroRecords implements FileRecords {
  private final String file;
  private final RowType type;
  private final DataFileReader<GenericRecord> blocks;
  private final long length;
  private final int hash;
  private final AvroColumn own;
  private final UnaryOperator<Object> cast;
  private long number;
  private int size;

  private record Seekable(FSDataInputStream bytes, long length) implements SeekableInput {
    @Override
    public void seek(long position) throws IOException {
      bytes.seek(position);
    }

    @Override
    public long tell() throws IOException {
      return bytes.getPos();
    }

    @Override
    public int read(byte[] buffer, int offset, int count) throws IOException {
      return tell() >= length
          ? -1
          : bytes.read(buffer, offset, (int) Math.min(count, length - tell()));
    }

    @Override
    public void close() throws IOException {
      bytes.close();
    }
  }

  public static RowType columnsOf(InputFile file) throws IOException {
    try (DataFileReader<GenericRecord> blocks = open(file)) {
      return AvroColumn.ofRecord(blocks.getSchema(), List.of()).rowType();
    }
  }

  private static DataFileReader<GenericRecord> open(InputFile file) throws IOException {
    Seekable bytes = new Seekable(file.seekable(), file.length());
    try {
      return new DataFileReader<>(bytes, new GenericDatumReader<>());
    } catch (IOException | AvroRuntimeException e) {
      bytes.close();
      throw new CutShortException("Cannot read " + file.name() + " as Avro: " + e.getMessage(), e);
    }
  }

  public AvroRecords(InputFile input, RowType type, boolean inferred) throws IOException {
    this.file = input.name();
    this.type = type;
    length = input.length();
    blocks = open(input);
    try (FSDataInputStream header = input.seekable()) {
      header.seek(blocks.previousSync() - DataFileConstants.SYNC_SIZE);
      hash = Arrays.hashCode(header.readNBytes(DataFileConstants.SYNC_SIZE));
      own = AvroColumn.ofRecord(blocks.getSchema(), type.getFieldNames());
      FileColumns.check(file, own.rowType().getFieldNames(), type, inferred);
    } catch (LakeException | IOException e) {
      blocks.close();
      throw e;
    }
    cast = Casts.row(own.rowType(), type, "", 1, inferred);
  }

  @Override
  public @Nullable RowData read() throws IOException {
    GenericRecord record;
    try {
      if (!blocks.hasNext()) {
        // The library takes the end of the file within a block for that of its records.
        if (blocks.previousSync() != length) {
          throw new EOFException("it ends within a block");
        }
        return null;
      }
      size = (int) (blocks.getBlockSize() / Math.max(1, blocks.getBlockCount()));
      record = blocks.next();
    } catch (EOFException | RuntimeException | LinkageError e) {
      throw new CutShortException(
          "Cannot read %s as Avro after row %d: %s"
              .formatted(file, number, ExceptionUtils.getRootCauseMessage(e)),
          e);
    }
    number++;

    return AvroMessages.row(record, own, cast, type, () -> " (" + file + ", row " + number + ")");
  }

  @Override
  public int size() {
    return size;
  }

  /** That of the header's last bytes, which are random and so stand for the file. */
  @Override
  public int textHash() {
    return hash;
  }

  @Override
  public void close() throws IOException {
    blocks.close();
  }
}
