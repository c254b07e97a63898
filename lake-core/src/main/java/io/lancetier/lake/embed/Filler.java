package io.lancetier.lake.embed;

import static java.util.Objects.requireNonNull;

import io.lancetier.engine.store.Retry;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.EmbedSpec;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.evolve.VectorColumns;
import io.lancetier.lake.metadata.EmbedRules;
import io.lancetier.lake.model.Model;
import io.lancetier.lake.model.ModelException;
import io.lancetier.lake.schema.EmbeddedColumn;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.TreeMap;
import org.apache.commons.lang3.ObjectUtils;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * Keeps all embedded columns of one table filled, for a job or for one pass. It is for one thread,
 * and runs beside the commits and the maintenance cycle.
 */
public final class Filler implements AutoCloseable {
  private static final Duration POLL = Duration.ofMillis(500);

  /** Between two tries to learn the length of a model that is absent. */
  private static final Duration PROBE_INTERVAL = Duration.ofSeconds(2);

  /** Hears how it goes, on the filler's thread. */
  public interface Listener {
    default void vectors(VectorReport column) {}

    /** A line for a person who is watching. */
    default void progress(String message) {}

    default void warn(String message) {
      LoggerFactory.getLogger(Filler.class).warn("{}", message);
    }
  }

  /** Another process has swapped or dropped the column, and the next turn looks again. */
  static final class ColumnsChanged extends RuntimeException {
    private static final long serialVersionUID = 1L;
  }

  private final TableOptions options;
  private final LanceTable table;
  private final String owner;
  private final Listener listener;
  private final ClassLoader classes = Thread.currentThread().getContextClassLoader();
  private final Map<String, Model> models = new HashMap<>();
  private final Map<EmbeddedColumn, ColumnFill> fills = new HashMap<>();
  private final Map<String, ModelException> unprobed = new HashMap<>();
  private final Set<String> retried = new HashSet<>();

  /** What the last turn has found that no further turn would mend. */
  private final List<String> objections = new ArrayList<>();

  private Instant probeDue = Instant.MIN;

  private String warned = "";
  private long restingVersion;

  /** {@code owner} names the job across its restarts, so that it takes over its own leases. */
  public Filler(TableOptions options, String owner, Listener listener) {
    this.options = options;
    this.table = new LanceTable(options);
    this.owner = owner;
    this.listener = listener;
  }

  /**
   * Gives each column a turn. Returns whether it has caught up with all that it has a model for.
   */
  public boolean runTurn() {
    Map<String, EmbeddedColumn.Source> rules;
    long version;
    try (Snapshot latest = table.retry(table::find).orElse(null)) {
      if (latest == null || latest.version() == restingVersion) {
        return true;
      }
      version = latest.version();
      rules = EmbedRules.of(latest);
    }
    boolean done = true;
    objections.clear();
    Set<EmbeddedColumn> present = new HashSet<>();
    try {
      for (Map.Entry<String, EmbeddedColumn.Source> rule : rules.entrySet()) {
        done &= runTurn(new VectorColumns(options, rule.getKey(), rule.getValue(), owner), present);
      }
    } catch (ColumnsChanged e) {
      return false;
    }
    fills.entrySet().stream()
        .filter(fill -> !present.contains(fill.getKey()))
        .forEach(fill -> fill.getValue().close());
    fills.keySet().retainAll(present);
    String trouble =
        failure()
            .map(cause -> cause.getKey() + " Rows wait for their vectors meanwhile.")
            .orElse(String.join(" ", objections));
    if (!trouble.isEmpty() && !trouble.equals(warned)) {
      listener.warn(trouble);
    }
    warned = trouble;
    restingVersion = done ? version : 0;
    return done;
  }

  /** The pause before the next turn: none where the last one broke off a model that answers. */
  public Duration pause(Duration usual) {
    return restingVersion == 0 && fills.values().stream().anyMatch(ColumnFill::ranOutOfTime)
        ? Duration.ZERO
        : usual;
  }

  private boolean runTurn(VectorColumns columns, Set<EmbeddedColumn> present) {
    Optional<Model> model = modelFor(columns);
    if (model.isPresent()) {
      table.withLatest(latest -> columns.lostSource(latest.schema())).ifPresent(objections::add);
    }
    boolean serves = model.filter(own -> own.name().equals(columns.source().model())).isPresent();
    columns.prepare(
        () -> serves ? length(model.orElseThrow(), columns.source()) : OptionalInt.empty());
    if (unprobed.containsKey(columns.name())) {
      table.withLatest(VectorReport::of).stream()
          .filter(report -> report.length() == 0)
          .forEach(listener::vectors);
    }
    boolean done = true;
    for (EmbeddedColumn column :
        VectorColumns.of(table.withLatest(Snapshot::schema), columns.name())) {
      present.add(column);
      ColumnFill fill =
          fills.computeIfAbsent(
              column,
              same ->
                  start(
                      column,
                      model
                          .filter(own -> own.name().equals(column.source().model()))
                          .orElse(null)));
      boolean caughtUp = fill.run();
      boolean wanted = column.source().equals(columns.source());
      // A model that takes hardly any text must not replace one that does.
      if (caughtUp
          && wanted
          && isMostlyRefused(fill.report(), table.withLatest(Snapshot::countRows))) {
        if (fill.hasModel()) {
          objections.add(
              "The model '%s' has refused most texts for '%s'%s. Once it takes them, set '%s' = true."
                  .formatted(
                      column.source().model(),
                      columns.name(),
                      column.name().equals(columns.name())
                          ? ""
                          : ", so the column keeps its earlier vectors",
                      EmbedSpec.key(columns.name(), "retry_refused")));
        }
        fill.aimAnew();
        listener.vectors(fill.report());
        return true;
      }
      if (caughtUp && wanted && !column.name().equals(columns.name()) && columns.swapIn(column)) {
        listener.progress(
            "the column '%s' now has the vectors of '%s'"
                .formatted(columns.name(), column.source().model()));
      }
      if (caughtUp) {
        fill.aimAnew();
      }
      done &= caughtUp || !fill.hasModel();
      if (wanted) {
        listener.vectors(fill.report());
      }
    }
    return done && (!serves || columns.isSettled(table.withLatest(Snapshot::schema)));
  }

  private ColumnFill start(EmbeddedColumn column, @Nullable Model model) {
    ColumnFill fill = new ColumnFill(options, column, model, owner, listener);
    if (model != null && model.spec().retryRefused() && retried.add(column.id())) {
      fill.forgetRefusals();
    }
    return fill;
  }

  static boolean isMostlyRefused(VectorReport column, long rows) {
    return column.refusedRows() > 1 && 2 * column.refusedRows() > rows;
  }

  /**
   * An endpoint may serve one model whatever it is asked for. So it stays with the one that the
   * properties name, or else with the one that the table had at first, also after a switch.
   */
  private Optional<Model> modelFor(VectorColumns columns) {
    return options
        .reachableModel(columns.name())
        .map(
            spec ->
                models.computeIfAbsent(
                    columns.name(),
                    same ->
                        new Model(
                            spec,
                            Objects.requireNonNullElse(spec.model(), columns.source().model()),
                            classes)));
  }

  private OptionalInt length(Model model, EmbeddedColumn.Source source) {
    String column = model.spec().column();
    if (unprobed.containsKey(column) && Instant.now().isBefore(probeDue)) {
      return OptionalInt.empty();
    }
    try {
      int length = ModelCheck.requireLength(model, source, table.withLatest(Snapshot::schema));
      unprobed.remove(column);
      return OptionalInt.of(length);
    } catch (ModelException e) {
      unprobed.put(column, e);
      probeDue = Instant.now().plus(ObjectUtils.max(PROBE_INTERVAL, e.retryAfter()));
      return OptionalInt.empty();
    }
  }

  /** Some model's present failure, with its description. */
  private Optional<Map.Entry<String, ModelException>> failure() {
    Map<String, ModelException> failures = new TreeMap<>(unprobed);
    fills.forEach(
        (column, fill) ->
            fill.failure().ifPresent(cause -> failures.put(column.finalName(), cause)));
    return failures.entrySet().stream()
        .findFirst()
        .map(
            each ->
                Map.entry(
                    requireNonNull(models.get(each.getKey())).describe(each.getValue()),
                    each.getValue()));
  }

  /**
   * Fills what waits now, or waits for the process that does.
   *
   * @throws MissingVectorsException at a wrong setting, or after {@code retry_timeout} in which the
   *     model has failed and given no vector
   */
  public void runToCompletion() {
    Instant lastProgress = Instant.now();
    for (long texts = 0; !runTurn(); Retry.pause(pause(POLL))) {
      long now = fills.values().stream().mapToLong(fill -> fill.report().texts()).sum();
      Optional<Map.Entry<String, ModelException>> failure = failure();
      lastProgress = now != texts || failure.isEmpty() ? Instant.now() : lastProgress;
      texts = now;
      if (failure.isPresent()
          && (failure.get().getValue().kind() == ModelException.Kind.WRONG
              || !Instant.now().isBefore(lastProgress.plus(options.retryTimeout())))) {
        fills.values().forEach(ColumnFill::placeWhatHasCome);
        throw new MissingVectorsException(
            table,
            table.withLatest(VectorReport::of).stream()
                .mapToLong(VectorReport::waitingRows)
                .max()
                .orElse(0),
            failure.get().getKey());
      }
    }
    if (!objections.isEmpty()) {
      throw new MissingVectorsException(String.join(" ", objections));
    }
  }

  @Override
  public void close() {
    fills.values().forEach(ColumnFill::close);
    fills.clear();
  }
}
