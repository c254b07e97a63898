package io.lancetier.lake.embed;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import io.lancetier.engine.change.RowUpdate;
import io.lancetier.engine.file.LanceFile;
import io.lancetier.engine.file.PendingFiles;
import io.lancetier.engine.file.RowAccess;
import io.lancetier.engine.file.WrittenFile;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.schema.EmbeddedColumn;
import io.lancetier.lake.upsert.RowLocator;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * Adds a commit's rows with the vectors that the table has for their texts, and otherwise with
 * nulls. Whatever the writers put in those columns is left out. Every commit passes here, so no
 * writer of ours leaves a vector beside another text.
 */
public final class KeptVectors {
  static final String ENDING = "-kept" + RowAccess.NEVER_INDEXED;

  private record Rows(WrittenFile file, EmbeddedColumn column) {}

  private final RowLocator locator;

  /** A vector stays true to its text, so a file serves all of a commit's attempts. */
  private final Map<Rows, Optional<WrittenFile>> written = new HashMap<>();

  public KeptVectors(RowLocator locator) {
    this.locator = locator;
  }

  public void add(Snapshot base, RowUpdate update, List<WrittenFile> files) {
    Schema schema = base.schema();
    List<EmbeddedColumn> columns = EmbeddedColumn.allOf(schema);
    Map<String, RowLocator> locators =
        locator.others(columns.stream().map(EmbeddedColumn::id).collect(toSet()));
    Map<WrittenFile, List<WrittenFile>> beside = new HashMap<>();
    for (EmbeddedColumn column : columns) {
      Placement placement =
          new Placement(
              base,
              column,
              List.of(new Memo(base, column, requireNonNull(locators.get(column.id())))),
              true);
      for (WrittenFile file : files) {
        written
            .computeIfAbsent(new Rows(file, column), same -> write(placement, file))
            .ifPresent(
                vectors -> beside.computeIfAbsent(file, same -> new ArrayList<>()).add(vectors));
      }
    }
    update.add(
        files,
        schema.getFields().stream()
            .filter(EmbeddedColumn::isDerived)
            .map(Field::getName)
            .collect(toSet()),
        beside);
  }

  private static Optional<WrittenFile> write(Placement placement, WrittenFile file) {
    String from = placement.column().source().from();
    try (LanceFile opened = PendingFiles.open(placement.table().table(), file)) {
      if (Fields.named(opened.schema().getFields(), from).isEmpty()) {
        return Optional.empty();
      }
      try (Batches texts =
          opened.read(
              List.of(from), Placement.batchRows(placement.column(), (double) file.rowBytes()))) {
        return placement.write(texts, ENDING, false);
      }
    }
  }
}
