package io.lancetier.lake.model;

import static java.util.Objects.requireNonNull;

import io.lancetier.engine.Parallel;
import io.lancetier.engine.store.Retry;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import org.apache.commons.lang3.ObjectUtils;
import org.jspecify.annotations.Nullable;

/**
 * Asks a model for many texts, in batches and side by side.
 *
 * <p>A failure makes all calls wait, so that a model under load gets less of it. A batch that is
 * refused, or that keeps failing while the model answers a probe, is halved until the text at fault
 * is alone.
 */
public final class ModelCalls {
  private static final Duration FIRST_PAUSE = Duration.ofMillis(200);
  private static final Duration LONGEST_PAUSE = Duration.ofSeconds(30);
  private static final Duration LONGEST_RETRY_AFTER = Duration.ofHours(1);
  private static final Duration POLL = Duration.ofMillis(100);

  /** Nobody waits longer for one batch with unsaved answers in hand. */
  private static final Duration PATIENCE = Duration.ofSeconds(20);

  private static final int TRIES_OF_A_BATCH = 3;

  /** A text counts as refused for good, so a model that merely fails often must not get here. */
  private static final int TRIES_OF_A_TEXT = 6;

  private static final int MOST_SUSPECTS = 4;

  /** Well below the tokens that hosted models take in one request. */
  private static final int MOST_BATCH_CHARACTERS = 200_000;

  private final Model model;
  private final int length;
  private final Executor threads;
  private final AtomicInteger batchSize;
  private final AtomicReference<Instant> pausedUntil = new AtomicReference<>(Instant.MIN);
  private final AtomicInteger outages = new AtomicInteger();

  /** Some texts on their way, and what has come of them. */
  public static final class Request {
    private final List<String> texts;
    private final Map<Integer, float[]> vectors = new ConcurrentHashMap<>();
    private final Map<Integer, String> refusals = new ConcurrentHashMap<>();
    private final AtomicLong calls = new AtomicLong();
    private final AtomicLong failures = new AtomicLong();
    private final List<CompletableFuture<Void>> batches = new ArrayList<>();
    private volatile @Nullable ModelException failure;
    private volatile boolean ended;

    private Request(List<String> texts) {
      this.texts = texts;
    }

    /** Completes when no call is left. */
    public Future<Void> done() {
      return CompletableFuture.allOf(batches.toArray(CompletableFuture<?>[]::new));
    }

    /** No further call starts. */
    public void end() {
      ended = true;
    }

    /** By the text's position. */
    public Map<Integer, float[]> vectors() {
      return vectors;
    }

    /** Why, by the text's position. */
    public Map<Integer, String> refusals() {
      return refusals;
    }

    /** What has left some texts without either. */
    public Optional<ModelException> failure() {
      return Optional.ofNullable(failure);
    }

    public long calls() {
      return calls.get();
    }

    public long failures() {
      return failures.get();
    }
  }

  public ModelCalls(Model model, int length) {
    this.model = model;
    this.length = length;
    this.threads = Parallel.pool("embedding", model.spec().concurrency());
    this.batchSize = new AtomicInteger(model.spec().batchSize());
  }

  /** Whether the model has asked for a rest, or has earned one by failing. */
  public boolean isPaused() {
    return Instant.now().isBefore(pausedUntil.get());
  }

  public Request ask(List<String> texts) {
    Request request = new Request(texts);
    for (int from = 0, to = 0; from < texts.size(); from = to) {
      long characters = 0;
      do {
        characters += texts.get(to++).length();
      } while (to < texts.size()
          && to - from < batchSize.get()
          && characters + texts.get(to).length() <= MOST_BATCH_CHARACTERS);
      int first = from;
      int end = to;
      request.batches.add(
          CompletableFuture.runAsync(() -> askOrGiveUp(request, first, end), threads));
    }
    return request;
  }

  private void askOrGiveUp(Request request, int from, int to) {
    try {
      Set<Integer> suspects = new TreeSet<>();
      ask(request, from, to, TRIES_OF_A_BATCH, suspects);
      suspects.forEach(text -> judge(request, text));
    } catch (ModelException e) {
      request.failure = e;
      if (!request.ended) {
        request.end();
        pause(e, TRIES_OF_A_BATCH + outages.getAndIncrement());
      }
    }
  }

  /** Halves what fails, and adds each single text that crashes the model to {@code suspects}. */
  private void ask(Request request, int from, int to, int tries, Set<Integer> suspects) {
    ModelException failure = call(request, from, to, tries, Integer.MAX_VALUE).orElse(null);
    if (failure == null) {
      return;
    }
    boolean refused = failure.kind() == ModelException.Kind.REFUSED;
    if ((to - from == 1 || !refused) && !isWell(request)) {
      return;
    }
    if (to - from > 1) {
      int middle = (from + to + 1) / 2;
      ask(request, from, middle, 1, suspects);
      ask(request, middle, to, 1, suspects);
      // No text was at fault, so it was their number.
      if (refused && IntStream.range(from, to).allMatch(request.vectors::containsKey)) {
        batchSize.accumulateAndGet(middle - from, Math::min);
      }
    } else if (refused) {
      request.refusals.put(from, String.valueOf(failure.getMessage()));
    } else if (suspects.add(from) && suspects.size() > MOST_SUSPECTS && request.vectors.isEmpty()) {
      // A model under load may answer nothing but the short probe.
      throw failure;
    }
  }

  private void judge(Request request, int text) {
    call(request, text, text + 1, TRIES_OF_A_TEXT, 1)
        .filter(failure -> isWell(request))
        .ifPresent(failure -> request.refusals.put(text, String.valueOf(failure.getMessage())));
  }

  /**
   * Calls until the texts have their vectors or the request has ended. Otherwise it returns the
   * refusal, or the last of {@code tries} crashes.
   */
  private Optional<ModelException> call(
      Request request, int from, int to, int tries, int mostDoublings) {
    Instant deadline = Instant.now().plus(PATIENCE);
    for (int failures = 0, crashes = 0; awaitTurn(request); failures++) {
      try {
        request.calls.incrementAndGet();
        List<float[]> vectors = model.embed(request.texts.subList(from, to));
        vectors.forEach(vector -> Model.requireLength(vector.length, length));
        IntStream.range(from, to)
            .forEach(i -> request.vectors.put(i, requireNonNull(vectors.get(i - from))));
        outages.set(0);
        break;
      } catch (ModelException e) {
        request.failures.incrementAndGet();
        boolean busy = e.kind() == ModelException.Kind.BUSY || !e.retryAfter().isZero();
        if (e.kind() == ModelException.Kind.WRONG
            || (busy && Instant.now().plus(e.retryAfter()).isAfter(deadline))) {
          throw e;
        }
        if (e.kind() == ModelException.Kind.REFUSED) {
          return Optional.of(e);
        }
        pause(e, busy ? failures : Math.min(failures, mostDoublings));
        if (!busy && ++crashes == tries) {
          return Optional.of(e);
        }
      }
    }
    return Optional.empty();
  }

  /** Throws if the model fails on any text, and is false once the request has ended. */
  private boolean isWell(Request request) {
    if (!awaitTurn(request)) {
      return false;
    }
    request.calls.incrementAndGet();
    Model.requireLength(model.length(), length);
    return true;
  }

  private void pause(ModelException cause, int doublings) {
    Duration own =
        ObjectUtils.min(
            LONGEST_PAUSE, FIRST_PAUSE.multipliedBy(1L << Math.min(doublings, Short.SIZE)));
    Instant until =
        Instant.now()
            .plus(ObjectUtils.max(own, ObjectUtils.min(cause.retryAfter(), LONGEST_RETRY_AFTER)));
    pausedUntil.accumulateAndGet(until, ObjectUtils::max);
  }

  private boolean awaitTurn(Request request) {
    while (!request.ended && isPaused()) {
      Retry.pause(POLL);
    }
    return !request.ended;
  }
}
