package io.lancetier.formats.input;

import io.lancetier.formats.value.BadRecords;
import io.lancetier.formats.value.InputText;
import java.io.IOException;
import java.io.Serializable;
import org.apache.flink.api.common.serialization.DeserializationSchema;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.format.DecodingFormat;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.util.Collector;
import org.jspecify.annotations.Nullable;

/** Lets a reader of one record's text serve a connector of messages, such as Kafka's. */
public record MessageFormat(Opener opener)
    implements DecodingFormat<DeserializationSchema<RowData>> {
  /** Makes what gives a message's row, or null if it has none. That is for one thread. */
  public interface Opener extends Serializable {
    Decoder open(RowType declared);
  }

  /** Reads one message. */
  public interface Decoder {
    @Nullable RowData row(String text) throws IOException;
  }

  @Override
  public DeserializationSchema<RowData> createRuntimeDecoder(
      DynamicTableSource.Context source, DataType type) {
    return new Messages(opener, BadRecords.declared(type), source.createTypeInformation(type));
  }

  @Override
  public ChangelogMode getChangelogMode() {
    return ChangelogMode.insertOnly();
  }

  private static final class Messages implements DeserializationSchema<RowData> {
    private static final long serialVersionUID = 1L;

    private final Opener opener;
    private final RowType declared;
    private final TypeInformation<RowData> produced;
    private transient @Nullable Decoder decoder;

    Messages(Opener opener, RowType declared, TypeInformation<RowData> produced) {
      this.opener = opener;
      this.declared = declared;
      this.produced = produced;
    }

    @Override
    public void deserialize(byte @Nullable [] message, Collector<RowData> out) throws IOException {
      decoder = decoder != null ? decoder : opener.open(declared);
      RowData row = message == null ? null : decoder.row(InputText.decode(message));
      if (row != null) {
        out.collect(row);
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
