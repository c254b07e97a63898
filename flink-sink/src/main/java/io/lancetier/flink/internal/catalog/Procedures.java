package io.lancetier.flink.internal.catalog;

import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.TableIndex;
import io.lancetier.lake.catalog.Alterations;
import io.lancetier.lake.config.IndexSpec;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.embed.ModelCheck;
import io.lancetier.lake.evolve.TableRules;
import io.lancetier.lake.maintenance.Maintainer;
import io.lancetier.lake.maintenance.MaintenancePlan;
import io.lancetier.lake.maintenance.cycle.CycleListener;
import io.lancetier.lake.maintenance.worker.ProcessWorkers;
import io.lancetier.lake.schema.DeclarationChecks;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;
import org.apache.commons.lang3.StringUtils;
import org.apache.flink.table.procedure.ProcedureContext;
import org.apache.flink.table.procedures.Procedure;

/**
 * Maintenance by CALL. It runs the job's own cycle in the caller's JVM, with heavy work in child
 * processes, and returns a line for each thing done.
 */
public final class Procedures {
  static final String DATABASE = "sys";

  private Procedures() {}

  static SortedMap<String, Procedure> of(LanceCatalog catalog) {
    Function<String, TableOptions> tables = catalog::optionsOf;
    SortedMap<String, Procedure> all = new TreeMap<>(AdminProcedures.of(tables));
    all.put("maintain", new Maintain(tables, EnumSet.allOf(MaintenancePlan.Step.class)));
    all.put("compact", new Maintain(tables, EnumSet.of(MaintenancePlan.Step.COMPACT)));
    all.put("cleanup", new CleanUp(tables));
    all.put("create_index", new CreateIndex(tables));
    all.put("drop_index", new DropIndex(tables));
    return all;
  }

  /** Reads {@code key=value, ...}. */
  private static Map<String, String> properties(String text, String prefix) {
    Map<String, String> properties = new HashMap<>();
    for (String pair : StringUtils.split(text, ',')) {
      if (!pair.contains("=")) {
        throw new IllegalArgumentException("Give properties as 'key=value, key=value'.");
      }
      properties.put(
          prefix + StringUtils.substringBefore(pair, '=').strip(),
          StringUtils.substringAfter(pair, '='));
    }
    return properties;
  }

  private static String[] run(TableOptions options, Set<MaintenancePlan.Step> steps) {
    new LanceTable(options)
        .withLatest(
            latest -> {
              latest.requireKnownFeatures();
              DeclarationChecks.check(latest.schema(), options);
              return true;
            });
    ModelCheck.run(options, true);
    TableRules.store(options, false);
    List<String> lines = new CopyOnWriteArrayList<>();
    try (ProcessWorkers workers = new ProcessWorkers()) {
      new Maintainer(
              options,
              "CALL " + UUID.randomUUID(),
              workers,
              new CycleListener() {
                @Override
                public void progress(String message) {
                  lines.add(message);
                }
              },
              steps)
          .runToCompletion();
    }
    return lines.isEmpty() ? new String[] {"nothing to do"} : lines.toArray(String[]::new);
  }

  /** {@code maintain} and {@code compact}. */
  public record Maintain(Function<String, TableOptions> tables, Set<MaintenancePlan.Step> steps)
      implements Procedure {
    public String[] call(ProcedureContext context, String table) {
      return call(context, table, "");
    }

    /** A compaction that is asked for does not wait for fragments to pile up. */
    public String[] call(ProcedureContext context, String table, String properties) {
      return run(
          tables
              .apply(table)
              .with(steps.size() == 1 ? Map.of(Property.MIN_FRAGMENTS.key(), "2") : Map.of())
              .with(properties(properties, "")),
          steps);
    }
  }

  /** {@code cleanup}. */
  public record CleanUp(Function<String, TableOptions> tables) implements Procedure {
    public String[] call(ProcedureContext context, String table) {
      return run(tables.apply(table), EnumSet.of(MaintenancePlan.Step.CLEAN_UP));
    }

    public String[] call(ProcedureContext context, String table, String retainFor) {
      return run(
          tables.apply(table).with(Map.of(Property.RETAIN_FOR.key(), retainFor)),
          EnumSet.of(MaintenancePlan.Step.CLEAN_UP));
    }
  }

  /** {@code create_index}, which also declares it. */
  public record CreateIndex(Function<String, TableOptions> tables) implements Procedure {
    public String[] call(ProcedureContext context, String table, String column, String type) {
      return call(context, table, column, type, "");
    }

    public String[] call(
        ProcedureContext context, String table, String column, String type, String settings) {
      TableOptions options = tables.apply(table);
      Map<String, String> index = properties(settings, IndexSpec.key(column, ""));
      index.put(IndexSpec.key(column, "type"), type);
      String[] lines = run(options.with(index), EnumSet.of(MaintenancePlan.Step.INDEX));
      return new LanceTable(options)
              .withLatest(TableIndex::of).stream().anyMatch(built -> built.column().equals(column))
          ? lines
          : new String[] {
            "declared the index, which maintenance builds once the table has enough rows"
          };
    }
  }

  /** {@code drop_index}, by its name or its column. */
  public record DropIndex(Function<String, TableOptions> tables) implements Procedure {
    public String[] call(ProcedureContext context, String table, String index) {
      List<String> dropped = new Alterations(tables.apply(table)).dropIndexes(index);
      return dropped.isEmpty()
          ? new String[] {"withdrew the declaration"}
          : dropped.stream().map(name -> "dropped the index '" + name + "'").toArray(String[]::new);
    }
  }
}
