package io.lancetier.cli.job;

import static java.util.Objects.requireNonNull;

import io.lancetier.flink.DynamicLanceSink;
import io.lancetier.flink.LanceJobs;
import io.lancetier.flink.LanceSink;
import io.lancetier.flink.LanceTypes;
import io.lancetier.flink.RowMapper;
import io.lancetier.formats.change.ChangeOptions;
import io.lancetier.formats.database.Database;
import io.lancetier.formats.database.DatabaseSource;
import io.lancetier.formats.files.FilesFactory;
import io.lancetier.formats.stream.ChangeEvent;
import io.lancetier.formats.stream.ChangeReader;
import io.lancetier.formats.stream.KeyChangeOperator;
import io.lancetier.formats.stream.KeyedChange;
import io.lancetier.formats.stream.MirrorMapper;
import io.lancetier.formats.stream.MirrorReader;
import io.lancetier.formats.stream.TableChangeReader;
import io.lancetier.lake.commit.BatchId;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.commons.lang3.ObjectUtils;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ExecutionOptions;
import org.apache.flink.configuration.PipelineOptions;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.graph.StreamGraph;
import org.apache.flink.streaming.api.transformations.PhysicalTransformation;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.Table;
import org.apache.flink.table.api.TableException;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.Row;
import org.jspecify.annotations.Nullable;

/** Adds a job file's pipelines to a Flink environment. */
public final class JobGraphs {
  private static final Duration CHECKPOINT_INTERVAL = Duration.ofSeconds(10);
  private static final Duration LONGEST_PAUSE = Duration.ofSeconds(5);

  private JobGraphs() {}

  /**
   * The job's Flink settings on top of {@code base}, with checkpointing on unless either says
   * otherwise.
   */
  public static Configuration configuration(JobFile job, Configuration base) {
    Configuration config = new Configuration(base);
    config.set(PipelineOptions.NAME, job.name());
    // The sink copies each row at once, so nothing needs a defensive copy.
    config.set(PipelineOptions.OBJECT_REUSE, true);
    job.flink().values().forEach(config::setString);
    if (!config.containsKey(CheckpointingOptions.CHECKPOINTING_INTERVAL.key())) {
      config.set(CheckpointingOptions.CHECKPOINTING_INTERVAL, CHECKPOINT_INTERVAL);
    }
    // Without a pause, a checkpoint that outlasts the interval is followed by the next at once.
    // Each then has only the rows that were in flight, and still pays for every table.
    if (!config.containsKey(CheckpointingOptions.MIN_PAUSE_BETWEEN_CHECKPOINTS.key())) {
      Duration interval =
          Refusals.blame(
              job.flink(), () -> config.get(CheckpointingOptions.CHECKPOINTING_INTERVAL));
      config.set(
          CheckpointingOptions.MIN_PAUSE_BETWEEN_CHECKPOINTS,
          ObjectUtils.min(interval.dividedBy(2).truncatedTo(ChronoUnit.MILLIS), LONGEST_PAUSE));
    }
    return config;
  }

  /**
   * Builds the graph in an environment with {@code config}. It reads no row and creates nothing.
   *
   * @param run for a job without checkpoints: of all the graphs built with this id, one commits to
   *     each table
   */
  public static StreamGraph build(
      JobFile job, @Nullable BatchId run, Supplier<StreamExecutionEnvironment> environment) {
    StreamExecutionEnvironment env = Refusals.blame(job.flink(), environment);
    StreamTableEnvironment tables =
        Refusals.blame(
            job.flink(),
            () ->
                StreamTableEnvironment.create(
                    env,
                    EnvironmentSettings.newInstance()
                        .withConfiguration(plannerSettings(env))
                        .build()));
    job.sql().forEach(statement -> statement.prepare(tables));
    job.tables().forEach(table -> addTable(tables, table, run));
    for (JobFile.Mirror mirror : job.mirrors()) {
      changesOf(env, tables, mirror)
          .sinkTo(
              DynamicLanceSink.of(
                  mirror.warehouse(),
                  new MirrorMapper(),
                  run == null ? null : run.part(mirror.uid() + ": commit")))
          .name(mirror.warehouse().uri())
          .uid(mirror.uid());
    }
    return Refusals.blame(job.flink(), env::getStreamGraph);
  }

  private static DataStream<ChangeEvent> changesOf(
      StreamExecutionEnvironment env, StreamTableEnvironment tables, JobFile.Mirror mirror) {
    MirrorReader.Target target = new MirrorReader.Target(mirror.warehouse(), null);
    if (Database.isConnector(requireNonNull(mirror.source().values().get("connector")))) {
      Database database = Database.of(mirror.source().values());
      MirrorReader reader =
          new MirrorReader(
              mirror.selection(),
              target,
              new ChangeOptions(ChangeOptions.DEBEZIUM, new Configuration()),
              Map.of());
      return changes(
          env.fromSource(
              DatabaseSource.into(mirror.warehouse().uri(), database, mirror.selection()),
              WatermarkStrategy.noWatermarks(),
              database.toString()),
          1,
          reader,
          mirror.uid());
    }
    ChangeSource changes = ChangeSource.of(mirror.source(), List.of()).orElseThrow();
    if (changes.format().choosesTables()) {
      throw mirror
          .source()
          .errorAt(
              "", "a mirror chooses its tables with 'include' and 'exclude', beside 'source'.");
    }
    return changes(
        tables,
        mirror.source(),
        changes,
        new MirrorReader(mirror.selection(), target, changes.format(), changes.kafka()),
        mirror.uid());
  }

  private static void addTable(
      StreamTableEnvironment tables, JobFile.TableJob table, @Nullable BatchId run) {
    RowType type = table.columns().type();
    List<String> key = table.sourceKey();
    ChangeSource changes =
        ChangeSource.of(
                table.source(),
                key.stream().map(name -> type.getTypeAt(type.getFieldIndex(name))).toList())
            .orElse(null);
    if (changes == null) {
      SourceTables.Source source =
          Refusals.blame(table.source(), () -> SourceTables.of(tables, table));
      Optional<DataStream<Row>> inserts =
          table.query() != null || table.sink().key().isEmpty()
              ? Refusals.blame(table.source(), () -> insertsOf(tables, source.table()))
              : Optional.empty();
      if (inserts.isEmpty() && table.sink().key().isEmpty()) {
        throw needsKey(table);
      }
      ChangelogMode mode =
          inserts.isPresent()
              ? ChangelogMode.insertOnly()
              : source.keyed() && table.query() == null
                  ? ChangelogMode.upsert()
                  : ChangelogMode.all();
      DataStream<Row> rows =
          inserts.orElseGet(
              () ->
                  Refusals.blame(
                      table.source(),
                      () ->
                          tables.toChangelogStream(
                              source.table(), InternalFields.schemaOf(source.table()), mode)));
      identify(rows, table.uid());
      if (SourceTables.readsInOrder(table)) {
        steps(rows).forEach(step -> step.setParallelism(1));
      } else if (FilesFactory.watches(table.source().values())) {
        steps(rows).findFirst().orElseThrow().setParallelism(1);
      }
      InternalFields fields = new InternalFields(type.getFieldCount(), source.origin());
      if (table.grows()) {
        addSink(rows, GrowingSinks.ofRecords(table, fields), table, run);
      } else if (table.query() == null) {
        addSink(rows, sink(table, type, fields), table, run);
      } else {
        addQuery(QueryStep.apply(tables, table, rows, fields, mode), table, run);
      }
    } else {
      addChanges(tables, table, changes, run);
    }
  }

  private static void addChanges(
      StreamTableEnvironment tables,
      JobFile.TableJob table,
      ChangeSource changes,
      @Nullable BatchId run) {
    RowType type = table.columns().type();
    List<String> key = table.sourceKey();
    if (key.isEmpty()) {
      throw needsKey(table);
    }
    if (!table.columns().metadata().isEmpty()
        || (table.query() != null && !LanceTypes.withExactTimes(type).equals(type))) {
      throw table
          .source()
          .errorAt(
              "",
              "change events take no METADATA column and, before a 'query', no TIME finer than"
                  + " milliseconds.");
    }
    if (table.grows()) {
      addSink(
          changes(
              tables, table.source(), changes, GrowingSinks.readerOf(table, changes), table.uid()),
          GrowingSinks.ofChanges(table),
          table,
          run);
      return;
    }
    ChangeReader reader =
        new TableChangeReader(
            type, key, table.sink().options(), table.uid(), changes.format(), changes.kafka());
    DataStream<ChangeEvent> records = changes(tables, table.source(), changes, reader, table.uid());
    if (table.query() == null) {
      addSink(
          records,
          sink(table, LanceTypes.withExactTimes(type), ChangeEvent.mapper(type.getFieldCount()))
              .withPartialRows(),
          table,
          run);
    } else {
      addQuery(
          QueryStep.apply(
              tables,
              table,
              records,
              ChangeEvent.mapper(type.getFieldCount()),
              ChangelogMode.upsert()),
          table,
          run);
    }
  }

  /**
   * The query's operators have uids of their own, so an edit leaves those of the source and the
   * sink as they are.
   */
  private static void addQuery(
      DataStream<Row> results, JobFile.TableJob table, @Nullable BatchId run) {
    identify(results, table.uid() + "/query");
    RowType type = table.sink().rowType();
    addSink(
        results,
        sink(table, type, new InternalFields(type.getFieldCount(), List.of())),
        table,
        run);
  }

  private static DataStream<ChangeEvent> changes(
      StreamTableEnvironment tables,
      JobFile.Section section,
      ChangeSource source,
      ChangeReader reader,
      String uid) {
    return changes(
        Refusals.blame(section, () -> source.records(tables)), source.parallelism(), reader, uid);
  }

  private static DataStream<ChangeEvent> changes(
      DataStream<Row> records, @Nullable Integer wanted, ChangeReader reader, String uid) {
    identify(records, uid);
    DataStream<KeyedChange> read =
        records
            .flatMap(reader, KeyedChange.TYPE)
            .name("Read changes")
            // A savepoint can have an upsert topic's rows under this uid, and Flink refuses
            // saved state that no operator claims.
            .uid(uid + "/ChangelogNormalize");
    Transformation<?> first = steps(records).findFirst().orElseThrow();
    int parallelism = Objects.requireNonNullElse(wanted, first.getParallelism());
    boolean configured = wanted != null || first.isParallelismConfigured();
    DataStream<ChangeEvent> changes = KeyChangeOperator.apply(read, reader, parallelism, uid);
    steps(changes).forEach(step -> step.setParallelism(parallelism, configured));
    return changes;
  }

  static <T> LanceSink<T> sink(JobFile.TableJob table, RowType type, RowMapper<T> mapper) {
    return LanceSink.forType(DataTypes.of(type), mapper)
        .options(table.sinkOptions().values())
        .primaryKey(table.sink().key().toArray(String[]::new))
        .build();
  }

  private static <T> void addSink(
      DataStream<T> rows, LanceSink<T> sink, JobFile.TableJob table, @Nullable BatchId run) {
    rows.sinkTo(run == null ? sink : sink.withBatchId(run.part(table.uid() + ": commit")))
        .name(table.sink().options().location().uri())
        .uid(table.uid());
    if (table.sink().options().overwrites() && !LanceJobs.isBounded(rows)) {
      throw table
          .sinkOptions()
          .error(
              "'write_mode' = "
                  + (table.sink().options().syncs() ? "sync" : "overwrite")
                  + " replaces the table when the input ends, and this source never ends. Use"
                  + " append.");
    }
  }

  private static UsageException needsKey(JobFile.TableJob table) {
    return table
        .source()
        .errorAt("", "this source updates or deletes rows, so its table needs a 'primary_key'.");
  }

  /**
   * The planner takes no AUTOMATIC mode, and its streaming plans of a plain read run in every mode.
   */
  private static Configuration plannerSettings(StreamExecutionEnvironment env) {
    RuntimeExecutionMode mode = env.getConfiguration().get(ExecutionOptions.RUNTIME_MODE);
    return new Configuration()
        .set(
            ExecutionOptions.RUNTIME_MODE,
            mode == RuntimeExecutionMode.BATCH ? mode : RuntimeExecutionMode.STREAMING);
  }

  /** Nothing if the table has other changes too. */
  static Optional<DataStream<Row>> insertsOf(StreamTableEnvironment tables, Table table) {
    try {
      return Optional.of(
          tables.toChangelogStream(
              table, InternalFields.schemaOf(table), ChangelogMode.insertOnly()));
    } catch (TableException e) {
      if (String.valueOf(e.getMessage()).contains("doesn't support consuming")) {
        return Optional.empty();
      }
      throw e;
    }
  }

  private static Stream<Transformation<?>> steps(DataStream<?> rows) {
    return rows.getTransformation().getTransitivePredecessors().stream()
        .sorted(Comparator.comparingInt(Transformation::getId))
        .filter(step -> step instanceof PhysicalTransformation);
  }

  /**
   * Flink derives missing uids from the graph's shape, so a new table or another parallelism would
   * orphan a source's state.
   */
  private static void identify(DataStream<Row> rows, String uid) {
    Map<String, Integer> seen = new HashMap<>();
    steps(rows)
        .distinct()
        .filter(step -> step.getUid() == null)
        .forEach(
            step ->
                step.setUid(
                    LanceJobs.distinct(
                        uid
                            + "/"
                            + (step.getInputs().isEmpty()
                                ? "source"
                                : step.getName().replaceFirst("(?s)\\W.*", "")),
                        seen)));
  }
}
