package io.lancetier.lake.embed;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import io.lancetier.engine.Parallel;
import io.lancetier.engine.file.RowAccess;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.lease.Lease;
import io.lancetier.lake.lease.LeaseRecord;
import io.lancetier.lake.model.Model;
import io.lancetier.lake.model.ModelCalls;
import io.lancetier.lake.model.ModelException;
import io.lancetier.lake.schema.EmbeddedColumn;
import io.lancetier.lake.upsert.RowLocator;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Fills one column, whether its rows are fresh, part of a backfill or left by an outage.
 *
 * <p>Texts go to the model in rounds, two at a time so that it never idles. Each round's answers
 * are saved, and a fragment is written once all its rows have been through a round.
 */
final class ColumnFill implements AutoCloseable {
  /** Other tables and columns get their turn after this. */
  private static final Duration TURN = Duration.ofSeconds(30);

  /** How long a stop waits for answers that have been paid for. */
  private static final Duration LAST_WAIT = Duration.ofSeconds(10);

  /** A fresh row waits for two rounds, and a kill loses as many. So each should take about this. */
  private static final Duration ROUND = Duration.ofSeconds(1);

  private static final Duration PROGRESS_INTERVAL = Duration.ofSeconds(5);
  private static final long MOST_ROUND_BYTES = 32L << 20;
  private static final int MOST_ROUND_TEXTS = 32_768;

  private record Flight(Round round, ModelCalls.Request request, long version) {}

  private final LanceTable table;
  private final EmbeddedColumn column;
  private final Filler.Listener listener;
  private final String owner;
  private final Backlog backlog;
  private final Answers answers;
  private final RowLocator locator;
  private final @Nullable ModelCalls calls;
  private final Deque<Flight> flights = new ArrayDeque<>();
  private final int leastRound;
  private int roundSize;
  private List<Backlog.Part> parts = List.of();

  /** It has caught up once these fragments are filled, whatever has arrived since. */
  private Set<Integer> goal = Set.of();

  private Instant progressDue = Instant.MIN;
  private boolean mayHaveAnswers = true;
  private boolean outOfTime;
  private @Nullable ModelException failure;

  ColumnFill(
      TableOptions options,
      EmbeddedColumn column,
      @Nullable Model model,
      String owner,
      Filler.Listener listener) {
    this.table = new LanceTable(options);
    this.column = column;
    this.listener = listener;
    this.owner = owner;
    this.backlog = new Backlog(table, column);
    this.answers = new Answers(options, column);
    this.locator = new RowLocator(options);
    this.calls = model == null ? null : new ModelCalls(model, column.length());
    this.leastRound = model == null ? 0 : model.spec().batchSize() * model.spec().concurrency();
    this.roundSize = leastRound;
  }

  /** Works for one turn, and returns whether it has caught up. Without a model it only empties. */
  boolean run() {
    outOfTime = false;
    try {
      survey();
      // A wrong vector goes at once, however long the right one takes.
      place(part -> part.stale);
      if (calls != null
          && !calls.isPaused()
          && (!parts.isEmpty() || (mayHaveAnswers && !answers.isEmpty()))) {
        answers
            .lease(owner)
            .ifPresentOrElse(
                lease -> fill(calls, lease), () -> progress("another process is asking the model"));
      } else if (parts.isEmpty()) {
        mayHaveAnswers = false;
      }
      return hasCaughtUp();
    } finally {
      backlog.save();
    }
  }

  private boolean hasCaughtUp() {
    return parts.stream().noneMatch(part -> goal.contains(part.fragment));
  }

  private void survey() {
    table.withLatest(this::survey);
  }

  private List<Backlog.Part> survey(Snapshot latest) {
    if (!EmbeddedColumn.allOf(latest.schema()).contains(column)) {
      throw new Filler.ColumnsChanged();
    }
    parts = backlog.survey(latest);
    // A compaction may have moved the rows of a fragment that is gone.
    if (goal.isEmpty() || !latest.fragmentIds().containsAll(goal)) {
      goal = parts.stream().map(part -> part.fragment).collect(toSet());
    }
    return parts;
  }

  /** The next run has caught up only with what waits by then. */
  void aimAnew() {
    goal = Set.of();
  }

  private void fill(ModelCalls model, Lease lease) {
    Instant end = Instant.now().plus(TURN);
    failure = null;
    mayHaveAnswers = true;
    try {
      do {
        boolean asked = failure == null && Instant.now().isBefore(end) && ask(model);
        if (flights.size() > (asked ? 1 : 0)) {
          Instant begun = Instant.now();
          Parallel.await(flights.getFirst().request.done());
          resize(Duration.between(begun, Instant.now()), flights.getFirst().round);
          land();
        }
        place(
            part ->
                part.unasked.isEmpty()
                    && flights.stream().noneMatch(flight -> flight.round.concerns(part)));
      } while (!flights.isEmpty());
      outOfTime = failure == null && !Instant.now().isBefore(end);
      if (hasCaughtUp() && parts.stream().allMatch(part -> part.unasked.equals(part.waiting))) {
        answers.clear(lease);
        mayHaveAnswers = false;
      }
    } finally {
      leave(lease);
    }
  }

  private boolean ask(ModelCalls model) {
    return table.withLatest(
        latest -> {
          if (survey(latest).stream().allMatch(part -> part.unasked.isEmpty())) {
            return false;
          }
          try (Snapshot all = new RowAccess(latest).withDeleted()) {
            Round round =
                answers.with(
                    saved ->
                        new Round(
                            all,
                            column,
                            parts,
                            memos(latest, saved),
                            hash -> flights.stream().anyMatch(flight -> flight.round.asksFor(hash)),
                            roundSize));
            return flights.add(new Flight(round, model.ask(round.texts()), latest.version()));
          }
        });
  }

  private List<Memo> memos(Snapshot latest, List<Memo> saved) {
    // After a change of the source alone, the column that is being replaced has the same model.
    List<EmbeddedColumn> columns =
        EmbeddedColumn.allOf(latest.schema()).stream()
            .filter(
                other ->
                    other.finalName().equals(column.finalName())
                        && other.source().model().equals(column.source().model())
                        && other.length() == column.length())
            .toList();
    Map<String, RowLocator> locators =
        locator.others(columns.stream().map(EmbeddedColumn::id).collect(toSet()));
    return Stream.concat(
            saved.stream(),
            columns.stream()
                .map(other -> new Memo(latest, other, requireNonNull(locators.get(other.id())))))
        .toList();
  }

  private void resize(Duration waited, Round round) {
    if (waited.compareTo(ROUND.multipliedBy(2)) > 0) {
      roundSize = Math.max(leastRound, roundSize / 2);
    } else if (waited.compareTo(ROUND.dividedBy(2)) < 0 && round.texts().size() >= roundSize) {
      int most =
          Batches.rowsWithin(
              MOST_ROUND_BYTES, column.length() * (double) Float.BYTES, MOST_ROUND_TEXTS);
      roundSize = Math.max(roundSize, Math.min(most, 2 * roundSize));
    }
  }

  /** Saves what the oldest round has brought. */
  private void land() {
    Flight flight = flights.getFirst();
    ModelCalls.Request request = flight.request;
    Map<UUID, float[]> brought = flight.round.answers(request);
    if (!brought.isEmpty()) {
      answers.save(brought);
    }
    flights.removeFirst();
    backlog.count(
        new FillNote.Counts(request.calls(), request.vectors().size(), 0, request.failures()));
    if (brought.size() < flight.round.texts().size()) {
      flight.round.giveBack();
      flights.forEach(later -> later.request.end());
      failure = request.failure().orElse(failure);
    }
    backlog.save();
    Refusals.describe(table, flight.version, column, flight.round.refusals(request))
        .forEach(listener::warn);
    listener.vectors(report());
    if (!brought.isEmpty()) {
      progress(
          "%,d texts embedded, %,d rows to go"
              .formatted(
                  report().texts(),
                  parts.stream().mapToLong(part -> part.unasked.getLongCardinality()).sum()
                      + flights.stream().mapToLong(later -> later.round.texts().size()).sum()));
    }
  }

  private void progress(String state) {
    if (Instant.now().isAfter(progressDue)) {
      progressDue = Instant.now().plus(PROGRESS_INTERVAL);
      listener.progress("vectors for '" + column.finalName() + "': " + state);
    }
  }

  /** An interrupt is put aside until what has been paid for is saved. */
  private void leave(Lease lease) {
    boolean interrupted = Thread.interrupted();
    try (lease) {
      flights.forEach(flight -> flight.request.end());
      Instant end = Instant.now().plus(LAST_WAIT);
      while (!flights.isEmpty()) {
        Parallel.endsWithin(
            flights.getFirst().request.done(), Duration.between(Instant.now(), end));
        land();
      }
    } finally {
      flights.forEach(flight -> flight.round.giveBack());
      flights.clear();
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  /** Has the rows whose texts were refused wait again. */
  void forgetRefusals() {
    VectorCommit commit = new VectorCommit(column, backlog);
    table.withLatest(
        latest -> {
          survey(latest);
          backlog
              .withRefusals(latest)
              .forEach(fragment -> commit.write(latest, memos(latest, List.of()), fragment, false));
          return true;
        });
    commit.land(table);
  }

  /** Writes the vectors that have come into fragments that still lack others. */
  void placeWhatHasCome() {
    if (!answers.isEmpty()) {
      place(part -> true);
    }
  }

  private void place(Predicate<Backlog.Part> wanted) {
    if (parts.stream().noneMatch(wanted)) {
      return;
    }
    VectorCommit commit = new VectorCommit(column, backlog);
    List<Backlog.Part> written =
        table.withLatest(
            latest -> {
              // A compaction would lose its rewrite, and the build of an index would miss the
              // change.
              Optional<LeaseRecord> maintainer =
                  LeaseRecord.of(latest).filter(LeaseRecord::inForce);
              Set<Integer> indexed =
                  maintainer.isPresent() ? Backlog.indexed(latest, column) : Set.of();
              boolean paused = maintainer.filter(LeaseRecord::pausesUpserts).isPresent();
              List<Backlog.Part> ready =
                  survey(latest).stream()
                      .filter(wanted)
                      .filter(part -> part.stale || !(paused || indexed.contains(part.fragment)))
                      .toList();
              return answers.with(
                  saved -> {
                    ready.forEach(
                        part -> commit.write(latest, memos(latest, saved), part.fragment, true));
                    return ready;
                  });
            });
    Set<Integer> landed = commit.land(table);
    backlog.count(
        new FillNote.Counts(
            0,
            0,
            written.stream()
                .filter(part -> landed.contains(part.fragment))
                .mapToLong(part -> part.reused)
                .sum(),
            0));
    survey();
  }

  /** Why the model's last round fell short, if it did. */
  Optional<ModelException> failure() {
    return Optional.ofNullable(failure).filter(any -> !parts.isEmpty());
  }

  boolean ranOutOfTime() {
    return outOfTime;
  }

  boolean hasModel() {
    return calls != null;
  }

  VectorReport report() {
    return backlog.report();
  }

  @Override
  public void close() {
    answers.close();
    locator.close();
  }
}
