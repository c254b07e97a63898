package io.lancetier.lake.admin;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import io.lancetier.engine.Parallel;
import io.lancetier.engine.Spelling;
import io.lancetier.engine.change.TableFiles;
import io.lancetier.engine.file.RowAccess;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.engine.table.TableIndex;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.maintenance.cycle.CostlyFailure;
import io.lancetier.lake.maintenance.cycle.Task;
import io.lancetier.lake.metadata.PrimaryKey;
import io.lancetier.lake.metadata.Thinned;
import io.lancetier.lake.read.ReaderPin;
import java.io.Serializable;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * Whether a table's latest version is sound.
 *
 * @param problems those that are left
 * @param repaired the indexes that have been built again
 */
public record Verification(
    long version,
    boolean sound,
    int fragments,
    long rows,
    int indexes,
    List<Problem> problems,
    List<String> repaired)
    implements Report {
  /** One thing that is wrong with a {@code file}, the {@code key} or an {@code index}. */
  public record Problem(String kind, String name, String what) implements Serializable {}

  /** Reads all of it, on a worker, since a damaged file can end the process that reads it. */
  public static Verification run(AdminContext context, boolean repair) {
    Verification found = check(context, List.of());
    List<String> wrong =
        found.problems.stream()
            .filter(problem -> problem.kind.equals("index"))
            .map(Problem::name)
            .toList();
    if (!repair || wrong.isEmpty()) {
      return found;
    }
    List<String> repaired = IndexRepair.run(context, wrong);
    return check(context, repaired);
  }

  private static Verification check(AdminContext context, List<String> repaired) {
    return context
        .table()
        .withLatest(
            latest -> {
              ReaderPin pin = new ReaderPin(context.options(), AdminContext.idOf("verify"));
              pin.moveTo(latest.version());
              try {
                List<TableIndex> indexes = TableIndex.of(latest);
                context.progress().accept("read every file");
                List<Problem> problems = new ArrayList<>(checkFiles(context, latest));
                // A scan of damaged files proves nothing.
                if (problems.isEmpty()) {
                  ask(context, new DataChecks.UniqueKeys(latest.version()))
                      .ifPresent(
                          what ->
                              problems.add(
                                  new Problem(
                                      "key", String.join(", ", PrimaryKey.of(latest)), what)));
                  for (TableIndex index : indexes) {
                    context.progress().accept("check the index '" + index.name() + "'");
                    ask(context, new IndexCheck(latest.version(), index))
                        .ifPresent(what -> problems.add(new Problem("index", index.name(), what)));
                  }
                }
                if (!problems.isEmpty()
                    && context
                        .table()
                        .withLatest(
                            now ->
                                now.withVersion(latest.version(), Snapshot::version).isEmpty()
                                    || !Thinned.isWhole(now, latest.version()))) {
                  throw new EngineException(
                      EngineException.Kind.CONFLICT,
                      "Version "
                          + latest.version()
                          + " of "
                          + latest.table()
                          + " was cleaned up while it was verified.");
                }
                return new Verification(
                    latest.version(),
                    problems.isEmpty(),
                    latest.fragmentIds().size(),
                    latest.countRows(),
                    indexes.size(),
                    problems,
                    repaired);
              } finally {
                pin.release();
              }
            });
  }

  private static List<Problem> checkFiles(AdminContext context, Snapshot latest) {
    List<Problem> problems = new ArrayList<>();
    new RowAccess(latest)
        .filesOf(Fields.names(latest.schema().getFields()))
        .forEach(
            (id, files) ->
                ask(context, new DataChecks.WholeFragment(latest.version(), id))
                    .ifPresent(
                        what ->
                            problems.add(
                                new Problem(
                                    "file",
                                    files.stream()
                                        .sorted()
                                        .map(TableFiles::ofData)
                                        .collect(joining(", ")),
                                    what))));
    return problems;
  }

  /**
   * A check gives an empty text if it finds nothing. A store that is down or refuses says nothing
   * of the table.
   */
  private static Optional<String> ask(AdminContext context, Task<String> check) {
    try {
      return Optional.of(
              Parallel.await(
                  context
                      .workers()
                      .submit(
                          context.options().withoutModels(),
                          check,
                          context
                              .options()
                              .find(Property.TASK_TIMEOUT)
                              .orElse(Duration.ofDays(1)))))
          .filter(what -> !what.isEmpty());
    } catch (EngineException e) {
      if (e.kind() == EngineException.Kind.DENIED
          || (e.kind() == EngineException.Kind.STORE
              && String.valueOf(e.getMessage())
                  .matches(
                      "(?s).*(error sending request|Server returned non-2xx status code: 5|timed"
                          + " out).*"))) {
        throw e;
      }
      return Optional.of("it cannot be read. " + e.getMessage());
    } catch (CostlyFailure e) {
      return Optional.of("it cannot be read. " + e.getMessage());
    }
  }

  @Override
  public boolean failed() {
    return !sound;
  }

  @Override
  public List<String> lines() {
    List<String> lines =
        new ArrayList<>(
            repaired.stream().map(name -> "Built the index '" + name + "' again.").toList());
    problems.forEach(
        problem -> lines.add("%s %s: %s".formatted(problem.kind, problem.name, problem.what)));
    Set<String> kinds = problems.stream().map(Problem::kind).collect(toSet());
    lines.add(
        sound
            ? "Version %d is sound: %s in %s, and %s."
                .formatted(
                    version,
                    Spelling.count(rows, "row", "rows"),
                    Spelling.count(fragments, "fragment", "fragments"),
                    Spelling.count(indexes, "index", "indexes"))
            : "Version %d has %s."
                    .formatted(version, Spelling.count(problems.size(), "problem", "problems"))
                + (kinds.contains("file")
                    ? " Put the files back from a backup. Keys and indexes have not been checked."
                    : "")
                + (kinds.contains("key") ? " An upsert of a key leaves it one row." : "")
                + (kinds.contains("index")
                    ? " A repair builds an index again, unless another tool has to."
                    : ""));
    return lines;
  }
}
