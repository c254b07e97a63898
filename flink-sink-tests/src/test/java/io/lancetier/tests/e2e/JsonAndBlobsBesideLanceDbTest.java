package io.lancetier.tests.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.cli.Cli;
import io.lancetier.formats.support.Events;
import io.lancetier.tests.support.Child;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("e2e")
class JsonAndBlobsBesideLanceDbTest {
  private static final String HASHES =
      """
      const table = await (await lancedb.connect('.')).openTable('t'), hashes = [];
      for (const row of await table.query().select(['path']).withRowId().toArray()) {
        const [bytes] = await table.fetchBlobs('bytes', [row._rowid]);
        hashes.push(require('crypto').createHash('sha256').update(bytes).digest('hex'));
      }
      console.log(hashes.sort().join());
      """;

  @TempDir Path dir;

  private static String hashesOf(Path folder) throws IOException {
    List<String> hashes = new ArrayList<>();
    try (DirectoryStream<Path> files = Files.newDirectoryStream(folder)) {
      for (Path file : files) {
        hashes.add(
            com.google.common.hash.Hashing.sha256().hashBytes(Files.readAllBytes(file)).toString());
      }
    }
    return hashes.stream().sorted().collect(Collectors.joining(","));
  }

  @Test
  void videosOf100MbComeBackByteForByte() throws Exception {
    byte[] video = new byte[100_000_000];
    new Random(1).nextBytes(video);
    Path in = Files.createDirectories(dir.resolve("in"));
    for (int i = 0; i < 2; i++) {
      video[0] = (byte) i;
      Files.write(in.resolve(i + ".mp4"), video);
    }
    for (String last : List.of("first", "second")) {
      Files.writeString(in.resolve("2.mp4"), last);
      try (Child load =
          Child.cli(
              dir,
              Map.of(),
              "load",
              "in",
              "t.lance",
              "--format",
              "whole-file",
              "--key",
              "path",
              "--sync",
              "-o",
              "bytes.type=blob")) {
        load.succeed();
      }
    }
    assertThat(Tools.node(dir, "lancedb", HASHES)).isEqualTo(hashesOf(in));
  }

  @Test
  void aTableOfLanceDbsTakesUpsertsAndKeepsItsKinds() throws Exception {
    Tools.node(
        dir,
        "lancedb",
        """
        const {Schema, Field, Utf8} = require('apache-arrow');
        const schema = new Schema([new Field('path', new Utf8(), false), lancedb.blob('bytes'), lancedb.makeJsonField('meta')]);
        await (await lancedb.connect('.')).createTable('t', [{path: 'a', bytes: Buffer.from('old'), meta: '{"n": 1}'}, {path: 'b', bytes: Buffer.alloc(5e6, 'b'), meta: '{"n": 2, "who": "é"}'}], {schema});
        """);
    Files.writeString(
        dir.resolve("in.json"),
        Events.json(
            "{'path':'a','bytes':'bmV3','meta':{'n':2,'deep':{'x':[1.5,null]}}}\n"
                + "{'path':'c','bytes':'Yw==','meta':[1]}"));
    Cli.run("load", dir.resolve("in.json"), dir.resolve("t.lance"), "--key", "path").ok();
    Cli.run("maintain", dir.resolve("t.lance")).ok();
    Path expected = Files.createDirectories(dir.resolve("expected"));
    for (String content : List.of("new", "c", "b".repeat(5_000_000))) {
      Files.writeString(expected.resolve("" + content.length()), content);
    }
    assertThat(Tools.node(dir, "lancedb", HASHES)).isEqualTo(hashesOf(expected));
    assertThat(
            Tools.node(
                dir,
                "lancedb",
                """
                const table = await (await lancedb.connect('.')).openTable('t');
                console.log((await Promise.all(["json_get_int(meta, 'n') = 2", "json_extract(meta, '$.deep.x[0]') = '1.5'", "json_exists(meta, '$.who')"].map(filter => table.countRows(filter)))).join());
                """))
        .isEqualTo("2,1,1");
  }
}
