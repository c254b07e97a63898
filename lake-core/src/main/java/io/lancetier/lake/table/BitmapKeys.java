package io.lancetier.lake.table;

import io.lancetier.lake.schema.Fields;
import java.util.List;
import java.util.Optional;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;

/**
 * Finds the columns whose bitmap index a query must not use. The engine caches each value's rows
 * under the value's printed form, which is the same for NaNs of either sign, and for all byte
 * strings that start alike. A label list is a bitmap index inside.
 */
final class BitmapKeys {
  private BitmapKeys() {}

  /** Their own names, without those of the rows around them. */
  static List<String> confusedColumns(Snapshot snapshot) {
    return snapshot.read(snapshot.dataset()::getIndexes).stream()
        .filter(
            index ->
                IndexKind.of(index) == IndexKind.BITMAP
                    || IndexKind.of(index) == IndexKind.LABEL_LIST)
        .flatMap(index -> index.fields().stream())
        .flatMap(
            id ->
                Optional.ofNullable(snapshot.columnPaths().get(id))
                    .flatMap(path -> Fields.atPath(snapshot.schema().getFields(), path))
                    .stream())
        .filter(BitmapKeys::printsAlike)
        .map(Field::getName)
        .toList();
  }

  private static boolean printsAlike(Field field) {
    ArrowType type = field.getType();
    return Fields.isList(type)
        ? printsAlike(Fields.element(field))
        : type instanceof ArrowType.FloatingPoint
            || type instanceof ArrowType.FixedSizeBinary
            || Fields.isBytes(type);
  }
}
