package io.lancetier.formats.input;

import io.lancetier.engine.LakeException;
import io.lancetier.formats.value.InputText;
import java.io.BufferedInputStream;
import java.io.BufferedReader;
import java.io.EOFException;
import java.io.FilterReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.Reader;
import java.util.Locale;
import java.util.zip.CRC32C;
import java.util.zip.CheckedInputStream;
import java.util.zip.ZipException;
import org.apache.commons.io.IOUtils;
import org.apache.commons.io.input.BoundedInputStream;
import org.apache.commons.lang3.StringUtils;
import org.apache.flink.api.common.io.compression.InflaterInputStreamFactory;
import org.apache.flink.connector.file.src.compression.StandardDeCompressors;
import org.apache.flink.core.fs.FSDataInputStream;
import org.apache.flink.core.fs.Path;
import org.jspecify.annotations.Nullable;

/** One file of a source, on any of Flink's file systems. */
public final class InputFile {
  private static final long WHOLE = -1;

  private final Path path;
  private final long limit;
  private @Nullable LineEnds ends;

  public InputFile(Path path) {
    this(path, WHOLE);
  }

  /** The first {@code limit} bytes of a file that may still be growing. */
  InputFile(Path path, long limit) {
    this.path = path;
    this.limit = limit;
  }

  public Path path() {
    return path;
  }

  public String name() {
    return path.getPath();
  }

  private @Nullable InflaterInputStreamFactory<?> inflater() {
    return StandardDeCompressors.getDecompressorForFileName(path.getName());
  }

  public boolean isCompressed() {
    return inflater() != null;
  }

  /** The extension before that of the compression, in lower case. */
  public String extension() {
    String name = path.getName().toLowerCase(Locale.ROOT);
    return StringUtils.substringAfterLast(
        isCompressed() ? StringUtils.substringBeforeLast(name, ".") : name, '.');
  }

  public long length() throws IOException {
    return limit == WHOLE ? path.getFileSystem().getFileStatus(path).getLen() : limit;
  }

  public FSDataInputStream seekable() throws IOException {
    return path.getFileSystem().open(path);
  }

  /** The bytes as they are stored. */
  public InputStream stored() throws IOException {
    return limit == WHOLE
        ? seekable()
        : BoundedInputStream.builder().setInputStream(seekable()).setMaxCount(limit).get();
  }

  int checksum() throws IOException {
    try (CheckedInputStream bytes = new CheckedInputStream(stored(), new CRC32C())) {
      bytes.transferTo(OutputStream.nullOutputStream());
      return (int) bytes.getChecksum().getValue();
    }
  }

  public InputStream inflated() throws IOException {
    InputStream stored = stored();
    InflaterInputStreamFactory<?> inflater = inflater();
    try {
      return inflater == null ? stored : inflater.create(new BufferedInputStream(stored));
    } catch (IOException e) {
      stored.close();
      throw damaged(e);
    }
  }

  public BufferedReader text() throws IOException {
    BufferedReader text = InputText.open(inflated());
    // Each record of such a file would be a bad row, which can be skipped unseen.
    if (peek(text, 2).equals(InputText.MALFORMED.repeat(2))) {
      text.close();
      throw new LakeException(
          name()
              + " is not UTF-8 text. Save it as UTF-8; from UTF-16, with iconv -f utf-16 -t"
              + " utf-8.");
    }
    if (limit == WHOLE) {
      return text;
    }
    ends = new LineEnds(text);
    return new BufferedReader(ends);
  }

  /** The start of the file's {@code text}, which is then read again. */
  public String peek(BufferedReader text, int chars) throws IOException {
    try {
      char[] head = new char[chars];
      text.mark(chars);
      int length = IOUtils.read(text, head);
      text.reset();
      return new String(head, 0, length);
    } catch (EOFException | ZipException e) {
      text.close();
      throw damaged(e);
    }
  }

  /** The text, for a format with a record on each line. */
  Reader lines() throws IOException {
    return InputText.limitLines(text(), name());
  }

  /** Whether a growing file's text has been read to its end, which is not that of a line. */
  public boolean endsInLine() {
    return ends != null && ends.ended && !ends.lastIsBreak;
  }

  /** The same, where that line is the first. */
  boolean endsInFirstLine() {
    return ends != null && ends.ended && !ends.anyBreak;
  }

  /** For a heap that ran out while the file was read. */
  public LakeException tooLarge(OutOfMemoryError cause) {
    return new LakeException(
        name()
            + " has a record that is too large for the memory that is left. "
            + InputText.largerHeap(),
        cause);
  }

  LakeException damaged(IOException cause) {
    String message = name() + " is cut short, or not compressed as its name says: " + cause;
    return cause instanceof EOFException
        ? new CutShortException(message, cause)
        : new LakeException(message, cause);
  }

  private static final class LineEnds extends FilterReader {
    private boolean ended;
    private boolean anyBreak;
    private boolean lastIsBreak = true;

    LineEnds(Reader text) {
      super(text);
    }

    @Override
    public int read(char[] buffer, int offset, int length) throws IOException {
      int count = super.read(buffer, offset, length);
      ended |= count < 0;
      for (int i = anyBreak ? Math.max(0, count - 1) : 0; i < count; i++) {
        lastIsBreak = buffer[offset + i] == '\n' || buffer[offset + i] == '\r';
        anyBreak |= lastIsBreak;
      }
      return count;
    }
  }
}
