package io.lancetier.engine.jni;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.engine.disk.TableFolder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** JVMs that load the engine without the command line, as a TaskManager does. */
class NativeLibrariesTest {
  @TempDir Path temporary;
  private final List<Process> started = new ArrayList<>();

  /** Loads the engine, and lives until its input ends. */
  static final class Loader {
    public static void main(String[] args) throws IOException {
      NativeLibraries.load();
      NativeLibraries.load();
      System.out.println("loaded");
      System.in.readAllBytes();
    }
  }

  private Process start() throws IOException {
    Process process =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Djava.io.tmpdir=" + temporary,
                "-cp",
                System.getProperty("java.class.path"),
                Loader.class.getName())
            .redirectErrorStream(true)
            .start();
    started.add(process);
    assertThat(process.inputReader(UTF_8).readLine()).isEqualTo("loaded");
    return process;
  }

  @AfterEach
  void endProcesses() {
    started.forEach(Process::destroyForcibly);
  }

  @Test
  void aSecondJvmKeepsNoFileAndTheNextOneRemovesThoseOfTheDead() throws Exception {
    Process first = start();
    List<Path> files = TableFolder.list(temporary);
    assertThat(files).filteredOn(file -> file.toFile().length() > 0).hasSize(1);

    start().destroyForcibly().waitFor();
    assertThat(TableFolder.list(temporary)).containsExactlyInAnyOrderElementsOf(files);

    first.destroyForcibly().waitFor();
    Process third = start();
    assertThat(files).noneMatch(Files::exists);
    third.getOutputStream().close();
    assertThat(third.waitFor()).isZero();
    assertThat(temporary).isEmptyDirectory();
  }
}
