package io.lancetier.engine;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ScratchSweepTest {
  @TempDir Path dir;

  private Path dead(int number) throws IOException {
    Files.createFile(dir.resolve("lance-tier-1-1-" + number + ".lock"));
    return Files.createDirectory(dir.resolve("lance-tier-1-1-" + number));
  }

  @ParameterizedTest
  @CsvSource({"3, false", "200, true"})
  void aCrowdedFolderIsNotSweptAgainAtOnce(int folders, boolean left) throws IOException {
    for (int number = 0; number < folders; number++) {
      dead(number);
    }
    new Scratch(dir.toString()).close();
    assertThat(dir).isEmptyDirectory();

    Path later = dead(folders);
    new Scratch(dir.toString()).close();
    assertThat(Files.exists(later)).isEqualTo(left);
  }
}
