package io.lancetier.tests.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.tests.support.Child;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Follows the tutorial in an unpacked tarball, with the commands and the output on its page. */
@Tag("e2e")
class TutorialTest {
  @TempDir Path dir;

  private List<String> blocks(String language) throws IOException {
    return Pattern.compile("(?s)```" + language + "\n(.*?)```")
        .matcher(Files.readString(dir.resolve("docs/tutorial.md")))
        .results()
        .map(block -> block.group(1))
        .toList();
  }

  @Test
  void itsCommandsPrintWhatItShows() throws Exception {
    Tools.unpackTarball(dir);
    // The suite has installed that very package, so no test needs the registry.
    Map<Boolean, List<String>> installs =
        blocks("sh").stream()
            .collect(Collectors.partitioningBy(block -> block.startsWith("npm install")));
    assertThat(installs.get(true))
        .singleElement()
        .asString()
        .contains(
            Files.readString(Tools.HOME.resolve("lancedb.done"))
                .strip()
                .replace("lancedb@npm:", ""));
    Files.createSymbolicLink(
        Files.createDirectories(dir.resolve("node_modules/@lancedb")).resolve("lancedb"),
        Tools.HOME.resolve("lancedb/node_modules/lancedb"));

    // A command that fails must not leave the job running.
    String script =
        "set -e\ntrap 'jobs -p | xargs -r kill' EXIT\n" + String.join("", installs.get(false));
    try (Child shell = Child.start(dir, Map.of("LANCEDB_LOG", "error"), "bash", "-c", script)) {
      assertThat(blocks("text")).isNotEmpty();
      assertThat(shell.succeed()).containsSubsequence(blocks("text"));
    }
  }
}
