package io.lancetier.lake.testing;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.commit.CommitListener;
import io.lancetier.lake.commit.SinkCommits;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.embed.Filler;
import io.lancetier.lake.maintenance.cycle.CycleListener;
import io.lancetier.lake.schema.EmbeddedColumn;
import io.lancetier.lake.upsert.UpsertWriter;
import io.lancetier.lake.write.BytesColumn;
import io.lancetier.lake.write.TableTarget;
import io.lancetier.lake.write.WriteListener;
import io.lancetier.lake.write.WriterOutput;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.function.LongFunction;
import java.util.function.Supplier;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Schema;

/** A keyed table of texts, and the rule that its vectors must keep. */
public final class Texts {
  public static final Schema SCHEMA = Edit.schema("revision", "text");

  /** As a text, this deletes its key. */
  public static final String DELETE = "\0delete";

  /** As a text, this leaves the text as it is. */
  public static final String UNCHANGED = "\0unchanged";

  private Texts() {}

  public static SinkCommits.Setup setup(TableOptions options) {
    return TestSink.setup(
        options, SCHEMA, List.of("id"), CommitListener.NONE, InstantSource.system());
  }

  public static TestSink start(TableOptions options) {
    return TestSink.start(setup(options), null);
  }

  public static Map<Long, String> of(long from, long to, LongFunction<String> text) {
    Map<Long, String> texts = new TreeMap<>();
    LongStream.range(from, to).forEach(id -> texts.put(id, text.apply(id)));
    return texts;
  }

  public static WriterOutput write(TableOptions options, int revision, Map<Long, String> texts) {
    try (UpsertWriter writer =
        new UpsertWriter(
            TableTarget.open(options, SCHEMA, false), List.of("id"), true, WriteListener.NONE)) {
      texts.forEach(
          (id, text) -> {
            if (DELETE.equals(text)) {
              writer.delete(id, same -> Tables.fill(writer.keyColumns(), id, 0));
              return;
            }
            BitSet unchanged = new BitSet();
            unchanged.set(2, UNCHANGED.equals(text));
            writer.upsert(
                id,
                same -> {
                  Tables.fill(writer.columns().subList(0, 2), id, revision);
                  if (text == null || unchanged.get(2)) {
                    writer.columns().get(2).appendFiller();
                  } else {
                    ((BytesColumn) writer.columns().get(2)).append(text);
                  }
                },
                unchanged,
                null);
          });
      return writer.finish(0);
    }
  }

  public static void fill(TableOptions options) {
    try (Filler filler = new Filler(options, "test", CycleListener.NONE)) {
      filler.runToCompletion();
    }
  }

  public static Set<Long> withoutVector(TableOptions options) {
    return Tables.with(options, Texts::withoutVector);
  }

  /**
   * Checks that each vector is null, or is that of its row's text and its column's model. Returns
   * the ids of the rows whose "vector" is null.
   */
  public static Set<Long> withoutVector(Snapshot version) {
    List<JsonNode> rows = Tables.rows(version, new Scan());
    for (EmbeddedColumn column : EmbeddedColumn.allOf(version.schema())) {
      rows.stream()
          .filter(row -> row.hasNonNull(column.name()))
          .forEach(
              row ->
                  assertThat(StoredJson.MAPPER.convertValue(row.get(column.name()), float[].class))
                      .as("%s of %s in version %d", column.name(), row.get("id"), version.version())
                      .isEqualTo(
                          ModelServer.vectorOf(column.source().model(), row.get("text").asText())));
    }
    return rows.stream()
        .filter(row -> !row.hasNonNull("vector"))
        .map(row -> row.get("id").asLong())
        .collect(toSet());
  }

  /** Each document's chunks, which must be numbered from 0 on. */
  public static Map<Long, List<String>> chunks(Snapshot version) {
    Map<Long, List<String>> documents = new TreeMap<>();
    Tables.rows(version, new Scan()).stream()
        .sorted(Comparator.comparing(row -> row.path("chunk").asInt()))
        .forEach(
            row -> {
              List<String> chunks =
                  documents.computeIfAbsent(row.get("id").asLong(), id -> new ArrayList<>());
              assertThat(row.path("chunk").asInt()).isEqualTo(chunks.size());
              chunks.add(row.get("text").asText(null));
            });
    return documents;
  }

  /** Paragraphs of three to six sentences. */
  public static List<String> paragraphs(long seed, int count) {
    SplittableRandom random = new SplittableRandom(seed);
    Supplier<String> sentence =
        () ->
            random
                .ints(random.nextInt(4, 14), 0, 50_000)
                .mapToObj(word -> Integer.toString(word, 36))
                .collect(joining(" ", "", "."));
    return Stream.generate(
            () -> Stream.generate(sentence).limit(random.nextInt(3, 7)).collect(joining(" ")))
        .limit(count)
        .toList();
  }
}
