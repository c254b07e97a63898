package io.lancetier.formats.stream;

import io.lancetier.flink.LanceTypes;
import io.lancetier.flink.RowMapper;
import io.lancetier.flink.SinkRows;
import io.lancetier.formats.change.Change;
import io.lancetier.formats.change.Message;
import io.lancetier.formats.value.BadRecords;
import io.lancetier.lake.write.BadRowException;
import java.util.BitSet;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple5;
import org.apache.flink.core.memory.MemorySegmentFactory;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.binary.BinaryRowData;
import org.apache.flink.table.data.binary.BinarySegmentUtils;
import org.apache.flink.table.runtime.typeutils.RowDataSerializer;
import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.MapType;
import org.apache.flink.table.types.logical.RowType;

/**
 * Carries changes from their reader to the sink: a description of the table, a binary row, the
 * unchanged columns, the link, and what was wrong.
 */
public final class ChangeRecords {
  /** The type of the stream. */
  public static final TypeInformation<Tuple5<String, byte[], byte[], String, String>> TYPE =
      Types.TUPLE(
          Types.STRING,
          Types.PRIMITIVE_ARRAY(Types.BYTE),
          Types.PRIMITIVE_ARRAY(Types.BYTE),
          Types.STRING,
          Types.STRING);

  private static final byte[] NO_ROW = {};

  private final String table;
  private final RowDataSerializer rows;

  ChangeRecords(String table, RowType type) {
    this.table = table;
    // The sink checks for nulls, and says where they are.
    this.rows = new RowDataSerializer((RowType) nullable(LanceTypes.serializable(type)));
  }

  /** {@code type} with nulls allowed at every depth. */
  public static LogicalType nullable(LogicalType type) {
    if (type instanceof RowType row) {
      return new RowType(
          row.getFields().stream()
              .map(field -> new RowType.RowField(field.getName(), nullable(field.getType())))
              .toList());
    }
    if (type instanceof ArrayType array) {
      return new ArrayType(nullable(array.getElementType()));
    }
    return type instanceof MapType map
        ? new MapType(nullable(map.getKeyType()), nullable(map.getValueType()))
        : type.copy(true);
  }

  Tuple5<String, byte[], byte[], String, String> pack(Change change, Message message) {
    RowData row = change.row();
    BadRowException bad = change.bad();
    return Tuple5.of(
        table,
        row == null ? NO_ROW : bytesOf(row),
        change.unchanged().toByteArray(),
        change.link(),
        bad == null
            ? null
            : BadRecords.pack(bad, message.place(), bad.record().orElse(message.text())));
  }

  /** Whether the record has neither a row nor a problem, as for a truncate. */
  static boolean isEmpty(Tuple5<String, byte[], byte[], String, String> record) {
    return record.f4 == null && record.f1.length == 0;
  }

  /** The bytes of a row. */
  byte[] bytesOf(RowData row) {
    BinaryRowData binary = rows.toBinaryRow(row);
    return BinarySegmentUtils.copyToBytes(
        binary.getSegments(), binary.getOffset(), binary.getSizeInBytes());
  }

  /** The row as the sink takes it. */
  static RowData unpack(Tuple5<String, byte[], byte[], String, String> record, int columns) {
    if (record.f4 != null) {
      return SinkRows.unreadable(BadRecords.unpack(record.f4));
    }
    if (record.f1.length == 0) {
      return SinkRows.truncate();
    }
    BinaryRowData row = new BinaryRowData(columns);
    row.pointTo(MemorySegmentFactory.wrap(record.f1), 0, record.f1.length);
    return record.f2.length == 0 && record.f3 == null
        ? row
        : SinkRows.partial(row, BitSet.valueOf(record.f2), record.f3);
  }

  /** The mapper of a sink of one table. */
  public static RowMapper<Tuple5<String, byte[], byte[], String, String>> mapper(int columns) {
    return record -> {
      if (record.f4 != null) {
        throw BadRecords.unpack(record.f4);
      }
      return unpack(record, columns);
    };
  }
}
