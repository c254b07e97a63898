package io.lancetier.flink.internal.catalog;

import static java.util.stream.Collectors.toSet;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.lake.admin.AdminContext;
import io.lancetier.lake.admin.Changes;
import io.lancetier.lake.admin.History;
import io.lancetier.lake.admin.Inspection;
import io.lancetier.lake.admin.Report;
import io.lancetier.lake.admin.Restore;
import io.lancetier.lake.admin.Tags;
import io.lancetier.lake.admin.Verification;
import io.lancetier.lake.admin.erase.Eraser;
import io.lancetier.lake.admin.replay.JobReplayer;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.maintenance.worker.ProcessWorkers;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.ServiceLoader;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.apache.flink.table.annotation.DataTypeHint;
import org.apache.flink.table.procedure.ProcedureContext;
import org.apache.flink.table.procedures.Procedure;
import org.apache.flink.types.Row;

/**
 * The operator's commands by CALL. A last argument lists a command's flags, such as {@code
 * 'dry_run, json'}.
 */
public final class AdminProcedures {
  private static final String DRY_RUN = "dry_run";
  private static final String FORCE = "force";
  private static final String JSON = "json";

  /** A procedure returns all of its rows at once. */
  private static final int MOST_CHANGES = 100_000;

  private AdminProcedures() {}

  static Map<String, Procedure> of(Function<String, TableOptions> tables) {
    return Map.of(
        "history",
        new ListHistory(tables),
        "changes",
        new ListChanges(tables),
        "tag",
        new Tag(tables),
        "restore",
        new RestoreVersion(tables),
        "erase",
        new Erase(tables),
        "replay",
        new ReplayLetters(),
        "inspect",
        new Inspect(tables),
        "verify",
        new Verify(tables));
  }

  /** Returns the report's lines, or throws them if it has failed. */
  private static String[] report(
      String flags, List<String> known, Function<Set<String>, Report> command) {
    Set<String> given =
        Stream.of(StringUtils.split(flags.toLowerCase(Locale.ROOT).replace('-', '_'), ", "))
            .collect(toSet());
    List<String> allowed = Stream.concat(known.stream(), Stream.of(JSON)).toList();
    if (!allowed.containsAll(given)) {
      throw new IllegalArgumentException(
          "The flags here are " + String.join(", ", allowed) + ", and not '" + flags + "'.");
    }
    Report report = command.apply(given);
    List<String> lines =
        given.contains(JSON)
            ? List.of(StoredJson.MAPPER.valueToTree(report.json()).toString())
            : report.lines().stream().flatMap(String::lines).toList();
    if (report.failed()) {
      throw new LakeException(String.join("\n", lines));
    }
    return lines.toArray(String[]::new);
  }

  private static Report withWorkers(TableOptions options, Function<AdminContext, Report> command) {
    try (ProcessWorkers workers = new ProcessWorkers()) {
      return command.apply(new AdminContext(options, workers, step -> {}));
    }
  }

  /** {@code history}. */
  public record ListHistory(Function<String, TableOptions> tables) implements Procedure {
    public @DataTypeHint(
        "ROW<`version` BIGINT, `time` STRING, kind STRING, writer STRING, `checkpoint` BIGINT,"
            + " rows_added BIGINT, rows_removed BIGINT, `rows` BIGINT, tags STRING, readable"
            + " BOOLEAN>") Row[] call(ProcedureContext context, String table) {
      return History.of(tables.apply(table), Integer.MAX_VALUE).entries().stream()
          .map(
              entry ->
                  Row.of(
                      entry.version(),
                      entry.time(),
                      entry.kind(),
                      entry.writer(),
                      entry.checkpoint(),
                      entry.rowsAdded(),
                      entry.rowsRemoved(),
                      entry.rows(),
                      String.join(", ", entry.tags()),
                      entry.readable()))
          .toArray(Row[]::new);
    }
  }

  /** {@code changes}. */
  public record ListChanges(Function<String, TableOptions> tables) implements Procedure {
    public String[] call(ProcedureContext context, String table, String from) {
      return call(context, table, from, "");
    }

    public String[] call(ProcedureContext context, String table, String from, String to) {
      List<String> lines = new ArrayList<>();
      Changes.forEach(
          tables.apply(table),
          from,
          StringUtils.stripToNull(to),
          line -> {
            if (lines.add(line) && lines.size() > MOST_CHANGES) {
              throw new LakeException(
                  "More than %,d rows differ. The command 'changes' prints any number."
                      .formatted(MOST_CHANGES));
            }
          });
      return lines.toArray(String[]::new);
    }
  }

  /** {@code tag}. An empty version is the latest. */
  public record Tag(Function<String, TableOptions> tables) implements Procedure {
    public String[] call(ProcedureContext context, String table) {
      return report("", List.of(), given -> new Tags(tables.apply(table)).list());
    }

    public String[] call(ProcedureContext context, String table, String name) {
      return call(context, table, name, "");
    }

    public String[] call(ProcedureContext context, String table, String name, String version) {
      return call(context, table, name, version, "");
    }

    public String[] call(
        ProcedureContext context, String table, String name, String version, String flags) {
      Tags tags = new Tags(tables.apply(table));
      return report(
          flags,
          List.of("delete", DRY_RUN),
          given ->
              given.contains("delete")
                  ? tags.delete(name, given.contains(DRY_RUN))
                  : tags.create(name, StringUtils.stripToNull(version), given.contains(DRY_RUN)));
    }
  }

  /** {@code restore}. */
  public record RestoreVersion(Function<String, TableOptions> tables) implements Procedure {
    public String[] call(ProcedureContext context, String table, String version) {
      return call(context, table, version, "");
    }

    public String[] call(ProcedureContext context, String table, String version, String flags) {
      return report(
          flags,
          List.of(DRY_RUN),
          given ->
              withWorkers(
                  tables.apply(table),
                  admin -> Restore.run(admin, version, given.contains(DRY_RUN))));
    }
  }

  /** {@code erase}. */
  public record Erase(Function<String, TableOptions> tables) implements Procedure {
    public String[] call(ProcedureContext context, String table, String filter) {
      return call(context, table, filter, "");
    }

    public String[] call(ProcedureContext context, String table, String filter, String flags) {
      return report(
          flags,
          List.of(DRY_RUN, FORCE),
          given ->
              withWorkers(
                  tables.apply(table),
                  admin -> {
                    Eraser eraser =
                        new Eraser(admin, filter, given.contains(FORCE), Eraser.PATIENCE);
                    return given.contains(DRY_RUN) ? eraser.plan() : eraser.run();
                  }));
    }
  }

  /** {@code replay}. */
  public record ReplayLetters() implements Procedure {
    public String[] call(ProcedureContext context, String jobFile) {
      return call(context, jobFile, "");
    }

    public String[] call(ProcedureContext context, String jobFile, String flags) {
      JobReplayer replayer =
          ServiceLoader.load(JobReplayer.class)
              .findFirst()
              .orElseThrow(
                  () ->
                      new LakeException(
                          "Reading a job file takes lance-tier-job.jar. Put it on this client's"
                              + " class path, or use the command 'replay'."));
      return report(
          flags,
          List.of(DRY_RUN, FORCE),
          given -> replayer.replay(jobFile, given.contains(FORCE), given.contains(DRY_RUN)));
    }
  }

  /** {@code inspect}. */
  public record Inspect(Function<String, TableOptions> tables) implements Procedure {
    public String[] call(ProcedureContext context, String table) {
      return call(context, table, "");
    }

    public String[] call(ProcedureContext context, String table, String flags) {
      TableOptions options = tables.apply(table);
      return report(
          flags,
          List.of(),
          given -> new LanceTable(options).withLatest(latest -> Inspection.of(latest, options)));
    }
  }

  /** {@code verify}. */
  public record Verify(Function<String, TableOptions> tables) implements Procedure {
    public String[] call(ProcedureContext context, String table) {
      return call(context, table, "");
    }

    public String[] call(ProcedureContext context, String table, String flags) {
      return report(
          flags,
          List.of("repair"),
          given ->
              withWorkers(
                  tables.apply(table), admin -> Verification.run(admin, given.contains("repair"))));
    }
  }
}
