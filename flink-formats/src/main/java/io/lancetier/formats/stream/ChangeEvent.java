package io.lancetier.formats.stream;

import io.lancetier.flink.RowMapper;
import io.lancetier.flink.SinkRows;
import io.lancetier.formats.value.BadRecords;
import java.io.IOException;
import java.util.BitSet;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeutils.SimpleTypeSerializerSnapshot;
import org.apache.flink.api.common.typeutils.TypeSerializerSnapshot;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputView;
import org.apache.flink.core.memory.MemorySegmentFactory;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.binary.BinaryRowData;
import org.jspecify.annotations.Nullable;

/**
 * A change on its way from its reader to the sink.
 *
 * @param table a {@link MirroredTable} as JSON; empty if the columns are declared, or the record
 *     names no table
 * @param row a binary row; empty for a truncate or a bad record
 * @param unchanged the bits of the columns that keep their stored values
 * @param link joins the delete and the insert of a changed key
 * @param problem what was wrong, as {@link BadRecords} packs it
 */
@SuppressWarnings("ArrayRecordComponent")
public record ChangeEvent(
    String table, byte[] row, byte[] unchanged, @Nullable String link, @Nullable String problem) {
  public static final TypeInformation<ChangeEvent> TYPE =
      new Serializer().typeOf(ChangeEvent.class);

  /** The mapper of a sink of one table. */
  public static RowMapper<ChangeEvent> mapper(int columns) {
    return event -> event.rowOf(columns);
  }

  /** Its row, or what was wrong as an exception. */
  public RowData rowOf(int columns) {
    if (problem != null) {
      throw BadRecords.unpack(problem);
    }
    return toRow(columns);
  }

  /** Whether it has neither a row nor a problem, as a truncate. */
  boolean isEmpty() {
    return problem == null && row.length == 0;
  }

  /** The row as the sink takes it. */
  RowData toRow(int columns) {
    if (problem != null) {
      return SinkRows.unreadable(BadRecords.unpack(problem));
    }
    if (row.length == 0) {
      return SinkRows.truncate();
    }
    BinaryRowData values = new BinaryRowData(columns);
    values.pointTo(MemorySegmentFactory.wrap(row), 0, row.length);
    return unchanged.length == 0 && link == null
        ? values
        : SinkRows.partial(values, BitSet.valueOf(unchanged), link);
  }

  /** Flink makes one by its name. */
  public static final class Layout extends SimpleTypeSerializerSnapshot<ChangeEvent> {
    public Layout() {
      super(Serializer::new);
    }
  }

  static final class Serializer extends RecordSerializer<ChangeEvent> {
    private static final long serialVersionUID = 1L;

    @Override
    public void serialize(ChangeEvent change, DataOutputView out) throws IOException {
      TEXT.serialize(change.table, out);
      BYTES.serialize(change.row, out);
      BYTES.serialize(change.unchanged, out);
      TEXT.serialize(change.link, out);
      TEXT.serialize(change.problem, out);
    }

    @Override
    public ChangeEvent deserialize(DataInputView in) throws IOException {
      return new ChangeEvent(
          TEXT.deserialize(in),
          BYTES.deserialize(in),
          BYTES.deserialize(in),
          TEXT.deserialize(in),
          TEXT.deserialize(in));
    }

    @Override
    public TypeSerializerSnapshot<ChangeEvent> snapshotConfiguration() {
      return new Layout();
    }
  }
}
