package io.lancetier.lake.embed;

import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.schema.EmbeddedColumn;
import java.util.ArrayList;
import java.util.List;

/** The vectors that wait beside a table to be placed, for those who must be rid of them. */
public final class SavedAnswers {
  private SavedAnswers() {}

  /**
   * Removes them with their history, and returns the columns whose filler is still at work. Their
   * texts are paid for again.
   */
  public static List<String> remove(TableOptions options, Snapshot table, String owner) {
    List<String> busy = new ArrayList<>();
    for (EmbeddedColumn column : EmbeddedColumn.allOf(table.schema())) {
      try (Answers answers = new Answers(options, column)) {
        if (!answers.with(List::isEmpty)) {
          answers
              .lease(owner)
              .ifPresentOrElse(
                  lease -> {
                    try (lease) {
                      answers.clear(lease);
                    }
                  },
                  () -> busy.add(column.name()));
        }
      }
    }
    return busy;
  }
}
