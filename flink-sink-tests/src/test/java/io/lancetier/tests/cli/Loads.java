package io.lancetier.tests.cli;

import io.lancetier.cli.Cli;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.testing.Tables;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.io.TempDir;

/** Loads files into one table, in this JVM. */
abstract class Loads {
  @TempDir Path dir;

  TableOptions table() {
    return Tables.options(dir.resolve("t.lance"));
  }

  /** Single quotes become double ones. */
  Path file(String name, String... lines) throws IOException {
    Files.createDirectories(dir.resolve(name).getParent());
    return Files.writeString(dir.resolve(name), String.join("\n", lines).replace('\'', '"') + "\n");
  }

  Cli load(String input, Object... more) {
    return Cli.run(
        Stream.concat(
                Stream.of(
                    "load",
                    dir.resolve(input),
                    dir.resolve("t.lance"),
                    "-o",
                    "maintenance.enabled=false"),
                Stream.of(more))
            .toArray());
  }

  /** Sorted, with single quotes. */
  List<String> rows() {
    return rows(table());
  }

  static List<String> rows(TableOptions table) {
    return Tables.rows(table).stream()
        .map(row -> row.toString().replace('"', '\''))
        .sorted()
        .toList();
  }

  List<String> columns() {
    return Tables.with(table(), Snapshot::schema).getFields().stream()
        .map(field -> field.getName() + " " + Fields.describe(field))
        .toList();
  }
}
