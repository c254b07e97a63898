package io.lancetier.lake.maintenance.btree;

import io.lancetier.engine.index.AddressMap;
import io.lancetier.engine.table.Batches;
import io.lancetier.lake.schema.KeyBuffer;
import io.lancetier.lake.schema.KeyCodec;
import io.lancetier.lake.sort.KeyCursor;
import java.util.function.LongUnaryOperator;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.jspecify.annotations.Nullable;

/** The entries in a stream of Arrow batches: an index's pages, or a scan of the table. */
final class BatchCursor implements KeyCursor {
  private final Batches batches;
  private final LongUnaryOperator addresses;
  private final Runnable onClose;
  private final KeyBuffer key = new KeyBuffer();
  private @Nullable Loaded loaded;
  private int row;
  private long address;

  private record Loaded(FieldVector values, KeyCodec codec, ArrowBuf addresses, int rows) {}

  /**
   * Reads batches of two columns, the value and the address.
   *
   * @param addresses maps each address, to {@link AddressMap#GONE} for an entry that is to be
   *     skipped
   */
  BatchCursor(Batches batches, LongUnaryOperator addresses, Runnable onClose) {
    this.batches = batches;
    this.addresses = addresses;
    this.onClose = onClose;
  }

  @Override
  public boolean next() {
    while (true) {
      if (loaded != null && ++row < loaded.rows) {
        address = addresses.applyAsLong(loaded.addresses.getLong((long) row * Long.BYTES));
        if (address != AddressMap.GONE) {
          key.clear();
          loaded.codec.encode(loaded.values, row, key);
          return true;
        }
      } else if (batches.next()) {
        VectorSchemaRoot batch = batches.batch();
        loaded =
            new Loaded(
                batch.getVector(0),
                new KeyCodec(batch.getVector(0).getField()),
                batch.getVector(1).getDataBuffer(),
                batch.getRowCount());
        row = -1;
      } else {
        return false;
      }
    }
  }

  @Override
  public KeyBuffer key() {
    return key;
  }

  @Override
  public long address() {
    return address;
  }

  @Override
  public void close() {
    batches.close();
    onClose.run();
  }
}
