package io.lancetier.formats.input;

import io.lancetier.formats.value.BadRecords;
import io.lancetier.formats.value.InputText;
import java.io.IOException;
import java.io.Serializable;
import java.util.List;
import org.apache.flink.api.common.serialization.DeserializationSchema;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.format.DecodingFormat;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.Collector;
import org.jspecify.annotations.Nullable;

/** Lets a reader of one record's text serve a connector of messages, such as Kafka's. */
public record MessageFormat(ChangelogMode mode, Opener opener)
    implements DecodingFormat<DeserializationSchema<RowData>> {
  /** Makes what gives a message's rows. That is for one thread. */
  public interface Opener extends Serializable {
    Decoder open(RowType declared);
  }

  /** Reads one message. */
  public interface Decoder {
    List<RowData> rows(byte[] message) throws IOException;
  }

  /** Reads one message of text. */
  public interface TextDecoder extends Decoder {
    List<RowData> rows(String text) throws IOException;

    @Override
    default List<RowData> rows(byte[] message) throws IOException {
      return rows(InputText.decode(message));
    }
  }

  @Override
  public DeserializationSchema<RowData> createRuntimeDecoder(
      DynamicTableSource.Context source, DataType type) {
    boolean carried = BadRecords.areCarriedIn(type);
    boolean inserts = mode.containsOnly(RowKind.INSERT);
    if (carried && !inserts) {
      throw new ValidationException("Change events take no column " + BadRecords.COLUMN + ".");
    }
    return new Messages(
        opener, BadRecords.declared(type), inserts && !carried, source.createTypeInformation(type));
  }

  @Override
  public ChangelogMode getChangelogMode() {
    return mode;
  }

  private static final class Messages implements DeserializationSchema<RowData> {
    private static final long serialVersionUID = 1L;

    private final Opener opener;
    private final RowType declared;
    private final boolean failsOnBad;
    private final TypeInformation<RowData> produced;
    private transient @Nullable Decoder decoder;

    Messages(
        Opener opener, RowType declared, boolean failsOnBad, TypeInformation<RowData> produced) {
      this.failsOnBad = failsOnBad;
      this.opener = opener;
      this.declared = declared;
      this.produced = produced;
    }

    @Override
    public void deserialize(byte @Nullable [] message, Collector<RowData> out) throws IOException {
      decoder = decoder != null ? decoder : opener.open(declared);
      for (RowData row : message == null ? List.<RowData>of() : decoder.rows(message)) {
        out.collect(failsOnBad ? BadRecords.requireGood(row) : row);
      }
    }

    @Override
    public RowData deserialize(byte[] message) {
      throw new UnsupportedOperationException("A message can hold no row");
    }

    @Override
    public boolean isEndOfStream(RowData next) {
      return false;
    }

    @Override
    public TypeInformation<RowData> getProducedType() {
      return produced;
    }
  }
}
