package io.lancetier.tests.support;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.lake.testing.Checkout;
import io.lancetier.lake.testing.Folders;
import io.lancetier.lake.testing.Tables;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.commons.lang3.StringUtils;

/**
 * A job file's folder as release 0.1.0 left it in the middle of its input, after a stop or a kill.
 *
 * <p>Flink's state names files by absolute paths. The recorded folder's path is long, so that
 * another of the same length can take its place byte for byte.
 */
public record HalfReadFile(Path folder) {
  private static final String RECORDED = "/golden/" + "x".repeat(112);
  private static final int ROWS = 2_000_000;
  private static final int ROWS_PER_ID = 1000;

  public static HalfReadFile unpack(String how, Path dir) throws IOException {
    Path folder = Path.of(StringUtils.rightPad(dir + "/" + how, RECORDED.length(), 'x'));
    Checkout.copy(Checkout.GOLDEN.resolve("half-read").resolve(how), folder);
    for (Path file : Folders.files(Files.move(folder.resolve("state"), folder.resolve(".state")))) {
      String bytes = Files.readString(file, StandardCharsets.ISO_8859_1);
      Files.writeString(
          file, bytes.replace(RECORDED, folder.toString()), StandardCharsets.ISO_8859_1);
    }
    Files.write(
        folder.resolve("in.jsonl"),
        IntStream.range(0, ROWS).mapToObj(row -> "{\"id\":" + row / ROWS_PER_ID + "}").toList());
    return new HalfReadFile(folder);
  }

  public Path jobFile() {
    return folder.resolve("job.yaml");
  }

  /** The savepoint or checkpoint. */
  public Path snapshot() {
    return Folders.entries(folder.resolve(".state"))
        .filter(file -> file.endsWith("_metadata"))
        .findFirst()
        .orElseThrow()
        .getParent();
  }

  public void assertEachRowOnce() {
    Map<Long, Long> counts =
        Tables.ids(Tables.options(folder.resolve("t.lance"))).stream()
            .collect(Collectors.groupingBy(id -> id, Collectors.counting()));
    assertThat(counts).hasSize(ROWS / ROWS_PER_ID);
    assertThat(Set.copyOf(counts.values())).containsExactly((long) ROWS_PER_ID);
  }
}
