package io.lancetier.tests.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.lake.testing.Checkout;
import io.lancetier.tests.support.Child;
import io.lancetier.tests.support.Ports;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A copy of a real Flink distribution on loopback, with the bundle in its lib folder. */
public final class FlinkHome {
  static final Path JOB_JAR = Checkout.ROOT.resolve("flink-sink-dist/target/lance-tier-job.jar");

  private final Path dir;
  private final Path home;

  /** Flink 2.2, with the bundle for every platform. */
  public FlinkHome(Path dir, int slots) throws Exception {
    this(
        dir,
        slots,
        "flink",
        Tools.find(Checkout.ROOT.resolve("flink-sink/target"), "*-bundle.jar"));
  }

  static FlinkHome oneTwenty(Path dir, int slots) throws Exception {
    return new FlinkHome(
        dir,
        slots,
        "flink-1.20",
        Tools.find(Checkout.ROOT.resolve("flink-sink-1.20/target"), "*-bundle.jar"));
  }

  FlinkHome(Path dir, int slots, String distribution, Path bundle) throws Exception {
    this.dir = dir;
    this.home = dir.resolve(distribution);
    try (Child copy =
        Child.start(dir, Map.of(), "cp", "-rL", Tools.HOME.resolve(distribution), home)) {
      copy.succeed();
    }
    Files.copy(bundle, home.resolve("lib/lance-tier.jar"));
    Path config = home.resolve("conf/config.yaml");
    Files.writeString(
        config,
        String.join(
            "\n",
            Files.readString(config)
                .replace("localhost", Ports.LOOPBACK)
                .replace("port: 6123", "port: " + Ports.free())
                .replace("numberOfTaskSlots: 1", "numberOfTaskSlots: " + slots),
            "rest.port: " + Ports.free(),
            "rest.bind-address: " + Ports.LOOPBACK,
            "heartbeat.interval: 1s",
            "heartbeat.timeout: 20s",
            "env.java.opts.client: -XX:TieredStopAtLevel=1",
            "env.java.opts.jobmanager: -XX:TieredStopAtLevel=1",
            "execution.checkpointing.dir: " + dir.resolve("checkpoints").toUri(),
            "env.java.opts.taskmanager: -Djava.io.tmpdir=" + Files.createDirectories(temporary()),
            ""));
  }

  /** Puts a jar in the lib folder, in place of any of that name. */
  void install(String name, Path jar) throws IOException {
    Files.copy(jar, home.resolve("lib/" + name), StandardCopyOption.REPLACE_EXISTING);
  }

  /** The TaskManagers' temporary folder. */
  Path temporary() {
    return dir.resolve("tmp");
  }

  Child start(int parallelism, String script, Object... args) throws IOException {
    return Child.start(
        dir,
        Map.of("FLINK_HOME", "" + home, "FLINK_PID_DIR", "" + dir, "PARALLELISM", "" + parallelism),
        Stream.concat(Stream.of("bash", home.resolve("bin/" + script)), Stream.of(args)).toArray());
  }

  /** Runs a client to its end, and returns its output. */
  String run(int parallelism, String script, Object... args) throws Exception {
    try (Child client = start(parallelism, script, args)) {
      return client.succeed();
    }
  }

  /** Submits a job file, and returns the job's id. */
  public String submit(int parallelism, Path job, Object... flags) throws Exception {
    Object[] command =
        Stream.of(new Object[] {"run", "-d"}, flags, new Object[] {JOB_JAR, "run", job})
            .flatMap(Stream::of)
            .toArray();
    return extract(run(parallelism, "flink", command), "JobID (\\w+)");
  }

  /** Stops a job, and returns its savepoint. */
  String stop(String id) throws Exception {
    return extract(
        run(1, "flink", "stop", "-p", dir.resolve("savepoints").toUri(), id), "Path: (\\S+)");
  }

  /** Runs statements through the SQL client, and returns its output. */
  String sql(String statements) throws Exception {
    String output =
        run(
            1,
            "sql-client.sh",
            "-Dsql-gateway.endpoint.rest.bind-address=" + Ports.LOOPBACK,
            "-hist",
            dir.resolve("history"),
            "-f",
            Files.writeString(dir.resolve("script.sql"), statements));
    assertThat(output).doesNotContain("[ERROR]");
    return output;
  }

  public Child startJobManager() throws IOException {
    return start(1, "jobmanager.sh", "start-foreground");
  }

  public Child startTaskManager() throws IOException {
    Child taskManager = start(1, "taskmanager.sh", "start-foreground");
    taskManager.awaitThat(() -> taskManager.output().contains("Successful registration"));
    return taskManager;
  }

  public static String extract(String output, String pattern) {
    return Pattern.compile(pattern)
        .matcher(output)
        .results()
        .findFirst()
        .orElseThrow(() -> new AssertionError(output))
        .group(1);
  }

  /** The jars of the tests' own class path whose names start so. */
  static List<String> testJars(String... names) {
    return Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
        .filter(jar -> Stream.of(names).anyMatch(Path.of(jar).getFileName().toString()::startsWith))
        .toList();
  }
}
