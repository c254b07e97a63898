package io.lancetier.benchmark;

import static java.util.stream.Collectors.joining;

import io.lancetier.flink.DynamicLanceSink;
import io.lancetier.flink.DynamicLanceSinkBuilder;
import io.lancetier.flink.DynamicRow;
import io.lancetier.flink.LanceSink;
import io.lancetier.flink.TargetTable;
import io.lancetier.lake.config.OptionKey;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.tests.e2e.S3Store;
import io.lancetier.tests.support.Cluster;
import io.lancetier.tests.support.Metrics;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;

/**
 * A sink in a Flink job with checkpoints. Arguments: the sink, the shape, the rows, the
 * parallelism, and settings. Those are table properties, {@code interval} for the checkpoints, and
 * {@code s3} for the port of a store.
 */
final class FlinkContestant {
  static final int TABLES = 10;

  /** Every sink's default is minutes, as is a usual checkpoint interval. Both are scaled down. */
  static final int MAINTENANCE_SECONDS = 3;

  private final String sink;
  private final Shape shape;
  private final int parallelism;
  private final Map<String, String> settings = new HashMap<>();

  FlinkContestant(String... args) {
    sink = args[0];
    shape = Shape.valueOf(args[1]);
    parallelism = Integer.parseInt(args[3]);
    Stream.of(args)
        .skip(4)
        .forEach(setting -> settings.put(setting.split("=")[0], setting.split("=")[1]));
  }

  public static void main(String[] args) throws Exception {
    FlinkContestant contestant = new FlinkContestant(args);
    Path preloaded = Files.createTempDirectory("preloaded");
    if (contestant.shape.firstRow() > 0) {
      contestant.write(preloaded.toString(), 0, contestant.shape.firstRow());
    }
    Meter.serve(
        folder -> {
          FileUtils.copyDirectory(preloaded.toFile(), folder.toFile());
          return contestant.run(folder);
        });
  }

  private Map<String, Double> run(Path folder) throws Exception {
    boolean remote = settings.containsKey("s3");
    String place = remote ? "s3://lake/" + folder.getFileName() : folder.toString();
    Map<String, Double> figures = write(place, shape.firstRow(), Meter.rows());
    if (Meter.checks() && isPeer(sink)) {
      PeerTables.verify(sink, place, settings, shape, Meter.rows());
    } else if (Meter.checks() && remote) {
      LanceCheck.verify(TableOptions.parse(properties(place)), shape, Meter.rows());
    }
    return figures;
  }

  Map<String, Double> write(String place, long first, long rows) throws Exception {
    StreamExecutionEnvironment env =
        Cluster.env(
            parallelism,
            "execution.checkpointing.interval",
            settings.getOrDefault("interval", "1s"),
            "pipeline.object-reuse",
            "true",
            "restart-strategy.type",
            "none");
    DataStream<RowData> input =
        env.fromSequence(first, first + rows - 1)
            .map(new Rows(shape, sink.equals("binary")))
            .returns(InternalTypeInfo.of(Rows.type(shape)));
    String[] key = shape.isKeyed() ? new String[] {"id"} : new String[0];
    if (sink.equals("generic") || sink.equals("binary")) {
      input.sinkTo(
          LanceSink.forRowData(Rows.type(shape))
              .options(properties(place))
              .primaryKey(key)
              .build());
    } else if (isDynamic(sink)) {
      List<TargetTable> tables =
          IntStream.range(0, TABLES)
              .mapToObj(
                  table -> TargetTable.of("db", "t" + table, Rows.type(shape)).withPrimaryKey(key))
              .toList();
      DynamicLanceSinkBuilder<RowData> many =
          DynamicLanceSink.<RowData>builder(
                  row -> DynamicRow.of(tables.get((int) (row.getLong(0) % TABLES)), row))
              .warehouse(place)
              .option("maintenance.interval", MAINTENANCE_SECONDS + "s");
      input.sinkTo((sink.equals("inserts") ? many.insertsOnly() : many).build());
    } else {
      insert(StreamTableEnvironment.create(env), input, place);
    }
    Cluster.Job job = Cluster.submit(env);
    job.result().get();
    Map<String, Double> figures = Meter.stop();
    job.awaitEnd();
    figures.put("checkpoints", (double) Metrics.sum(job, "numberOfCompletedCheckpoints"));
    if (shape == Shape.BLOB) {
      figures.put(
          "batch_mb",
          Metrics.sum(job, "numBytesSend")
              / 1048576.0
              / Stream.of("Rows", "Bytes", "Memory", "File", "Checkpoint")
                  .mapToLong(cause -> Metrics.sum(job, "flushesBy" + cause))
                  .sum());
    }
    return figures;
  }

  private Map<String, String> properties(String place) {
    Map<String, String> properties = new HashMap<>(settings);
    properties.keySet().removeAll(List.of("interval", "s3"));
    properties.putAll(access(settings));
    properties.putAll(Map.of("path", place, "maintenance.interval", MAINTENANCE_SECONDS + "s"));
    if (shape == Shape.VECTOR) {
      properties.put("v" + OptionKey.VECTOR_SUFFIX, "" + shape.dimensions);
    }
    return properties;
  }

  static Map<String, String> access(Map<String, String> settings) {
    String[] pairs =
        settings.containsKey("s3")
            ? S3Store.access(Integer.parseInt(settings.get("s3")))
            : new String[0];
    return IntStream.range(0, pairs.length / 2)
        .boxed()
        .collect(Collectors.toMap(i -> pairs[2 * i], i -> pairs[2 * i + 1]));
  }

  /**
   * Whether the rows are spread over {@link #TABLES} tables: with a shuffle, or as inserts only.
   */
  static boolean isDynamic(String sink) {
    return sink.equals("dynamic") || sink.equals("inserts");
  }

  static boolean isPeer(String sink) {
    return sink.equals("iceberg") || sink.equals("paimon");
  }

  static String list(Map<String, String> options) {
    return options.entrySet().stream()
        .map(entry -> "'%s' = '%s'".formatted(entry.getKey(), entry.getValue()))
        .collect(joining(", ", "(", ")"));
  }

  private void insert(StreamTableEnvironment tables, DataStream<RowData> input, String place) {
    tables.createTemporaryView("default_catalog.default_database.input", input);
    Map<String, String> options = Map.of("connector", "blackhole");
    if (isPeer(sink)) {
      PeerTables.useCatalog(tables, sink, place, settings);
      tables.getConfig().set("table.exec.iceberg.use-v2-sink", "true");
      options = PeerTables.tableOptions(sink, shape, !settings.containsKey("compression"));
    } else if (!sink.equals("discard")) {
      options = properties(place);
      options.put("connector", "lance");
    }
    tables.executeSql(
        "CREATE TABLE IF NOT EXISTS target ("
            + shape.columns
            + (shape.isKeyed() ? ", PRIMARY KEY (id) NOT ENFORCED" : "")
            + ") WITH "
            + list(options));
    String hint = settings.containsKey("interval") ? "" : PeerTables.hint(sink);
    tables
        .createStatementSet()
        .addInsertSql(
            "INSERT INTO target " + hint + " SELECT * FROM default_catalog.default_database.input")
        .attachAsDataStream();
  }
}
