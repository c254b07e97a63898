package io.lancetier.lake.admin;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import io.lancetier.engine.change.RowUpdate;
import io.lancetier.engine.file.RowAccess;
import io.lancetier.engine.file.WrittenFile;
import io.lancetier.engine.schema.ColumnKind;
import io.lancetier.engine.table.FragmentInfo;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.embed.KeptVectors;
import io.lancetier.lake.fence.FencedCommit;
import io.lancetier.lake.read.AddressedRows;
import io.lancetier.lake.read.ComparedColumns;
import io.lancetier.lake.read.RowDifference;
import io.lancetier.lake.upsert.RowLocator;
import io.lancetier.lake.write.ColumnCopier;
import io.lancetier.lake.write.RowWriter;
import io.lancetier.lake.write.WriteListener;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Schema;
import org.roaringbitmap.RoaringBitmap;

/**
 * The update that gives a table the rows of {@code target}. Rows that both have stay where they
 * are, and so in their indexes.
 */
final class RestoredRows implements FencedCommit.Changes, AutoCloseable {
  private final TableOptions options;
  private final Snapshot target;
  private final RowLocator locator;
  private final KeptVectors vectors;
  private final Set<String> touched = new HashSet<>();
  private final Map<Integer, List<WrittenFile>> copies = new TreeMap<>();
  private RowDifference difference = new RowDifference(new TreeMap<>(), new TreeMap<>());

  /**
   * What {@link #difference} was worked out from. A lost race with a commit that has only filled
   * vectors leaves it valid.
   */
  private List<Object> basis = List.of();

  RestoredRows(TableOptions options, Snapshot target) {
    this.options = options;
    this.target = target;
    this.locator = new RowLocator(options);
    this.vectors = new KeptVectors(locator);
  }

  /** Compares, and says whether there is anything to commit. */
  boolean differFrom(Snapshot latest) {
    List<String> columns = ComparedColumns.written(latest);
    ComparedColumns now = ComparedColumns.of(latest, latest, columns);
    List<Object> next =
        List.of(latest.schema(), now.sources(), new RowAccess(latest).deletionFiles());
    if (!next.equals(basis)) {
      difference = RowDifference.of(now, ComparedColumns.of(target, latest, columns), options);
      copies.clear();
      basis = next;
    }
    return added() + removed() > 0;
  }

  long added() {
    return AddressedRows.count(difference.added());
  }

  long removed() {
    return AddressedRows.count(difference.removed());
  }

  @Override
  public FencedCommit.Effect applyTo(Snapshot base, RowUpdate update) {
    Map<Integer, RoaringBitmap> partly = new HashMap<>(difference.removed());
    List<Integer> wholly =
        base.fragments().stream()
            .filter(fragment -> isAll(partly, fragment))
            .map(FragmentInfo::id)
            .toList();
    wholly.forEach(partly::remove);
    update.drop(wholly);
    update.delete(partly);
    for (FragmentInfo fragment : target.fragments()) {
      RoaringBitmap rows = difference.added().get(fragment.id());
      if (rows != null
          && !(isAll(difference.added(), fragment) && update.addAgain(target, fragment.id()))) {
        copies.computeIfAbsent(fragment.id(), id -> copy(base, id, rows));
      }
    }
    vectors.add(base, update, files(), target);
    return new FencedCommit.Effect(files(), removed(), 0, List.of());
  }

  private static boolean isAll(Map<Integer, RoaringBitmap> offsets, FragmentInfo fragment) {
    return offsets.getOrDefault(fragment.id(), new RoaringBitmap()).getLongCardinality()
        == fragment.rows();
  }

  private List<WrittenFile> copy(Snapshot base, int fragment, RoaringBitmap rows) {
    Map<String, String> names =
        ComparedColumns.of(target, base, ComparedColumns.written(base)).names();
    Schema schema =
        new Schema(
            ColumnKind.inMemory(
                base.schema().getFields().stream()
                    .filter(field -> names.containsKey(field.getName()))
                    .toList()));
    List<String> sources =
        schema.getFields().stream()
            .map(field -> requireNonNull(names.get(field.getName())))
            .toList();
    try (RowWriter writer =
        new RowWriter(base.table(), schema, base.format(), options, WriteListener.NONE)) {
      List<ColumnCopier> copiers = writer.columns().stream().map(ColumnCopier::to).toList();
      new AddressedRows(target, sources)
          .forEach(
              Map.of(fragment, rows),
              (current, row, address) ->
                  writer.write(
                      row,
                      same -> {
                        for (int i = 0; i < copiers.size(); i++) {
                          copiers.get(i).copyValue(current.batch().getVector(sources.get(i)), row);
                        }
                      }));
      List<WrittenFile> files = writer.finish();
      files.forEach(file -> touched.add(file.name()));
      return files;
    }
  }

  @Override
  public List<WrittenFile> files() {
    return copies.values().stream().flatMap(List::stream).toList();
  }

  @Override
  public Set<String> touched() {
    return Stream.concat(touched.stream(), vectors.unused().stream()).collect(toSet());
  }

  @Override
  public void close() {
    locator.close();
  }
}
