package io.lancetier.lake.upsert;

import io.lancetier.lake.write.BytesColumn;
import io.lancetier.lake.write.ColumnBuilder;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.jspecify.annotations.Nullable;

/** The columns that files of changes have beside the table's. No version ever holds them. */
public final class LogColumns {
  /** With a deleted key: how many of the writer's rows came before the delete. */
  static final String ROWS_BEFORE = "_lance_tier_rows_before";

  /** With a row: the numbers of the file's columns that keep their values, joined by commas. */
  static final String UNCHANGED = "_lance_tier_unchanged";

  /**
   * With either: null, or what joins the two halves of an update. See {@link UpsertWriter#retract}.
   */
  static final String LINK = "_lance_tier_link";

  private LogColumns() {}

  public static boolean isOne(String column) {
    return column.equals(ROWS_BEFORE) || column.equals(UNCHANGED) || column.equals(LINK);
  }

  static Field text(String name) {
    return Field.nullable(name, ArrowType.Utf8.INSTANCE);
  }

  static void append(ColumnBuilder column, @Nullable String text) {
    if (text == null) {
      column.appendNull(true);
    } else {
      ((BytesColumn) column).append(text);
    }
  }
}
