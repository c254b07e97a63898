package io.lancetier.engine.rewrite;

import io.lancetier.engine.schema.ColumnKind;
import io.lancetier.engine.table.Snapshot;
import java.time.Duration;
import java.util.Date;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Field;
import org.jspecify.annotations.Nullable;

/**
 * The allow-list of columns that compaction may rewrite.
 *
 * <p>The engine accepts any table, and damages some. Blobs are left to {@link BlobRewrite}, which
 * takes those that are not nested.
 */
public final class RewritableColumns {
  private static final String EXTENSION = "ARROW:extension:name";
  private static final Set<String> EXTENSIONS =
      Set.of(
          "arrow.json", "lance.json", "arrow.uuid", "arrow.fixed_shape_tensor", "lance.bfloat16");

  private RewritableColumns() {}

  /** Why the table must not be compacted, as a clause; absent if every column is on the list. */
  public static Optional<String> objection(Snapshot snapshot) {
    return snapshot.schema().getFields().stream()
        .filter(column -> !ColumnKind.isBlob(column))
        .flatMap(column -> objections(column.getName(), column))
        .findFirst()
        .or(() -> BlobRewrite.objection(snapshot));
  }

  private static Stream<String> objections(String path, Field field) {
    return Stream.concat(
        Stream.ofNullable(kindOffTheList(field))
            .map(
                kind ->
                    "the column '%s' is %s, which the engine is not known to rewrite safely"
                        .formatted(path, kind)),
        field.getChildren().stream()
            .flatMap(child -> objections(path + "." + child.getName(), child)));
  }

  private static @Nullable String kindOffTheList(Field field) {
    Map<String, String> marks = field.getMetadata();
    String extension = marks.get(EXTENSION);
    if (ColumnKind.isBlob(field)) {
      return "a nested blob";
    }
    if (marks.containsKey("lance-encoding:packed") || marks.containsKey("packed")) {
      return "a packed struct";
    }
    if (extension != null && !EXTENSIONS.contains(extension)) {
      return "of the extension type " + extension;
    }
    return switch (field.getType().getTypeID()) {
      case Null,
          Bool,
          Int,
          FloatingPoint,
          Decimal,
          Utf8,
          LargeUtf8,
          Binary,
          LargeBinary,
          FixedSizeBinary,
          Date,
          Time,
          Timestamp,
          Duration,
          List,
          LargeList,
          FixedSizeList,
          Struct,
          Map ->
          null;
      default -> "of the type " + field.getType();
    };
  }
}
