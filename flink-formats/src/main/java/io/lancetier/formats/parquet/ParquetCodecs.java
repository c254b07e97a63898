package io.lancetier.formats.parquet;

import io.airlift.compress.Decompressor;
import io.airlift.compress.MalformedInputException;
import io.airlift.compress.lz4.Lz4Decompressor;
import io.airlift.compress.lzo.LzoDecompressor;
import io.airlift.compress.snappy.SnappyDecompressor;
import io.airlift.compress.zstd.ZstdDecompressor;
import java.io.IOException;
import java.io.InputStream;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.zip.GZIPInputStream;
import org.apache.commons.io.IOUtils;
import org.apache.flink.util.function.FunctionWithException;
import org.apache.parquet.bytes.BytesInput;
import org.apache.parquet.compression.CompressionCodecFactory;
import org.apache.parquet.hadoop.metadata.CompressionCodecName;
import org.brotli.dec.BrotliInputStream;

/** Decompresses pages. Parquet's own factory takes its codecs from Hadoop. */
final class ParquetCodecs implements CompressionCodecFactory {
  @Override
  public BytesInputDecompressor getDecompressor(CompressionCodecName codec) {
    return switch (codec) {
      case UNCOMPRESSED -> (Pages) (page, size) -> page;
      case GZIP -> streamed(GZIPInputStream::new);
      case BROTLI -> streamed(BrotliInputStream::new);
      case SNAPPY -> with(new SnappyDecompressor());
      case ZSTD -> with(new ZstdDecompressor());
      case LZ4_RAW -> with(new Lz4Decompressor());
      case LZ4 -> framed(new Lz4Decompressor());
      case LZO -> framed(new LzoDecompressor());
    };
  }

  private static Pages streamed(
      FunctionWithException<InputStream, InputStream, IOException> codec) {
    return (page, size) -> {
      try (InputStream inflated = codec.apply(page.toInputStream())) {
        return BytesInput.from(IOUtils.readFully(inflated, size));
      }
    };
  }

  /**
   * Hadoop writes blocks, each with its plain size and then chunks with their packed sizes. Older
   * Arrow wrote a bare block under the same name, and only the sizes tell.
   */
  private static Pages framed(Decompressor codec) {
    return (page, size) -> {
      byte[] packed = page.toInputStream().readAllBytes();
      byte[] plain = new byte[size];
      return unframe(codec, ByteBuffer.wrap(packed), plain)
          ? BytesInput.from(plain)
          : with(codec).decompress(BytesInput.from(packed), size);
    };
  }

  private static boolean unframe(Decompressor codec, ByteBuffer packed, byte[] plain) {
    int done = 0;
    try {
      while (packed.hasRemaining()) {
        long end = done + Integer.toUnsignedLong(packed.getInt());
        while (done < end) {
          int length = packed.getInt();
          if (end > plain.length || length <= 0 || length > packed.remaining()) {
            return false;
          }
          done +=
              codec.decompress(
                  packed.array(),
                  packed.arrayOffset() + packed.position(),
                  length,
                  plain,
                  done,
                  (int) end - done);
          packed.position(packed.position() + length);
        }
      }
    } catch (BufferUnderflowException | MalformedInputException e) {
      return false;
    }
    return done == plain.length;
  }

  private static Pages with(Decompressor codec) {
    return (page, size) -> {
      byte[] packed = page.toInputStream().readAllBytes();
      byte[] plain = new byte[size];
      if (size > 0 && codec.decompress(packed, 0, packed.length, plain, 0, size) != size) {
        throw new IOException("a page is shorter than its header says");
      }
      return BytesInput.from(plain);
    };
  }

  @Override
  public BytesInputCompressor getCompressor(CompressionCodecName codec) {
    throw new UnsupportedOperationException("Parquet is only read");
  }

  @Override
  public void release() {}

  private interface Pages extends BytesInputDecompressor {
    @Override
    default void decompress(ByteBuffer page, int packedSize, ByteBuffer plain, int size) {
      throw new UnsupportedOperationException("Pages are read on the heap");
    }

    @Override
    default void release() {}
  }
}
