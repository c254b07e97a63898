package io.lancetier.lake.upsert;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.Scratch;
import io.lancetier.engine.file.WrittenFile;
import io.lancetier.engine.schema.Compression;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.store.TableLocation;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.metadata.PrimaryKey;
import io.lancetier.lake.write.ColumnBuilder;
import io.lancetier.lake.write.ColumnCopier;
import io.lancetier.lake.write.FixedColumn;
import io.lancetier.lake.write.RowWriter;
import io.lancetier.lake.write.TableTarget;
import io.lancetier.lake.write.WriteListener;
import io.lancetier.lake.write.WriterOutput;
import java.time.Duration;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.commons.lang3.Validate;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;

/**
 * Stages a changelog on local disk, and at each barrier moves the last change of each key to the
 * table's folder.
 *
 * <p>A partial row means nothing without those before it. So if there are any, all changes go to
 * the table's folder in their order, and the committer puts them together. See {@link
 * PartialUpdates}.
 *
 * <p>Only the committer knows which columns the table has by then. So where missing columns are
 * kept, a delete stays also if a later row outranks it: that row is to start empty.
 */
public final class UpsertWriter implements AutoCloseable {
  /** The link of an update that keeps its key. */
  public static final String SAME_KEY = "";

  /** The link of a deleted key that is none: a sync has found its row as the table has it. */
  static final String AS_COMMITTED = "=";

  private final TableTarget target;
  private final List<String> key;
  private final Scratch scratch;
  private final LanceTable staging;
  private final RowWriter rows;
  private final RowWriter deletes;
  private final FixedColumn rowsBefore;
  private final RoaringBitmap revoked = new RoaringBitmap();
  private final boolean keeps;
  private final boolean partial;
  private final int width;
  private final boolean ordered;

  /** A delete's value of the sequence column, if the rows have one. */
  private final List<ColumnBuilder> deleteSequence;

  private final @Nullable UnchangedRows unchangedRows;
  private boolean needsLog;

  /** Whether the last barrier may have cut an update in two. */
  private boolean awaitsHalves;

  private BitSet lastUnchanged = new BitSet();
  private String lastMask = "";
  private long staged;
  private int stagedDeletes;

  public UpsertWriter(TableTarget target, List<String> key, WriteListener listener) {
    this(target, key, false, listener);
  }

  /** With {@code partial}, single rows may mark columns as unchanged. */
  public UpsertWriter(
      TableTarget target, List<String> key, boolean partial, WriteListener listener) {
    this.keeps = target.options().keepsMissingColumns();
    Optional<String> sequence = target.options().sequenceColumn();
    this.ordered = sequence.isPresent();
    this.partial = partial || keeps || ordered || target.options().syncs();
    this.unchangedRows = target.options().syncs() ? new UnchangedRows(target.options(), key) : null;
    this.target = target;
    this.key = key;
    scratch = new Scratch(target.options().find(Property.SPILL_DIR).orElse(null));
    staging = new LanceTable(TableLocation.local(scratch.path()), Duration.ZERO);
    // A null key or sequence is a bad row, also where the table's column allows nulls.
    List<Field> fields =
        PrimaryKey.notNull(
            target.match().fileSchema().getFields(),
            Stream.concat(key.stream(), sequence.stream()).toList());
    List<Field> keyFields =
        new ArrayList<>(fields.stream().filter(field -> key.contains(field.getName())).toList());
    keyFields.add(Field.notNullable(LogColumns.ROWS_BEFORE, new ArrowType.Int(Long.SIZE, true)));
    width = fields.size();
    if (this.partial) {
      fields =
          Stream.concat(
                  fields.stream(),
                  Stream.of(LogColumns.UNCHANGED, LogColumns.LINK).map(LogColumns::text))
              .toList();
      keyFields.add(LogColumns.text(LogColumns.LINK));
    }
    int logged = keyFields.size();
    sequence
        .filter(name -> !key.contains(name))
        .flatMap(name -> Fields.named(target.match().fileSchema().getFields(), name))
        .ifPresent(column -> keyFields.add(Fields.withNullable(column, true)));
    rows =
        new RowWriter(
            staging,
            new Schema(fields.stream().map(Compression::without).toList()),
            target.format(),
            target.options(),
            listener,
            target.encoders());
    deletes =
        new RowWriter(
            staging,
            new Schema(keyFields),
            target.format(),
            target.options(),
            listener,
            target.encoders());
    rowsBefore = (FixedColumn) deletes.columns().get(key.size());
    deleteSequence = deletes.columns().subList(logged, keyFields.size());
  }

  public List<ColumnBuilder> columns() {
    return rows.columns().subList(0, width);
  }

  public List<ColumnBuilder> keyColumns() {
    return deletes.columns().subList(0, key.size());
  }

  /**
   * The sequence column of a delete, or none. It is null unless the filler of its key appends to it
   * too.
   */
  public List<ColumnBuilder> sequenceColumn() {
    return deleteSequence;
  }

  /** Inserts or replaces a row. {@code filler} appends to {@link #columns}. */
  public <R> void upsert(R row, Consumer<R> filler) {
    upsert(row, filler, null, null);
  }

  /**
   * The same for a row that may be partial.
   *
   * @param unchanged those of {@link #columns} that keep the values of the row before; {@code
   *     filler} appends fillers to them
   * @param link for the second half of an update, the link of the first
   */
  public <R> void upsert(
      R row, Consumer<R> filler, @Nullable BitSet unchanged, @Nullable String link) {
    if (!partial) {
      Validate.isTrue(unchanged == null, "This writer takes whole rows only");
      rows.write(row, filler);
    } else {
      String mask = unchanged == null || unchanged.isEmpty() ? null : mask(unchanged);
      rows.write(
          row,
          filler.andThen(
              filled -> {
                LogColumns.append(rows.columns().get(width), mask);
                LogColumns.append(rows.columns().get(width + 1), link);
              }));
      needsLog |= mask != null;
    }
    staged++;
  }

  private String mask(BitSet unchanged) {
    if (!unchanged.equals(lastUnchanged)) {
      lastUnchanged = (BitSet) unchanged.clone();
      lastMask = unchanged.stream().mapToObj(Integer::toString).collect(Collectors.joining(","));
    }
    return lastMask;
  }

  /**
   * Deletes a key, and returns the number of this delete. {@code filler} appends to {@link
   * #keyColumns}.
   */
  public <R> int delete(R row, Consumer<R> filler) {
    return retract(row, filler, null);
  }

  /**
   * Deletes a key as the first half of an update, whose second half takes its unchanged values from
   * the deleted row. That half may come with another writer, or in the next commit.
   *
   * @param link {@link #SAME_KEY}, or a text that only the two halves of one change of a key have;
   *     null for a plain delete
   */
  public <R> int retract(R row, Consumer<R> filler, @Nullable String link) {
    if (unchangedRows != null && !AS_COMMITTED.equals(link)) {
      throw new LakeException(
          "'write_mode' = sync takes the rows that "
              + target.table()
              + " is to have, and the input has a delete or an update. If a query makes those, as"
              + " an outer join does, set 'execution.runtime-mode' to batch.");
    }
    deletes.write(
        row,
        filler.andThen(
            filled -> {
              rowsBefore.append(AS_COMMITTED.equals(link) ? 0 : staged);
              if (partial) {
                LogColumns.append(deletes.columns().get(key.size() + 1), link);
              }
              deleteSequence.forEach(column -> column.fillUpTo(rowsBefore));
            }));
    needsLog |= partial && link != null && !link.equals(SAME_KEY);
    return stagedDeletes++;
  }

  /** Takes back a delete that was made since the last {@link #finish}. */
  public void revoke(int delete) {
    revoked.add(delete);
  }

  public WriterOutput finish(int writer) {
    LastChanges changes =
        LastChanges.ofStaged(
            staging, new WriterOutput(writer, rows.finish(), deletes.finish()), target, key);
    try {
      boolean log = needsLog || awaitsHalves || ordered;
      WriterOutput.Form logged = keeps ? WriterOutput.Form.LOG_KEEPING : WriterOutput.Form.LOG;
      awaitsHalves = false;
      if (!log) {
        changes.keepLast(revoked, keeps, target.options());
        awaitsHalves = keeps && changes.hasLoneHalf();
      }
      if (!log && !awaitsHalves) {
        return changes.copyTo(target.table(), writer, markUnchanged(changes) ? logged : null);
      }
      changes.keepAllBut(revoked);
      return changes.copyTo(target.table(), writer, logged);
    } finally {
      needsLog = false;
      staged = 0;
      stagedDeletes = 0;
      revoked.clear();
      Scratch.deleteTree(scratch.path().resolve("data"));
    }
  }

  /**
   * For a sync: puts its key in the place of each row that the table has already, and says whether
   * there was any.
   */
  private boolean markUnchanged(LastChanges changes) {
    UnchangedRows finder = unchangedRows;
    if (finder == null) {
      return false;
    }
    List<ColumnCopier> copiers = keyColumns().stream().map(ColumnCopier::to).toList();
    changes.dropRows(
        (file, kept) ->
            finder.find(
                staging,
                file,
                kept,
                (batch, row) ->
                    retract(
                        row,
                        same ->
                            IntStream.range(0, copiers.size())
                                .forEach(
                                    i ->
                                        copiers
                                            .get(i)
                                            .copyValue(
                                                batch.getVector(
                                                    keyColumns().get(i).field().getName()),
                                                same)),
                        AS_COMMITTED)));
    List<WrittenFile> marks = deletes.finish();
    changes.addDeletes(marks);
    return !marks.isEmpty();
  }

  public long openBytes() {
    return rows.openBytes() + deletes.openBytes();
  }

  public long bufferedBytes() {
    return rows.bufferedBytes() + deletes.bufferedBytes();
  }

  @Override
  public void close() {
    rows.close();
    deletes.close();
    scratch.close();
    if (unchangedRows != null) {
      unchangedRows.close();
    }
  }
}
