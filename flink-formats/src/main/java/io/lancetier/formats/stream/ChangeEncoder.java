package io.lancetier.formats.stream;

import io.lancetier.flink.LanceTypes;
import io.lancetier.formats.change.Change;
import io.lancetier.formats.change.Message;
import io.lancetier.formats.value.BadRecords;
import io.lancetier.formats.value.RowTypes;
import io.lancetier.lake.write.BadRowException;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.binary.BinaryRowData;
import org.apache.flink.table.data.binary.BinarySegmentUtils;
import org.apache.flink.table.runtime.typeutils.RowDataSerializer;
import org.apache.flink.table.types.logical.RowType;

/** Makes the {@link ChangeEvent}s of one table. */
final class ChangeEncoder {
  private static final byte[] NO_ROW = {};

  private final String table;
  private final RowDataSerializer rows;

  ChangeEncoder(String table, RowType type) {
    this.table = table;

    this.rows = new RowDataSerializer((RowType) RowTypes.nullable(LanceTypes.serializable(type)));
  }

  ChangeEvent pack(Change change, Message message) {
    RowData row = change.row();
    BadRowException bad = change.bad();
    return new ChangeEvent(
        table,
        row == null ? NO_ROW : bytesOf(row),
        change.unchanged().toByteArray(),
        change.link(),
        bad == null
            ? null
            : BadRecords.pack(bad, message.place(), bad.record().orElse(message.text())));
  }

  /** The bytes of a row. */
  byte[] bytesOf(RowData row) {
    BinaryRowData binary = rows.toBinaryRow(row);
    return BinarySegmentUtils.copyToBytes(
        binary.getSegments(), binary.getOffset(), binary.getSizeInBytes());
  }
}
