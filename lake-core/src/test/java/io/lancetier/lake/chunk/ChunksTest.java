package io.lancetier.lake.chunk;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lancetier.engine.table.LanceTable;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.schema.ChunkRule;
import io.lancetier.lake.testing.ModelServer;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.testing.TestSink;
import io.lancetier.lake.testing.Texts;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Documents as rows of chunks, through a sink's commits. */
class ChunksTest {
  private static final Chunker CHUNKER = new Chunker(new ChunkRule("text", 300, 40));

  @TempDir Path dir;

  private TableOptions table(String... more) {
    return Tables.options(dir, more).with(CHUNKER.rule().properties());
  }

  private static String document(long seed, int paragraphs) {
    return String.join("\n\n", Texts.paragraphs(seed, paragraphs));
  }

  @Test
  void eachChangeReplacesAllChunksOfItsDocumentInOneVersion() {
    TestSink sink = Texts.start(table());
    TableOptions plain = Tables.options(dir);
    sink.collect(Texts.write(plain, 0, Texts.of(0, 6, id -> document(id, 8)))).checkpoint();
    Tables.maintain(plain);
    Map<Long, String> changes =
        Texts.of(
            0,
            5,
            id ->
                Arrays.asList(document(9, 2), Texts.DELETE, Texts.UNCHANGED, null, "")
                    .get((int) id));

    // A writer that knows nothing of chunks goes by the table's rule.
    sink = Texts.start(plain);
    long before = Tables.version(plain);
    sink.collect(Texts.write(plain, 1, changes)).checkpoint();

    assertThat(
            new LanceTable(plain).<Map<Long, List<String>>>withVersion(before + 1, Texts::chunks))
        .isEqualTo(
            Map.of(
                0L,
                CHUNKER.cut(document(9, 2)),
                2L,
                CHUNKER.cut(document(2, 8)),
                3L,
                Collections.singletonList(null),
                4L,
                List.of(""),
                5L,
                CHUNKER.cut(document(5, 8))));
    assertThat(Tables.rows(plain))
        .allMatch(row -> row.get("revision").asInt() == (row.get("id").asInt() == 5 ? 0 : 1));
  }

  @Test
  void anEditPaysForTheChunksNearItAndOtherColumnsForNone() {
    try (ModelServer server = new ModelServer()) {
      TableOptions options = table().with(server.properties("m-8"));
      TestSink sink = Texts.start(options);
      List<String> paragraphs = new ArrayList<>(Texts.paragraphs(1, 80));
      sink.collect(Texts.write(options, 0, Map.of(1L, String.join("\n\n", paragraphs))))
          .checkpoint();
      Texts.fill(options);
      assertThat(server.takePaid()).hasSizeGreaterThan(60);

      sink.collect(Texts.write(options, 1, Map.of(1L, Texts.UNCHANGED))).checkpoint();
      assertThat(Texts.withoutVector(options)).isEmpty();
      paragraphs.add(3, Texts.paragraphs(2, 1).get(0));
      sink.collect(Texts.write(options, 2, Map.of(1L, String.join("\n\n", paragraphs))))
          .checkpoint();
      Texts.fill(options);

      assertThat(server.takePaid()).hasSizeBetween(1, 4);
      assertThat(Texts.withoutVector(options)).isEmpty();
    }
  }

  @Test
  void aRuleThatDoesNotSuitTheTableIsRefused(@TempDir Path other) {
    assertThatThrownBy(() -> TestSink.start(table()))
        .hasMessageContainingAll("primary key of their document", "no key");
    assertThatThrownBy(() -> table().with(Map.of("chunk.overlap", "300")))
        .hasMessageContaining("is part of 'chunk.size'");
    assertThatThrownBy(() -> Tables.options(dir, "chunk.size", "99"))
        .hasMessageContaining("need 'chunk.column'");
    Tables.append(Tables.options(dir), 0, 1);
    assertThatThrownBy(() -> Texts.start(table())).hasMessageContaining("whole documents");

    TableOptions chunked = Tables.options(other).with(CHUNKER.rule().properties());
    Texts.start(chunked).collect(Texts.write(chunked, 0, Map.of(1L, "a"))).checkpoint();
    assertThatThrownBy(() -> Texts.start(chunked.with(Map.of("chunk.overlap", "1"))))
        .hasMessageContaining("Only 'chunk.size' can change");
    Texts.start(Tables.options(other, "chunk.column", "text", "chunk.size", "500"));
    assertThat(Tables.report(chunked).chunks()).isEqualTo(new ChunkRule("text", 500, 40));
  }
}
