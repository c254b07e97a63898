package io.lancetier.formats.parquet;

import io.airlift.compress.Decompressor;
import io.airlift.compress.lz4.Lz4Decompressor;
import io.airlift.compress.snappy.SnappyDecompressor;
import io.airlift.compress.zstd.ZstdDecompressor;
import io.lancetier.engine.LakeException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.zip.GZIPInputStream;
import org.apache.commons.io.IOUtils;
import org.apache.parquet.bytes.BytesInput;
import org.apache.parquet.compression.CompressionCodecFactory;
import org.apache.parquet.hadoop.metadata.CompressionCodecName;

/** Decompresses pages. Parquet's own factory takes its codecs from Hadoop. */
final class ParquetCodecs implements CompressionCodecFactory {
  @Override
  public BytesInputDecompressor getDecompressor(CompressionCodecName codec) {
    return switch (codec) {
      case UNCOMPRESSED -> (Pages) (page, size) -> page;
      case GZIP ->
          (Pages)
              (page, size) -> {
                try (InputStream inflated = new GZIPInputStream(page.toInputStream())) {
                  return BytesInput.from(IOUtils.readFully(inflated, size));
                }
              };
      case SNAPPY -> with(new SnappyDecompressor());
      case ZSTD -> with(new ZstdDecompressor());
      case LZ4_RAW -> with(new Lz4Decompressor());
      default ->
          throw new LakeException(
              "it is compressed with " + codec + ". Save it with Snappy, gzip, zstd or LZ4_RAW.");
    };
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
