package io.lancetier.lake.ingest;

import io.lancetier.engine.Parallel;
import io.lancetier.lake.write.BadRowException;
import io.lancetier.lake.write.ColumnDefaults;
import io.lancetier.lake.write.TableTarget;
import io.lancetier.lake.write.WriteListener;
import io.lancetier.lake.write.WriterOutput;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One writer's files for one table. Every row that reaches a table passes here, whether from a
 * sink, from Fluss or from a statement.
 *
 * <p>A row that the open file has no place for ends that file. Rows of older schemas go into the
 * newer file, so schemas that alternate do not make a file each. A table without rows between two
 * barriers holds no buffer, file or thread afterwards.
 */
public final class TableWriter<R> implements AutoCloseable {
  /** Deals with a row that does not fit, or throws. */
  public interface Rejects {
    /**
     * Gets the row as JSON.
     *
     * @param kind which change it was; empty for a record that could not be read
     */
    void reject(Supplier<String> row, String kind, BadRowException bad);
  }

  /**
   * Whose rows go where.
   *
   * @param table the table's id in its results
   * @param writer tells the writers of one job apart
   * @param targets gives the target for files of some admitted columns
   */
  public record Place(String table, int writer, Function<Set<String>, TableTarget> targets) {}

  /** The open file, with its input for each format that it has had since the last barrier. */
  private record Current<R>(
      OpenFile file,
      TableTarget target,
      List<String> key,
      Map<AdmittedRows<R>, OpenFile.Input<R>> inputs) {}

  private final Place place;
  private final WriteBudget budget;
  private final WriteListener listener;
  private final Rejects rejects;
  private final List<CompletableFuture<WriteResult>> results = new ArrayList<>();
  private volatile @Nullable Current<R> current;

  /** Until it completes, another thread uses the current file. */
  private CompletableFuture<?> finishing = CompletableFuture.completedFuture(null);

  private @Nullable AdmittedRows<R> lastRows;
  private OpenFile.@Nullable Input<R> lastInput;

  public TableWriter(Place place, WriteBudget budget, WriteListener listener, Rejects rejects) {
    this.place = place;
    this.budget = budget;
    this.listener = listener;
    this.rejects = rejects;
    budget.join(this);
  }

  @SuppressWarnings("ReferenceEquality") // Equal rows that are not the same take the longer way.
  public void write(AdmittedRows<R> rows, R row) {
    OpenFile.Input<R> input = rows == lastRows && lastInput != null ? lastInput : inputFor(rows);
    try {
      if (budget.isShared()) {
        long before = openBytes();
        input.write(row);
        budget.grew(openBytes() - before);
      } else {
        input.write(row);
      }
    } catch (BadRowException e) {
      reject(rows.format(), row, e);
    }
  }

  /** Takes note of a row that does not fit, or of a record of which no row could be made. */
  public void reject(RowFormat<R> format, @Nullable R row, BadRowException bad) {
    if (row == null) {
      rejects.reject(() -> "null", "", bad);
      return;
    }
    rejects.reject(() -> format.json(row), format.kind(row).name().toLowerCase(Locale.ROOT), bad);
    if (lastInput != null && lastRows != null && lastRows.format().equals(format)) {
      lastInput.leaveOut(row);
    }
  }

  private OpenFile.Input<R> inputFor(AdmittedRows<R> rows) {
    Current<R> open = current;
    OpenFile.Input<R> input = open == null ? null : open.inputs.get(rows);
    if (input == null) {
      open = fileFor(rows, open);
      input = open.file.inputFor(rows.format());
      open.inputs.put(rows, input);
    }
    lastRows = rows;
    lastInput = input;
    return input;
  }

  private Current<R> fileFor(AdmittedRows<R> rows, @Nullable Current<R> open) {
    List<String> key = rows.format().key();
    Set<String> columns = new HashSet<>(rows.columns());
    // Rows without a key cannot mark what they lack, so their file's columns must tell it.
    if (open != null && !open.inputs.isEmpty() && !rows.adoptsKey()) {
      // So it is for a column with a default, which the committer gives to the rows that lack it.
      boolean marks = !key.isEmpty() && open.target.options().keepsMissingColumns();
      open.target.match().fileSchema().getFields().stream()
          .filter(column -> marks || !ColumnDefaults.has(column))
          .forEach(column -> columns.add(column.getName()));
    }
    TableTarget target = place.targets.apply(columns).withEncoders(budget.encoders());
    if (open != null
        && open.target.match().fileSchema().equals(target.match().fileSchema())
        && open.key.equals(key)) {
      return open;
    }
    Parallel.await(endFile());
    Current<R> next =
        new Current<>(
            OpenFile.of(target, rows.format(), listener), target, key, new IdentityHashMap<>());
    current = next;
    return next;
  }

  /**
   * Drops the rows since the last barrier. {@code exists} says whether the table has to be emptied
   * too.
   */
  public void truncate(boolean exists) {
    dropFile();
    results.clear();
    if (exists) {
      results.add(
          CompletableFuture.completedFuture(
              new WriteResult(place.table, null, WriterOutput.none(place.writer).afterTruncate())));
    }
  }

  /** The bytes of rows that the engine has not taken yet. Any thread may ask. */
  public long bufferedBytes() {
    Current<R> open = current;
    return open == null ? 0 : open.file.bufferedBytes();
  }

  long openBytes() {
    Current<R> open = current;
    return open == null ? 0 : open.file.openBytes();
  }

  /**
   * Has the open file finished in the background. A failure is this writer's to report, and not
   * that of the one whose row has filled the budget.
   */
  CompletableFuture<?> endFile() {
    startFinishing();
    CompletableFuture<?> ended = finishing.handle((done, failed) -> true);
    dropFile();
    return ended;
  }

  /**
   * Begins to finish the open file for a barrier, so that many tables can do so side by side. What
   * writes it is kept, since it knows of an update that the barrier has cut in two.
   */
  public void startFinishing() {
    Current<R> open = current;
    if (open == null || open.inputs.isEmpty()) {
      dropFile();
      return;
    }
    open.inputs.clear();
    lastInput = null;
    CompletableFuture<WriteResult> result =
        CompletableFuture.supplyAsync(
            () -> new WriteResult(place.table, open.key, open.file.finish(place.writer)),
            budget.finishers());
    results.add(result);
    finishing = result;
  }

  /**
   * Waits for the files since the last call. It must follow {@link #startFinishing} before any
   * further row.
   */
  public List<WriteResult> takeResults() {
    List<WriteResult> done =
        results.stream()
            .map(Parallel::await)
            .filter(result -> result.output().changesRows())
            .toList();
    results.clear();
    return done;
  }

  /** Both of those steps, for a table that is written by itself. */
  public List<WriterOutput> finish() {
    startFinishing();
    return takeResults().stream().map(WriteResult::output).toList();
  }

  @SuppressWarnings("FutureReturnValueIgnored") // Closing a file loses nothing that was reported.
  private void dropFile() {
    Current<R> open = current;
    current = null;
    lastInput = null;
    if (open != null) {
      finishing.whenComplete((done, failed) -> open.file.close());
    }
    finishing = CompletableFuture.completedFuture(null);
  }

  /** Drops the rows since the last barrier. */
  @Override
  public void close() {
    budget.leave(this);
    dropFile();
  }
}
