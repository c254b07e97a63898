package io.lancetier.engine.rewrite;

import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import java.util.List;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;

/**
 * Measures rows as they are in memory. Neither a file's size nor a sample tells that: compression
 * hides large values, and they can be anywhere.
 */
final class RowSizes {
  private static final int WINDOW_ROWS = 64;

  private RowSizes() {}

  /**
   * The mean bytes of a row in the widest stretch of the fragments. It reads the columns whose
   * values vary in size.
   */
  static double widest(Snapshot snapshot, List<Integer> fragments) {
    List<Field> columns = snapshot.schema().getFields();
    long fixed = columns.stream().mapToLong(RowSizes::fixedBytes).filter(bytes -> bytes > 0).sum();
    List<String> varying =
        Fields.names(columns.stream().filter(column -> fixedBytes(column) == 0).toList());
    double widest = 0;
    if (!varying.isEmpty()) {
      try (Batches batches =
          snapshot.scan(
              new Scan()
                  .columns(varying)
                  .withoutBlobContents()
                  .fragments(fragments)
                  .batchRows(WINDOW_ROWS))) {
        while (batches.next()) {
          widest = Math.max(widest, batches.rowBytes());
        }
      }
    }
    return fixed + widest;
  }

  /** 0 if the size varies. */
  private static long fixedBytes(Field field) {
    if (field.getType() instanceof ArrowType.FixedSizeList vector) {
      return vector.getListSize() * fixedBytes(Fields.element(field));
    }
    return field.getType() instanceof ArrowType.Bool ? 1 : Fields.width(field.getType());
  }
}
