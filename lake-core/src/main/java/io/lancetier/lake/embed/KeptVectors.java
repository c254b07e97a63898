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
import java.util.Set;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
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

  private Set<WrittenFile> used = Set.of();

  public KeptVectors(RowLocator locator) {
    this.locator = locator;
  }

  /** The names of the files of earlier attempts that the last has not used. */
  public List<String> unused() {
    return written.values().stream()
        .flatMap(Optional::stream)
        .filter(file -> !used.contains(file))
        .map(WrittenFile::name)
        .toList();
  }

  public void add(Snapshot base, RowUpdate update, List<WrittenFile> files) {
    add(base, update, files, base);
  }

  /** Also takes the vectors that {@code earlier} has of the same models. */
  public void add(Snapshot base, RowUpdate update, List<WrittenFile> files, Snapshot earlier) {
    Schema schema = base.schema();
    List<EmbeddedColumn> columns = EmbeddedColumn.allOf(schema);
    List<Snapshot> versions = Stream.of(base, earlier).distinct().toList();
    BiFunction<EmbeddedColumn, Integer, String> names =
        (column, version) -> column.id() + " " + version;
    Map<String, RowLocator> locators =
        locator.others(
            columns.stream()
                .flatMap(
                    column ->
                        IntStream.range(0, versions.size()).mapToObj(i -> names.apply(column, i)))
                .collect(toSet()));
    Map<WrittenFile, List<WrittenFile>> beside = new HashMap<>();
    for (EmbeddedColumn column : columns) {
      List<Memo> memos =
          IntStream.range(0, versions.size())
              .filter(i -> i == 0 || EmbeddedColumn.allOf(earlier.schema()).contains(column))
              .mapToObj(
                  i ->
                      new Memo(
                          versions.get(i),
                          column,
                          requireNonNull(locators.get(names.apply(column, i)))))
              .toList();
      Placement placement = new Placement(base, column, memos, true);
      for (WrittenFile file : files) {
        written
            .computeIfAbsent(new Rows(file, column), same -> write(placement, file))
            .ifPresent(
                vectors -> beside.computeIfAbsent(file, same -> new ArrayList<>()).add(vectors));
      }
    }
    used = beside.values().stream().flatMap(List::stream).collect(toSet());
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
