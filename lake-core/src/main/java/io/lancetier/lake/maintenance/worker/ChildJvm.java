package io.lancetier.lake.maintenance.worker;

import io.lancetier.engine.jni.EngineEnvironment;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.net.URISyntaxException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Starts a JVM with this one's classes, and measures it. */
final class ChildJvm {
  private static final Logger LOG = LoggerFactory.getLogger(ChildJvm.class);
  private static final long LEAST_HEAP_BYTES = 64L << 20;

  private ChildJvm() {}

  static Process start(Class<?> main, long memory, boolean optimizes) throws IOException {
    ProcessBuilder builder =
        new ProcessBuilder(
            Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            "--add-opens=java.base/java.nio=ALL-UNNAMED",
            "--enable-native-access=ALL-UNNAMED",
            "-XX:+UseSerialGC",
            "-XX:TieredStopAtLevel=" + (optimizes ? 4 : 1),
            "-Xms" + LEAST_HEAP_BYTES,
            "-Xmx" + Math.max(LEAST_HEAP_BYTES, memory),
            "-XX:+ExitOnOutOfMemoryError",
            // Each of these would leave a file behind, and a crash report can hold secrets.
            "-XX:-UsePerfData",
            "-XX:-CreateCoredumpOnCrash",
            "-XX:+SuppressFatalErrorMessage",
            // The parent logs what the child prints, and Log4j's core takes a third of its start.
            "-Dlog4j2.loggerContextFactory=org.apache.logging.log4j.simple.SimpleLoggerContextFactory",
            "-Djava.io.tmpdir=" + System.getProperty("java.io.tmpdir"),
            main.getName());
    Map<String, String> environment = builder.environment();
    environment.put("CLASSPATH", classPath(main));
    // These name the parent's debugger and agents, whose ports are taken.
    environment
        .keySet()
        .removeAll(List.of("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"));
    EngineEnvironment.setDefaults(environment);
    Process process = builder.start();
    try {
      // When the machine runs out of memory first, Linux picks the child.
      Files.writeString(proc(process, "oom_score_adj"), "1000", StandardOpenOption.WRITE);
    } catch (IOException e) {
      LOG.debug("This system keeps no score for its out-of-memory killer", e);
    }
    return process;
  }

  /** The jars of a job come first, as in Flink, and then those of this JVM. */
  private static String classPath(Class<?> main) throws IOException {
    List<String> entries = new ArrayList<>();
    for (ClassLoader loader = main.getClassLoader(); loader != null; loader = loader.getParent()) {
      for (URL url : loader instanceof URLClassLoader jars ? jars.getURLs() : new URL[0]) {
        try {
          if (url.getProtocol().equals("file")) {
            entries.add(Path.of(url.toURI()).toString());
          }
        } catch (URISyntaxException e) {
          throw new IOException(e);
        }
      }
    }
    entries.add(System.getProperty("java.class.path"));
    return String.join(File.pathSeparator, entries);
  }

  /**
   * The process's own resident memory, without the files that it maps; 0 where the system does not
   * tell.
   */
  static long residentBytes(Process process) {
    try (Stream<String> status = Files.lines(proc(process, "status"))) {
      return status
          .filter(line -> line.startsWith("RssAnon:"))
          .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")) << 10)
          .sum();
    } catch (IOException | UncheckedIOException e) {
      return 0;
    }
  }

  /** The memory of this machine or, inside one, of its container. */
  static long machineBytes() {
    return ManagementFactory.getPlatformMXBean(com.sun.management.OperatingSystemMXBean.class)
        .getTotalMemorySize();
  }

  private static Path proc(Process process, String file) {
    return Path.of("/proc", Long.toString(process.pid()), file);
  }
}
