package io.lancetier.lake.admin.replay;

import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.admin.AdminContext;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.upsert.RowLocator;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;

/**
 * Sends one table's dead letters to it again, oldest first.
 *
 * <p>The rows land in one commit, and their letters go in another. A {@link ReplayNote} joins the
 * two.
 *
 * @param reader reads letters as the job is defined now
 * @param force whether a letter also lands where nothing tells if its key's row is newer
 */
public record Replay<R>(
    AdminContext context,
    Predicate<Letter> ofTable,
    Function<List<Letter>, List<Reading<R>>> reader,
    boolean force,
    boolean dryRun) {
  private static final int ROUND_LETTERS = 20_000;
  private static final long ROUND_CHARS = 32L << 20;

  TableOptions deadLetters() {
    return context.options().forDeadLetters(context.options().deadLetterPath().orElseThrow().uri());
  }

  public Replayed.Table run() {
    TableOptions deadLetters = deadLetters();
    if (dryRun) {
      return rounds(deadLetters);
    }
    // One replay at a time, and no compaction of the letters.
    return context
        .of(deadLetters)
        .exclusively(
            cycle -> {
              ReplayNote.recover(deadLetters, force);
              return context.withUpsertsPaused(paused -> rounds(deadLetters));
            });
  }

  private Replayed.Table rounds(TableOptions deadLetters) {
    record Place(long address, Instant time, int chars) {}
    LanceTable store = new LanceTable(deadLetters);
    String run = AdminContext.idOf("replay");
    Replayed.Table total = new Replayed.Table(context.table().toString(), 0, 0, 0, List.of());
    try (Snapshot letters = store.retry(store::latest);
        RowLocator locator = new RowLocator(context.options());
        RowLocator past = new RowLocator(context.options())) {
      List<Place> places = new ArrayList<>();
      Letter.forEach(
          letters,
          letter -> {
            if (ofTable.test(letter)) {
              places.add(
                  new Place(
                      letter.address(),
                      Objects.requireNonNullElse(letter.time(), Instant.MIN),
                      letter.row().length()));
            }
          });
      places.sort(Comparator.comparing(Place::time));
      for (int next = 0; next < places.size(); ) {
        Map<Long, Integer> order = new HashMap<>();
        for (long chars = 0;
            next < places.size() && order.size() < ROUND_LETTERS && chars < ROUND_CHARS;
            chars += places.get(next++).chars) {
          order.put(places.get(next).address, order.size());
        }
        Letter[] round = new Letter[order.size()];
        Letter.forEach(
            letters,
            letter ->
                Optional.ofNullable(order.get(letter.address()))
                    .ifPresent(at -> round[at] = letter));
        context
            .progress()
            .accept(
                "replay %,d of %,d letters of %s".formatted(next, places.size(), context.table()));
        total =
            total.plus(
                new Round<>(this, letters, reader.apply(List.of(round)), run, locator, past).run());
      }
    }
    return total;
  }
}
