package io.lancetier.formats.parquet;

import io.lancetier.engine.Scratch;
import io.lancetier.formats.input.CutShortException;
import io.lancetier.formats.input.InputFile;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import org.apache.flink.core.fs.FSDataInputStream;
import org.apache.flink.core.fs.Path;
import org.apache.parquet.ParquetReadOptions;
import org.apache.parquet.conf.PlainParquetConfiguration;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.io.DelegatingSeekableInputStream;
import org.apache.parquet.io.SeekableInputStream;
import org.jspecify.annotations.Nullable;

/**
 * An open Parquet file. A gzipped one is inflated to local disk first, since its footer is at the
 * end.
 */
final class ParquetFile implements Closeable {
  private final @Nullable Scratch scratch;
  private final ParquetFileReader reader;
  private final WriterDialect writer;

  ParquetFile(InputFile file) throws IOException {
    Scratch folder = file.isCompressed() ? new Scratch(null) : null;
    try {
      reader =
          ParquetFileReader.open(
              new Seekable(folder == null ? file : inflate(file, folder)),
              ParquetReadOptions.builder(new PlainParquetConfiguration())
                  .withCodecFactory(new ParquetCodecs())
                  .usePageChecksumVerification(true)
                  .build());
    } catch (IOException | RuntimeException e) {
      if (folder != null) {
        folder.close();
      }
      // The footer comes last, so a file without one may be half written.
      throw new CutShortException(
          "Cannot read " + file.name() + " as Parquet: " + e.getMessage(), e);
    }
    scratch = folder;
    writer = new WriterDialect(reader.getFileMetaData().getKeyValueMetaData());
  }

  WriterDialect writer() {
    return writer;
  }

  private static InputFile inflate(InputFile file, Scratch folder) throws IOException {
    try (InputStream bytes = file.inflated()) {
      Files.copy(bytes, folder.path().resolve("inflated"));
    }
    return new InputFile(new Path(folder.path().resolve("inflated").toUri()));
  }

  ParquetFileReader reader() {
    return reader;
  }

  private record Seekable(InputFile file) implements org.apache.parquet.io.InputFile {
    @Override
    public long getLength() throws IOException {
      return file.length();
    }

    @Override
    public SeekableInputStream newStream() throws IOException {
      FSDataInputStream stream = file.seekable();
      return new DelegatingSeekableInputStream(stream) {
        @Override
        public long getPos() throws IOException {
          return stream.getPos();
        }

        @Override
        public void seek(long position) throws IOException {
          stream.seek(position);
        }
      };
    }

    @Override
    public String toString() {
      return "the file";
    }
  }

  @Override
  public void close() throws IOException {
    try (scratch) {
      reader.close();
    }
  }
}
