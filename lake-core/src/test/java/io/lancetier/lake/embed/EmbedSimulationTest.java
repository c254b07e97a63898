package io.lancetier.lake.embed;

import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.engine.Scratch;
import io.lancetier.engine.table.HistoryEntry;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.lake.chunk.Chunker;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.evolve.TableRules;
import io.lancetier.lake.history.CommitNote;
import io.lancetier.lake.lease.Lease;
import io.lancetier.lake.maintenance.cycle.CycleListener;
import io.lancetier.lake.schema.ChunkRule;
import io.lancetier.lake.testing.Faults;
import io.lancetier.lake.testing.ModelServer;
import io.lancetier.lake.testing.Outside;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.testing.TestSink;
import io.lancetier.lake.testing.Texts;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Upserts, kills, compaction, an absent model and switches between models, in a seeded order and in
 * each other's way. Every version must hold the right texts, and only vectors that are true to
 * them. {@code -Dsimulation.faults} and {@code -Dsimulation.seed} make it longer or another.
 */
class EmbedSimulationTest {
  private static final int STEPS_PER_TABLE = 25;
  private static final List<String> MODELS = List.of("a-4", "b-4", "c-6");
  private static final Chunker CHUNKER = new Chunker(new ChunkRule("text", 200, 20));

  @TempDir Path dir;
  private final Map<String, Integer> injected = new TreeMap<>();

  @Test
  void aVectorIsNullOrTrueAtEveryVersion() {
    try (ModelServer server = new ModelServer()) {
      long first = Long.getLong("simulation.seed", 1);
      for (long seed = first;
          seed < first + 2
              || injected.values().stream().mapToInt(count -> count).sum()
                  < Integer.getInteger("simulation.faults", 40);
          seed++) {
        TableOptions plain =
            Tables.options(
                dir.resolve("seed-" + seed),
                "compaction.min_fragments",
                "3",
                "index.id.type",
                "btree");
        try (Faults faults = new Faults(plain)) {
          new Run(
                  seed % 2 == 0 ? plain.with(CHUNKER.rule().properties()) : plain,
                  server,
                  faults,
                  seed)
              .run();
        }
        Scratch.deleteTree(Path.of(plain.location().uri()));
      }
    }
    System.out.println("Injected faults: " + injected);
    assertThat(injected)
        .containsKeys(
            "crash inside commit",
            "crash inside fill",
            "racing compaction",
            "racing fill",
            "racing upsert",
            "switch");
  }

  private final class Run {
    private final TableOptions plain;
    private final ModelServer server;
    private final Faults faults;
    private final long seed;
    private final SplittableRandom random;
    private final Map<Long, String> texts = new TreeMap<>();

    /** The chunks of each document, before the first commit and after each. */
    private final List<Map<Long, List<String>>> states = new ArrayList<>(List.of(Map.of()));

    private TableOptions options;
    private TestSink sink;
    private long checked;
    private int state;

    Run(TableOptions plain, ModelServer server, Faults faults, long seed) {
      this.plain = plain;
      this.server = server;
      this.faults = faults;
      this.seed = seed;
      this.random = new SplittableRandom(seed);
      options = plain.with(server.properties(MODELS.get(0)));
      sink = Texts.start(options);
    }

    void run() {
      for (int step = 0; step < STEPS_PER_TABLE; step++) {
        if (random.nextInt(3) == 0) {
          race("racing fill", this::fill);
        }
        upsert(true);
        faults.disarm();
        switch (random.nextInt(8)) {
          case 0 -> {
            count("switch");
            switchModel();
          }
          case 1 -> race("racing upsert", () -> upsert(false));
          case 2 -> race("racing compaction", new Outside(plain)::compact);
          case 3 -> race("racing switch", this::switchModel);
          case 4 -> Tables.cycle(plain);
          default -> faults.crashAt(random.nextInt(16));
        }
        server.heal();
        if (random.nextInt(6) == 0) {
          count("absent model");
          server.fail(any -> new ModelServer.Refusal(429, "3600"));
        }
        if (faults.crashes(this::fill)) {
          count("crash inside fill");
        }
        faults.disarm();
        checkNewVersions();
      }
      server.heal();
      // A dead filler's lease would otherwise last for its term, since its process lives.
      Lease.acquire(new LanceTable(plain), "test for vector").ifPresent(Lease::close);
      Texts.fill(options);
      checkNewVersions();
      assertThat(state).isEqualTo(states.size() - 1);
      assertThat(Texts.withoutVector(plain))
          .as("seed %d", seed)
          .isEqualTo(
              texts.keySet().stream().filter(id -> texts.get(id).isEmpty()).collect(toSet()));
      assertThat(Tables.with(plain, VectorReport::of))
          .singleElement()
          .matches(report -> report.model().equals(options.embeddings().get(0).model()));
      sink.commits().close();
    }

    private void race(String fault, Runnable action) {
      faults.before(
          "commit rows",
          () -> {
            count(fault);
            action.run();
          });
    }

    private void switchModel() {
      options = plain.with(server.properties(MODELS.get(random.nextInt(MODELS.size()))));
      TableRules.store(options, false);
    }

    private void fill() {
      try (Filler filler = new Filler(options, "test", CycleListener.NONE)) {
        filler.runTurn();
      }
    }

    private void upsert(boolean mayCrash) {
      Map<Long, String> changes = new TreeMap<>();

      for (int count = random.nextInt(1, 6); count > 0; count--) {
        long id = random.nextInt(16);
        changes.put(
            id,
            switch (random.nextInt(8)) {
              case 0 -> Texts.DELETE;
              case 1 -> "";
              case 2, 3 -> texts.containsKey(id) ? Texts.UNCHANGED : "new";
              default ->
                  String.join("\n\n", Texts.paragraphs(random.nextInt(40), random.nextInt(1, 4)));
            });
      }
      changes.forEach(
          (id, text) ->
              texts.compute(
                  id,
                  (same, old) ->
                      text.equals(Texts.DELETE)
                          ? null
                          : text.equals(Texts.UNCHANGED) ? old : text));
      states.add(
          texts.keySet().stream()
              .collect(
                  toMap(
                      id -> id,
                      id -> seed % 2 == 0 ? CHUNKER.cut(texts.get(id)) : List.of(texts.get(id)))));
      String saved = sink.collect(Texts.write(plain, 0, changes)).snapshot();
      if (!mayCrash) {
        sink.complete();
        return;
      }
      faults.crashAt(random.nextInt(16));
      if (faults.crashes(sink::complete)) {
        count("crash inside commit");
        faults.disarm();
        sink.commits().close();
        sink = TestSink.restore(Texts.setup(plain), saved);
      }
    }

    private void checkNewVersions() {
      Tables.with(
          plain,
          latest -> {
            while (checked < latest.version()) {
              HistoryEntry entry = latest.historyAt(++checked).orElseThrow();
              state += CommitNote.of(entry).isPresent() ? 1 : 0;
              if (entry.kind() != HistoryEntry.Kind.METADATA) {
                latest.withVersion(checked, Texts::withoutVector);
                assertThat(latest.withVersion(checked, Texts::chunks))
                    .as("seed %d, version %d", seed, checked)
                    .contains(states.get(state));
              }
            }
            return true;
          });
    }

    private void count(String fault) {
      injected.merge(fault, 1, Integer::sum);
    }
  }
}
