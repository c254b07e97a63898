package io.lancetier.formats.value;

import io.lancetier.engine.schema.ColumnKind;
import java.util.Optional;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.VarBinaryType;
import org.apache.flink.table.types.logical.VarCharType;

/** Types for rows that are checked later, by a sink that can say where a null is. */
public final class RowTypes {
  private RowTypes() {}

  /** {@code type} with nulls allowed at every depth. */
  public static LogicalType nullable(LogicalType type) {
    return UnitedTypes.replace(type, each -> each.copy(true));
  }

  /** The type as which text is read for a column of this kind, whatever it looks like. */
  public static Optional<LogicalType> of(ColumnKind kind) {
    return kind == ColumnKind.PLAIN
        ? Optional.empty()
        : Optional.of(
            kind == ColumnKind.JSON
                ? VarCharType.STRING_TYPE
                : new VarBinaryType(VarBinaryType.MAX_LENGTH));
  }
}
