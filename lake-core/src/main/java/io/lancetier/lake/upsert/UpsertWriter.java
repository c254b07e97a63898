package io.lancetier.lake.upsert;

import io.lancetier.engine.Scratch;
import io.lancetier.engine.schema.Compression;
import io.lancetier.engine.store.TableLocation;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.metadata.PrimaryKey;
import io.lancetier.lake.write.ColumnBuilder;
import io.lancetier.lake.write.FixedColumn;
import io.lancetier.lake.write.RowWriter;
import io.lancetier.lake.write.TableTarget;
import io.lancetier.lake.write.WriteListener;
import io.lancetier.lake.write.WriterOutput;
import java.time.Duration;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Collectors;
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
    this.partial = partial || keeps;
    this.target = target;
    this.key = key;
    scratch = new Scratch(target.options().find(Property.SPILL_DIR).orElse(null));
    staging = new LanceTable(TableLocation.local(scratch.path()), Duration.ZERO);
    // A null key is a bad row, also where the table's column allows nulls.
    List<Field> fields = PrimaryKey.notNull(target.match().fileSchema().getFields(), key);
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
  }

  public List<ColumnBuilder> columns() {
    return rows.columns().subList(0, width);
  }

  public List<ColumnBuilder> keyColumns() {
    return deletes.columns().subList(0, key.size());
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
    deletes.write(
        row,
        filler.andThen(
            filled -> {
              rowsBefore.append(staged);
              if (partial) {
                LogColumns.append(deletes.columns().get(key.size() + 1), link);
              }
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
      boolean log = needsLog || awaitsHalves;
      awaitsHalves = false;
      if (!log) {
        changes.keepLast(revoked, keeps, target.options().get(Property.MAX_KEY_MEMORY));
        awaitsHalves = keeps && changes.hasLoneHalf();
      }
      if (!log && !awaitsHalves) {
        return changes.copyTo(target.table(), writer, null);
      }
      changes.keepAllBut(revoked);
      return changes.copyTo(
          target.table(), writer, keeps ? WriterOutput.Form.LOG_KEEPING : WriterOutput.Form.LOG);
    } finally {
      needsLog = false;
      staged = 0;
      stagedDeletes = 0;
      revoked.clear();
      Scratch.deleteTree(scratch.path().resolve("data"));
    }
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
  }
}
