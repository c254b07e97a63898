package io.lancetier.engine.table;

import io.lancetier.engine.schema.Fields;
import java.util.List;
import java.util.Optional;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.jspecify.annotations.Nullable;

/** Keeps the scans of one version from the indexes that would answer them wrongly. */
final class UsableIndexes {
  private final Snapshot snapshot;
  private @Nullable List<TableIndex> unfit;
  private @Nullable List<String> confused;

  UsableIndexes(Snapshot snapshot) {
    this.snapshot = snapshot;
  }

  void restrict(Scan scan) {
    if (scan.mayUseIndex()) {
      unfit = unfit != null ? unfit : ReuseStatus.unfitForQueries(snapshot);
      unfit.forEach(index -> scan.avoid(index, snapshot.table()));
    }
    scan.avoidIndexesOf(
        () -> {
          confused = confused != null ? confused : confusedColumns();
          return confused;
        });
  }

  /**
   * The own names of the columns whose bitmap index a query must not use. The engine caches each
   * value's rows under the value's printed form, which is the same for NaNs of either sign, and for
   * all byte strings that start alike. A label list is a bitmap index inside.
   */
  private List<String> confusedColumns() {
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
        .filter(UsableIndexes::printsAlike)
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
