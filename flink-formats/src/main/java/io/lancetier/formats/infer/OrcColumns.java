package io.lancetier.formats.infer;

import com.google.protobuf.ByteString;
import com.google.protobuf.CodedInputStream;
import com.google.protobuf.UnknownFieldSet;
import io.airlift.compress.Decompressor;
import io.airlift.compress.lz4.Lz4Decompressor;
import io.airlift.compress.lzo.LzoDecompressor;
import io.airlift.compress.snappy.SnappyDecompressor;
import io.lancetier.engine.LakeException;
import io.lancetier.engine.schema.SchemaRules;
import io.lancetier.formats.input.InputFile;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.zip.Inflater;
import java.util.zip.InflaterInputStream;
import org.apache.commons.io.IOUtils;
import org.apache.flink.core.fs.FSDataInputStream;
import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.flink.table.types.logical.BooleanType;
import org.apache.flink.table.types.logical.DateType;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.DoubleType;
import org.apache.flink.table.types.logical.FloatType;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.MapType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.SmallIntType;
import org.apache.flink.table.types.logical.TimestampType;
import org.apache.flink.table.types.logical.TinyIntType;
import org.apache.flink.table.types.logical.VarBinaryType;
import org.apache.flink.table.types.logical.VarCharType;

/**
 * Reads the columns from an ORC file's footer. ORC's own library needs Hadoop for that, so only the
 * rows are left to it.
 */
public final class OrcColumns {
  private static final int MOST_FOOTER_BYTES = 64 << 20;
  private static final int CHUNK_HEADER_BYTES = 3;

  private OrcColumns() {}

  public static RowType of(InputFile file) throws IOException {
    try (FSDataInputStream in = file.seekable()) {
      long end = file.length() - 1;
      int scriptBytes = Byte.toUnsignedInt(read(in, end, 1)[0]);
      UnknownFieldSet script = UnknownFieldSet.parseFrom(read(in, end - scriptBytes, scriptBytes));
      long footerBytes = number(script, 1, -1);
      byte[] footer =
          inflate(
              read(in, end - scriptBytes - footerBytes, footerBytes),
              (int) number(script, 2, 0),
              (int) Math.min(MOST_FOOTER_BYTES, number(script, 3, 0)));
      List<UnknownFieldSet> types = new ArrayList<>();
      for (ByteString type :
          UnknownFieldSet.parseFrom(footer).getField(4).getLengthDelimitedList()) {
        types.add(UnknownFieldSet.parseFrom(type));
      }
      return (RowType) typeAt(types, 0, 0);
    } catch (IOException | RuntimeException e) {
      throw new LakeException(
          "Cannot read the columns of " + file.name() + " as ORC: " + e.getMessage(), e);
    }
  }

  private static byte[] read(FSDataInputStream in, long from, long length) throws IOException {
    if (from < 0 || length < 0 || length > MOST_FOOTER_BYTES) {
      throw new IOException("it has no footer");
    }
    in.seek(from);
    return IOUtils.readFully(in, (int) length);
  }

  private static long number(UnknownFieldSet message, int field, long absent) {
    return message.getField(field).getVarintList().stream().findFirst().orElse(absent);
  }

  /** Each chunk starts with twice its length, plus one if it is stored as it is. */
  private static byte[] inflate(byte[] packed, int codec, int chunkBytes) throws IOException {
    if (codec == 0) {
      return packed;
    }
    ByteArrayOutputStream plain = new ByteArrayOutputStream();
    for (int at = 0; at < packed.length && plain.size() < MOST_FOOTER_BYTES; ) {
      int header =
          Byte.toUnsignedInt(packed[at])
              | Byte.toUnsignedInt(packed[at + 1]) << 8
              | Byte.toUnsignedInt(packed[at + 2]) << 16;
      byte[] chunk =
          Arrays.copyOfRange(packed, at + CHUNK_HEADER_BYTES, at + CHUNK_HEADER_BYTES + header / 2);
      plain.write(header % 2 == 1 ? chunk : inflateChunk(chunk, codec, chunkBytes));
      at += CHUNK_HEADER_BYTES + chunk.length;
    }
    return plain.toByteArray();
  }

  private static byte[] inflateChunk(byte[] chunk, int codec, int most) throws IOException {
    if (codec == 1) {
      return new InflaterInputStream(
              new ByteArrayInputStream(Arrays.copyOf(chunk, chunk.length + 1)), new Inflater(true))
          .readNBytes(most);
    }
    Decompressor library =
        switch (codec) {
          case 2 -> new SnappyDecompressor();
          case 3 -> new LzoDecompressor();
          case 4 -> new Lz4Decompressor();
          default ->
              throw new IOException(
                  "Flink's ORC format reads zlib, Snappy, LZO and LZ4, and the file has another"
                      + " compression, such as zstd");
        };
    byte[] plain = new byte[most];
    return Arrays.copyOf(plain, library.decompress(chunk, 0, chunk.length, plain, 0, most));
  }

  private static LogicalType typeAt(List<UnknownFieldSet> types, int id, int depth)
      throws IOException {
    if (depth > SchemaRules.MAX_DEPTH) {
      throw new IOException("a column is nested deeper than " + SchemaRules.MAX_DEPTH + " levels");
    }
    UnknownFieldSet type = types.get(id);
    List<LogicalType> children = new ArrayList<>();
    for (CodedInputStream ids =
            ByteString.copyFrom(type.getField(2).getLengthDelimitedList()).newCodedInput();
        !ids.isAtEnd(); ) {
      children.add(typeAt(types, ids.readUInt32(), depth + 1));
    }
    return switch ((int) number(type, 1, 0)) {
      case 0 -> new BooleanType();
      case 1 -> new TinyIntType();
      case 2 -> new SmallIntType();
      case 3 -> new IntType();
      case 4 -> new BigIntType();
      case 5 -> new FloatType();
      case 6 -> new DoubleType();
      case 7, 16, 17 -> VarCharType.STRING_TYPE;
      case 8 -> new VarBinaryType(VarBinaryType.MAX_LENGTH);
      case 9 -> new TimestampType(9);
      case 10 -> new ArrayType(children.get(0));
      case 11 -> new MapType(children.get(0), children.get(1));
      case 12 ->
          RowType.of(
              children.toArray(LogicalType[]::new),
              type.getField(3).getLengthDelimitedList().stream()
                  .map(ByteString::toStringUtf8)
                  .toArray(String[]::new));
      case 14 ->
          new DecimalType(
              (int) number(type, 5, DecimalType.MAX_PRECISION), (int) number(type, 6, 10));
      case 15 -> new DateType();
      default ->
          throw new IOException(
              "it has a union or a time with a zone, which Flink's ORC format does not read");
    };
  }
}
