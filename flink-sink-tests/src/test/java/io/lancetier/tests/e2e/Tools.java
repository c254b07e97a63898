package io.lancetier.tests.e2e;

import io.lancetier.engine.StoredJson;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.testing.Checkout;
import io.lancetier.tests.support.Child;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * The programs that {@code .ci/e2e} installs, and the artifacts that {@code mvn package} builds.
 */
final class Tools {
  static final Path HOME = Path.of(System.getProperty("e2e.tools"));

  private Tools() {}

  static Path find(Path folder, String glob) throws IOException {
    try (DirectoryStream<Path> matches = Files.newDirectoryStream(folder, glob)) {
      return matches.iterator().next();
    }
  }

  /** Unpacks the built tarball into {@code dir}, and returns its launcher. */
  static Path unpackTarball(Path dir) throws Exception {
    Path tarball = find(Checkout.ROOT.resolve("flink-sink-dist/target"), "*[0-9].[0-9].tar.gz");
    try (Child tar = Child.start(dir, Map.of(), "tar", "xzf", tarball, "--strip-components=1")) {
      tar.succeed();
    }
    return dir.resolve("bin/lance-tier");
  }

  /** Runs Python with {@code lance} imported, and returns the last line that it prints. */
  static String python(Path dir, String script, Object... args) throws Exception {
    Stream<Object> command =
        Stream.of(
            HOME.resolve("pylance/bin/python"),
            "-W",
            "ignore",
            "-c",
            "import json, sys, lance, pyarrow as pa\n" + script);
    try (Child python =
        Child.start(
            dir, Map.of("LANCE_LOG", "error"), Stream.concat(command, Stream.of(args)).toArray())) {
      return python.succeed().lines().reduce("", (earlier, later) -> later);
    }
  }

  /**
   * Starts Node with the package that {@code .ci/e2e} installed under {@code name} as {@code
   * lancedb}. The script may await, and finds its arguments in {@code args}.
   */
  static Child startNode(Path dir, String name, String script, Object... args) throws IOException {
    Stream<Object> command =
        Stream.of(
            "node",
            "-e",
            (name.equals("confluent") ? "const " : "const lancedb = require('lancedb'), ")
                + "args = process.argv.slice(1);\n(async () => {\n"
                + script
                + "\n})().catch(e => { console.error(e); process.exit(1); });",
            "--");
    return Child.start(
        dir,
        Map.of(
            "NODE_PATH",
            HOME.resolve(name + "/node_modules").toString(),
            "LANCEDB_LOG",
            "error",
            "LANCE_LOG",
            "error"),
        Stream.concat(command, Stream.of(args)).toArray());
  }

  /** Runs such a script, and returns the last line that it prints. */
  static String node(Path dir, String name, String script, Object... args) throws Exception {
    try (Child node = startNode(dir, name, script, args)) {
      return node.succeed().lines().reduce("", (earlier, later) -> later);
    }
  }

  /** The ids that LanceDB finds in a table whose name ends in {@code .lance}. */
  static List<Long> idsByLanceDb(Path dir, TableOptions table, String filter) throws Exception {
    String ids =
        node(
            dir,
            "lancedb",
            """
            const [, folder, name] = args[0].match(/(.*)\\/(.*)\\.lance$/);
            const table = await (await lancedb.connect(folder, {storageOptions: JSON.parse(args[1])})).openTable(name);
            const rows = await table.query().where(args[2]).limit(1e9).toArray();
            console.log(JSON.stringify(rows.map(row => Number(row.id)).sort((a, b) => a - b)));
            """,
            table.location().uri(),
            StoredJson.MAPPER.writeValueAsString(table.location().storage()),
            filter);
    return StoredJson.MAPPER.readerForListOf(Long.class).readValue(ids);
  }

  /**
   * The ids that an old reader finds in a table of format 2.1 or before, after it has validated the
   * table.
   */
  static List<Long> idsByPylance(Path dir, TableOptions table, String filter) throws Exception {
    String ids =
        python(
            dir,
            """
            table = lance.dataset(sys.argv[1])
            table.validate()
            print(sorted(table.to_table(filter=sys.argv[2])["id"].to_pylist()))
            """,
            table.location().uri(),
            filter);
    return StoredJson.MAPPER.readerForListOf(Long.class).readValue(ids);
  }
}
