package io.lancetier.lake.maintenance.expire;

import io.lancetier.engine.file.RowAccess;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.List;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.vector.BaseFixedWidthVector;
import org.apache.arrow.vector.UInt8Vector;
import org.apache.arrow.vector.types.DateUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;

/** A column of timestamps or dates, whose values are counted in its own unit since 1970. */
record TimeColumn(Field field) {
  private static final int BATCH_ROWS = 65_536;

  /** Hears of a row that has a value. */
  interface Reader {
    void accept(int offset, long value);
  }

  String name() {
    return field.getName();
  }

  /** Values below this are older than {@code time}. A date is so once its day has ended, in UTC. */
  long before(Instant time) {
    if (field.getType() instanceof ArrowType.Timestamp stamp) {
      BigDecimal seconds =
          BigDecimal.valueOf(time.getEpochSecond()).add(BigDecimal.valueOf(time.getNano(), 9));
      return seconds
          .movePointRight(Fields.digits(stamp.getUnit()))
          .max(BigDecimal.valueOf(Long.MIN_VALUE))
          .min(BigDecimal.valueOf(Long.MAX_VALUE))
          .setScale(0, RoundingMode.FLOOR)
          .longValueExact();
    }
    Instant midnight = time.truncatedTo(ChronoUnit.DAYS);
    return ((ArrowType.Date) field.getType()).getUnit() == DateUnit.DAY
        ? LocalDate.ofInstant(midnight, ZoneOffset.UTC).toEpochDay()
        : midnight.toEpochMilli();
  }

  /** Reads the column of one fragment, and returns whether any of those rows has a null. */
  boolean read(Snapshot snapshot, int fragment, boolean withDeleted, Reader reader) {
    Scan scan = new Scan().columns(List.of(name())).withAddresses().batchRows(BATCH_ROWS);
    boolean nulls = false;
    try (Batches batches =
        withDeleted
            ? new RowAccess(snapshot).scanWithDeleted(scan, List.of(fragment))
            : snapshot.scan(scan.fragments(List.of(fragment)))) {
      while (batches.next()) {
        BaseFixedWidthVector values = (BaseFixedWidthVector) batches.batch().getVector(0);
        UInt8Vector addresses = (UInt8Vector) batches.batch().getVector(Scan.ADDRESS);
        ArrowBuf data = values.getDataBuffer();
        for (int row = 0; row < values.getValueCount(); row++) {
          if (values.isNull(row)) {
            nulls = true;
          } else {
            reader.accept(
                (int) addresses.get(row),
                values.getTypeWidth() == Long.BYTES
                    ? data.getLong((long) row * Long.BYTES)
                    : data.getInt((long) row * Integer.BYTES));
          }
        }
      }
    }
    return nulls;
  }
}
