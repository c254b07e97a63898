package io.lancetier.lake.upsert;

import static java.util.Objects.requireNonNull;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.Parallel;
import io.lancetier.engine.file.LanceFile;
import io.lancetier.engine.file.PendingFiles;
import io.lancetier.engine.file.RowAccess;
import io.lancetier.engine.file.WrittenFile;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.chunk.Documents;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.metadata.SequenceRule;
import io.lancetier.lake.write.WriterOutput;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Field;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;

/**
 * Turns a commit's partial rows into whole ones, as of the version that the commit reads.
 *
 * <p>It replays the changes key by key, and notes for each row which one came before it: an earlier
 * row of the commit, the committed row, or none after a delete. {@link RowComposer} then writes the
 * last row of each key, taking each unchanged value from the nearest row that has it.
 *
 * <p>A change that the sequence column shows to be too old is passed over, so the committed row can
 * stay.
 *
 * <p>A barrier can fall between the halves of an update. So the rows that a first half has removed,
 * and no second half has claimed, go to files of their own for the next commit.
 */
public final class PartialUpdates {
  /**
   * What to commit.
   *
   * @param replaced the offsets of the committed rows to delete, by fragment id
   * @param retracted files for the next commit, which are no part of the version
   * @param unresolved how many values were marked as unchanged in a row that had none before it
   * @param kept the offsets of the committed rows that stay, although a change has their key
   */
  public record Result(
      List<WrittenFile> rows,
      Map<Integer, RoaringBitmap> replaced,
      List<WrittenFile> retracted,
      long unresolved,
      Map<Integer, RoaringBitmap> kept) {}

  private final Snapshot base;
  private final List<String> key;
  private final StagedRows rows;
  private final List<StagedRows.Part> earlier = new ArrayList<>();
  private final Map<WrittenFile, StagedRows.Part> parts = new HashMap<>();
  private final Documents documents = new Documents();
  private final RoaringBitmap survivors = new RoaringBitmap();
  private final LongStream.Builder unclaimed = LongStream.builder();

  /** For changes of a key: the row that each link's first half removed, and its second halves. */
  private final Map<String, Long> firstHalves = new HashMap<>();

  private final Map<Integer, String> secondHalves = new HashMap<>();
  private final Map<Integer, RoaringBitmap> kept = new HashMap<>();

  /** The sequence column, or nothing. */
  private final String sequence;

  private int earlierRows;

  private PartialUpdates(Snapshot base, List<String> key, StagedRows rows) {
    this.base = base;
    this.key = key;
    this.rows = rows;
    this.sequence = SequenceRule.of(base).map(SequenceRule::column).orElse("");
  }

  /** Resolves one commit, on a newer version after each conflict. */
  public static final class Resolver {
    private final RowLocator locator;
    private final TableOptions options;
    private final ComposedRows composed = new ComposedRows();

    public Resolver(RowLocator locator, TableOptions options) {
      this.locator = locator;
      this.options = options;
    }

    /**
     * Writes the whole rows.
     *
     * @param retracted {@link Result#retracted} of the commit before
     * @param overwrite whether the committed rows count as gone
     */
    public Result resolve(
        Snapshot base,
        List<String> key,
        List<WriterOutput> outputs,
        List<WrittenFile> retracted,
        boolean overwrite) {
      try (StagedRows rows = new StagedRows(base.schema())) {
        PartialUpdates updates = new PartialUpdates(base, key, rows);
        updates.number(outputs, retracted, options.keepsMissingColumns());
        Map<Integer, RoaringBitmap> replaced =
            ReplacedRows.find(
                base,
                locator,
                outputs,
                key,
                options,
                new ReplacedRows.Slices() {
                  @Override
                  public void visit(KeyTable keys, long[] addresses) {
                    if (overwrite) {
                      Arrays.fill(addresses, StagedRows.NONE);
                    }
                    EventOrder order =
                        updates.sequence.isEmpty() || keys.size() == 0
                            ? null
                            : new EventOrder(
                                base,
                                updates.sequence,
                                keys,
                                new Tombstones(options),
                                outputs.stream()
                                    .flatMap(
                                        each ->
                                            Stream.concat(
                                                each.rows().stream(), each.deletedKeys().stream()))
                                    .map(WrittenFile::name)
                                    .toList());
                    if (order != null && !overwrite) {
                      order.recall(addresses, locator.ofTombstones());
                    }
                    updates.new Replay(keys, addresses, order, overwrite).run(outputs);
                  }

                  @Override
                  public void repeats(long first, long other) {
                    updates.documents.add(first, other);
                  }
                });
        return updates.write(options, composed, overwrite ? Map.of() : replaced);
      }
    }
  }

  private void number(List<WriterOutput> outputs, List<WrittenFile> retracted, boolean keeps) {
    LanceTable table = base.table();
    for (WrittenFile file : retracted) {
      // After a week of silence, cleanup has taken it.
      LanceFile.find(table, table.dataFileUri(file.name()))
          .ifPresent(
              opened -> {
                try (opened) {
                  earlier.add(rows.add(file, opened.schema().getFields(), false));
                }
              });
    }
    earlierRows = rows.count();
    List<WrittenFile> files = outputs.stream().flatMap(output -> output.rows().stream()).toList();
    Iterator<List<Field>> fields =
        Parallel.map(
                files,
                table.width(),
                file -> {
                  try (LanceFile opened = PendingFiles.open(table, file)) {
                    return opened.schema().getFields();
                  }
                })
            .iterator();
    for (WriterOutput output : outputs) {
      output
          .rows()
          .forEach(
              file ->
                  parts.put(
                      file,
                      rows.add(
                          file,
                          fields.next(),
                          output.form() == null
                              ? keeps
                              : output.form() == WriterOutput.Form.LOG_KEEPING)));
    }
  }

  /** The changes of one slice of the keys. */
  private final class Replay {
    private final KeyTable keys;

    /** For each key: the source of its row, and of the one that a first half has just removed. */
    private final long[] current;

    private final long[] retracted;

    private final long[] committed;
    private final @Nullable EventOrder order;
    private final boolean overwrite;

    Replay(KeyTable keys, long[] addresses, @Nullable EventOrder order, boolean overwrite) {
      this.keys = keys;
      this.committed = addresses;
      this.current = addresses.clone();
      this.order = order;
      this.overwrite = overwrite;
      this.retracted = new long[addresses.length];
      Arrays.fill(retracted, StagedRows.NONE);
    }

    void run(List<WriterOutput> outputs) {
      for (StagedRows.Part part : earlier) {
        KeyReader.of(base.table(), part.file(), key, null, LogColumns.LINK)
            .forEach(row -> recall(part, row));
      }
      outputs.forEach(this::replay);
      for (int entry = 0; entry < current.length; entry++) {
        if (StagedRows.isStaged(current[entry])) {
          survivors.add(StagedRows.row(current[entry]));
        } else if (current[entry] != StagedRows.NONE) {
          documents
              .rowsOf(current[entry])
              .forEach(
                  address ->
                      kept.computeIfAbsent(RowAccess.fragment(address), id -> new RoaringBitmap())
                          .add(address.intValue()));
        }
        if (isWorthKeeping(retracted[entry])) {
          unclaimed.add(retracted[entry]);
        }
      }
      if (order != null) {
        order.finish(entry -> current[entry] != StagedRows.NONE);
      }
    }

    private void recall(StagedRows.Part part, KeyReader row) {
      int number = part.first() + row.position();
      rows.describe(part, number, null, false);
      rows.follow(number, StagedRows.NONE);
      String link = requireNonNull(row.text(LogColumns.LINK));
      int entry = keys.entry(row.key());
      if (!link.equals(UpsertWriter.SAME_KEY)) {
        firstHalves.putIfAbsent(link, StagedRows.source(number));
      } else if (entry >= 0) {
        retracted[entry] = StagedRows.source(number);
      }
    }

    private void replay(WriterOutput output) {
      try (Deletes deletes = new Deletes(base.table(), output, key, sequence)) {
        long before = 0;
        for (WrittenFile file : output.rows()) {
          StagedRows.Part part = requireNonNull(parts.get(file));
          try (KeyReader row =
              KeyReader.of(
                  base.table(), file, key, null, LogColumns.UNCHANGED, LogColumns.LINK, sequence)) {
            while (row.next()) {
              deletes.upTo(before++, this::delete);
              // A file without links cannot tell a second half from an insert.
              put(
                  part,
                  row,
                  output.form() == null ? UpsertWriter.SAME_KEY : row.text(LogColumns.LINK));
            }
          }
        }
        deletes.upTo(Long.MAX_VALUE, this::delete);
      }
    }

    private void delete(KeyReader delete) {
      int entry = keys.entry(delete.key());
      if (entry < 0) {
        return;
      }
      String link = delete.text(LogColumns.LINK);
      if (UpsertWriter.AS_COMMITTED.equals(link)) {
        if (overwrite) {
          throw new LakeException(
              "The saved state of the sink for "
                  + base.table()
                  + " is of a sync, which has left unchanged rows out. Restore it with 'write_mode'"
                  + " = sync.");
        }
        current[entry] = committed[entry];
        return;
      }
      if (order != null && !order.admits(entry, delete, true)) {
        return;
      }
      if (!UpsertWriter.SAME_KEY.equals(link)) {
        retracted[entry] = StagedRows.NONE;
      } else if (current[entry] != StagedRows.NONE) {
        retracted[entry] = current[entry];
      }
      if (link != null
          && !link.equals(UpsertWriter.SAME_KEY)
          && current[entry] != StagedRows.NONE) {
        firstHalves.putIfAbsent(link, current[entry]);
      }
      current[entry] = StagedRows.NONE;
    }

    private void put(StagedRows.Part part, KeyReader row, @Nullable String link) {
      int entry = keys.entry(row.key());
      if (entry < 0) {
        return;
      }
      int number = part.first() + row.position();
      rows.describe(part, number, row.text(LogColumns.UNCHANGED), link != null);
      if (order != null
          && !rows.gaps(number).all().contains(sequence)
          && !order.admits(entry, row, false)) {
        // The first half of an update that comes too late must not cost the key its row.
        if (UpsertWriter.SAME_KEY.equals(link) && current[entry] == StagedRows.NONE) {
          current[entry] = retracted[entry];
          retracted[entry] = StagedRows.NONE;
        }
        return;
      }
      rows.follow(
          number,
          UpsertWriter.SAME_KEY.equals(link) && current[entry] == StagedRows.NONE
              ? retracted[entry]
              : current[entry]);
      if (link != null && !link.equals(UpsertWriter.SAME_KEY)) {
        secondHalves.put(number, link);
      }
      current[entry] = StagedRows.source(number);
      retracted[entry] = StagedRows.NONE;
    }
  }

  /** A row waits for its second half during one further commit, and no longer. */
  private boolean isWorthKeeping(long source) {
    return source != StagedRows.NONE
        && !(StagedRows.isStaged(source) && StagedRows.row(source) < earlierRows);
  }

  private Result write(
      TableOptions options, ComposedRows composed, Map<Integer, RoaringBitmap> replaced) {
    secondHalves.forEach(
        (row, link) -> rows.follow(row, firstHalves.getOrDefault(link, rows.parent(row))));
    secondHalves.values().forEach(firstHalves::remove);
    firstHalves.values().removeIf(source -> !isWorthKeeping(source));
    RowComposer composer = new RowComposer(base, options, rows, documents);
    List<WrittenFile> whole = composed.write(composer, survivors);
    List<WrittenFile> waiting =
        composer.write(
            Stream.concat(
                    unclaimed
                        .build()
                        .sorted()
                        .mapToObj(source -> new RowComposer.Wanted(source, UpsertWriter.SAME_KEY)),
                    firstHalves.entrySet().stream()
                        .map(half -> new RowComposer.Wanted(half.getValue(), half.getKey())))
                .iterator(),
            true);
    replaced.forEach(
        (fragment, offsets) -> offsets.andNot(kept.getOrDefault(fragment, new RoaringBitmap())));
    Map<Integer, RoaringBitmap> gone = new TreeMap<>(replaced);
    gone.values().removeIf(RoaringBitmap::isEmpty);
    return new Result(whole, gone, waiting, composed.unresolved(), kept);
  }
}
