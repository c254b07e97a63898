package io.lancetier.flink;

import java.io.Serializable;
import java.util.function.Consumer;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/** Turns elements into rows whose columns can grow. Each writer has one of its own. */
@Internal
public interface GrowingRowMapper<T> extends Serializable {
  /**
   * Returns the row, whose table's name means nothing, or null to drop the element.
   *
   * @param admit makes the table ready for a row's columns, or throws a {@code BadRowException}
   */
  @Nullable DynamicRow map(T element, Consumer<DynamicRow> admit);
}
