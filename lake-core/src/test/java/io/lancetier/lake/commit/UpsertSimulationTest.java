package io.lancetier.lake.commit;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.engine.Scratch;
import io.lancetier.engine.table.HistoryEntry;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.engine.table.TableIndex;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.history.CommitNote;
import io.lancetier.lake.lease.Lease;
import io.lancetier.lake.maintenance.Maintainer;
import io.lancetier.lake.maintenance.index.IndexPlanner;
import io.lancetier.lake.testing.Edit;
import io.lancetier.lake.testing.Faults;
import io.lancetier.lake.testing.Outside;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.testing.TestSink;
import io.lancetier.lake.upsert.UpsertWriter;
import java.nio.file.Path;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.TreeSet;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Runs a sink of whole and partial upserts under seeded faults, beside maintenance with segments,
 * expiry and thinning, a second sink and another tool. The rows and the indexed queries of every
 * version are checked against a model. {@code -Dsimulation.faults} and {@code -Dsimulation.seed}
 * are as for {@link CommitSimulationTest}.
 */
class UpsertSimulationTest {
  private static final int STEPS_PER_TABLE = 30;
  private static final int KEYS = 24;
  private static final List<String> COLUMNS = List.of("revision", "tag", "text", Edit.DAY);
  private static final Schema SCHEMA = Edit.schema(COLUMNS.toArray(String[]::new));

  private static final Set<String> UPKEEP =
      Set.of("expiry", "thinning", "segments of id", "segments of text", "segments of day");

  @TempDir Path dir;

  @Test
  void everyVersionEqualsTheModel() {
    Map<String, Integer> injected = new TreeMap<>();
    Set<String> seen = new TreeSet<>();
    int wanted = Integer.getInteger("simulation.faults", 200);
    // What a seed's maintenance gets to do depends on the clock too, so some runs need more seeds.
    for (long seed = Long.getLong("simulation.seed", 1);
        injected.values().stream().mapToInt(count -> count).sum()
            < (seen.containsAll(UPKEEP) ? wanted : 5 * wanted);
        seed++) {
      TableOptions options =
          Tables.options(
              dir.resolve("seed-" + seed),
              seed % 5 < 3 ? "cleanup.retain_all_for" : "cleanup.retain_for",
              "0s",
              "index.day.type",
              seed % 3 != 0 ? "zonemap" : "none",
              "retry_timeout",
              "10min",
              "compaction.min_fragments",
              "3",
              "index.id.type",
              "btree",
              "index.tag.type",
              "bitmap",
              "index.text.type",
              seed % 3 == 1 ? "inverted" : "none",
              "expiry.column",
              Edit.DAY,
              "expiry.after",
              seed % 4 < 2 ? "30d" : "none",
              "missing_columns",
              seed % 2 == 0 ? "keep" : "clear");
      try (Faults faults = new Faults(options)) {
        Run run = new Run(options, faults, seed, injected);
        run.run();
        seen.addAll(run.seen);
        if (faults.count("free files") > 0) {
          seen.add("thinning");
        }
      }
      Scratch.deleteTree(Path.of(options.location().uri()));
    }
    System.out.println("Injected faults: " + injected);
    assertThat(seen).containsAll(UPKEEP);
    assertThat(injected)
        .containsOnlyKeys(
            "crash before checkpoint",
            "crash before commit",
            "crash inside commit",
            "crash inside recovery",
            "crash inside maintenance",
            "lost answer",
            "failed write",
            "zombie",
            "racing writer");
  }

  private static final class Run {
    private final TableOptions options;
    private final TableOptions narrow;
    private final Faults faults;
    private final long seed;
    private final SplittableRandom random;
    private final Map<String, Integer> injected;
    private final Outside outside;
    private final Map<Long, Map<String, Integer>> model = new HashMap<>();

    /** The edits of the sink's commits, by sequence. */
    private final List<List<Edit>> commits = new ArrayList<>();

    /** The edits of others, by the version that holds them. */
    private final Map<Long, List<Edit>> foreign = new HashMap<>();

    private final String sinkId;
    private TestSink sink;
    private String completed;
    private int completedCommits;
    private int applied;
    private long checked;
    private int number;
    private final Set<String> seen = new TreeSet<>();

    Run(TableOptions options, Faults faults, long seed, Map<String, Integer> injected) {
      this.options = options;
      this.narrow =
          Tables.options(
              options.location().uri(), "missing_columns", "keep", "retry_timeout", "10min");
      this.faults = faults;
      this.seed = seed;
      this.random = new SplittableRandom(seed);
      this.injected = injected;
      this.outside = new Outside(options);
      sink = TestSink.start(setup(options, SCHEMA), null);
      completed = sink.checkpoint();
      sinkId = TestSink.own(completed).landed().sink();
    }

    private static SinkCommits.Setup setup(TableOptions table, Schema schema) {
      return TestSink.setup(
          table, schema, List.of("id"), CommitListener.NONE, InstantSource.system());
    }

    void run() {
      for (int step = 0; step < STEPS_PER_TABLE; step++) {
        if (random.nextInt(4) == 0) {
          traffic();
        }
        checkpoint();
        faults.disarm();
        checkNewVersions();
        assertThat(applied).as("seed %d: commits in the table", seed).isEqualTo(completedCommits);
      }
      sink.commits().close();
    }

    private List<Edit> edits() {
      List<Edit> edits = new ArrayList<>();
      boolean partial = random.nextBoolean();
      for (int count = 1 + random.nextInt(6); count > 0; count--) {
        long id = random.nextInt(KEYS);
        Edit put =
            Edit.put(
                id,
                ++number,
                COLUMNS.stream()
                    .filter(name -> !partial || random.nextBoolean())
                    .toArray(String[]::new));
        switch (random.nextInt(7)) {
          case 0 -> edits.add(Edit.delete(id));
          case 1 ->
              edits.addAll(
                  List.of(
                      Edit.delete(id).linked(UpsertWriter.SAME_KEY),
                      put.linked(UpsertWriter.SAME_KEY)));
          case 2 ->
              edits.addAll(
                  List.of(
                      Edit.delete(random.nextInt(KEYS)).linked("move " + number),
                      put.linked("move " + number)));
          default -> edits.add(put);
        }
      }
      return edits;
    }

    private void checkpoint() {
      // All but the last of these checkpoints are held, or completed without a notification.
      String state = null;
      for (int i = random.nextInt(5) == 0 ? 2 + random.nextInt(2) : 1; i > 0; i--) {
        List<Edit> edits = edits();
        int writers = random.nextInt(4) == 0 ? 2 : 1;
        for (int writer = 0; writer < writers; writer++) {
          int own = writer;
          List<Edit> its = edits.stream().filter(edit -> edit.id() % writers == own).toList();
          if (!its.isEmpty()) {
            sink.collect(Edit.write(options, SCHEMA, writer, its));
          }
        }
        commits.add(edits);
        state = sink.snapshot();
      }
      int fate = random.nextInt(12);
      if (fate == 0) {
        count("crash before checkpoint");
        recover();
        return;
      }
      completed = state;
      completedCommits = commits.size();
      for (int i = random.nextInt(5); i > 0; i--) {
        armStoreFault();
      }
      switch (fate) {
        case 1 -> {
          count("crash before commit");
          recover();
        }
        case 2, 3 -> {
          faults.crashAt(random.nextInt(8));
          if (faults.crashes(sink::complete)) {
            count("crash inside commit");
            recover();
          }
        }
        // The old attempt has passed its check and is about to commit when the new one starts.
        case 4 -> completeWith("zombie", this::recover);
        case 5 -> completeWith("racing writer", this::otherWriter);
        default -> sink.complete();
      }
    }

    private void armStoreFault() {
      String step =
          List.of("write deletions", "commit rows", "commit rows", "finish file")
              .get(random.nextInt(4));
      boolean done = random.nextInt(3) == 0;
      Runnable fail =
          () -> {
            count(done ? "lost answer" : "failed write");
            Faults.storeFails();
          };
      if (done) {
        faults.after(step, fail);
      } else {
        faults.before(step, fail);
      }
    }

    private void completeWith(String fault, Runnable action) {
      TestSink old = sink;
      faults.before(
          "commit rows",
          () -> {
            count(fault);
            faults.disarm();
            action.run();
          });
      old.complete();
    }

    private void recover() {
      commits.subList(completedCommits, commits.size()).clear();
      if (random.nextInt(6) == 0) {
        maintain();
      }
      faults.crashAt(random.nextInt(3) == 0 ? random.nextInt(6) : -1);
      if (faults.crashes(() -> sink = TestSink.restore(setup(options, SCHEMA), completed))) {
        count("crash inside recovery");
        recover();
      }
    }

    private void maintain() {
      faults.disarm();
      faults
          .before("clean up", this::checkNewVersions)
          .before("free files", this::checkNewVersions)
          .crashAt(random.nextInt(40));
      // An index that a crash left uncommitted loses to another tool's compaction, and the cycle
      // reports that.
      boolean mayLose =
          Tables.with(options, latest -> new IndexPlanner(latest, options).hasPendingBuild());
      if (faults.crashes(
          () -> {
            if (!mayLose
                || Tables.maintainer(options).runCycle(false) == Maintainer.Outcome.FAILED) {
              Tables.cycle(options);
            }
          })) {
        count("crash inside maintenance");
        // The dead maintainer's pause would otherwise last for its term, since its process lives.
        Lease.acquire(new LanceTable(options), "test").orElseThrow().close();
        if (random.nextInt(4) > 0) {
          maintain();
        }
      }
      faults.disarm();
    }

    private void traffic() {
      switch (random.nextInt(5)) {
        case 0, 1 -> otherWriter();
        case 2 -> {
          completed = sink.stopWithSavepoint();
          checkNewVersions();
          outside.removeOldVersions();
        }
        default -> maintain();
      }
    }

    private void otherWriter() {
      long id = random.nextInt(KEYS);
      switch (random.nextInt(3)) {
        case 0 -> {
          long before = Tables.version(options);
          outside.delete("id = " + id);
          foreign.put(before + 1, List.of(Edit.delete(id)));
        }
        case 1 -> {
          List<Edit> edits = List.of(Edit.put(id, ++number, "text"));
          TestSink second = TestSink.start(setup(narrow, Edit.schema("text")), null);
          second.collect(Edit.write(narrow, Edit.schema("text"), 0, edits));
          foreign.put(Tables.version(options) + 1, edits);
          second.stopWithSavepoint();
          second.commits().close();
        }
        default -> outside.compact();
      }
    }

    private void checkNewVersions() {
      Tables.with(
          options,
          latest -> {
            while (checked < latest.version()) {
              HistoryEntry entry = latest.historyAt(++checked).orElseThrow();
              long sequence =
                  CommitNote.of(entry, sinkId).map(note -> note.id().sequence()).orElse(0L);
              while (applied < sequence) {
                apply(commits.get(applied++));
              }
              apply(foreign.getOrDefault(checked, List.of()));
              if (entry.properties().containsKey(CommitNote.EXPIRY_KEY)) {
                model.values().removeIf(row -> Edit.isPast(row.getOrDefault(Edit.DAY, 1)));
                seen.add("expiry");
              }
              if (entry.kind() != HistoryEntry.Kind.METADATA) {
                latest.withVersion(checked, this::check);
              }
            }
            return true;
          });
    }

    private void apply(List<Edit> edits) {
      Map<String, Integer> removed = null;
      for (Edit edit : edits) {
        if (edit.values() == null) {
          removed = model.remove(edit.id());
        } else {
          Map<String, Integer> row =
              new HashMap<>(
                  edit.link() != null && removed != null
                      ? removed
                      : model.getOrDefault(edit.id(), Map.of()));
          row.putAll(edit.values());
          model.put(edit.id(), row);
        }
      }
    }

    private boolean check(Snapshot version) {
      String where = "seed " + seed + ", version " + version.version();
      assertThat(Edit.rows(version)).as(where).isEqualTo(model);
      int tag = number - random.nextInt(20);
      for (TableIndex index : TableIndex.of(version)) {
        if (index.segments().size() > 1) {
          seen.add("segments of " + index.column());
        }
        Scan query =
            switch (index.column()) {
              case Edit.DAY -> new Scan().filter("day > DATE '2100-01-01'");
              case "id" -> new Scan().filter("id >= 5");
              case "tag" -> new Scan().filter("tag IN ('t" + tag + "') OR tag IS NULL");
              default -> new Scan().matching("text", "word1");
            };
        assertThat(Tables.idsByAnyReader(version, query, false))
            .as("%s, %s", where, index.name())
            .isEqualTo(
                model.keySet().stream()
                    .sorted()
                    .filter(
                        id ->
                            switch (index.column()) {
                              case "id" -> id >= 5;
                              case Edit.DAY ->
                                  !Edit.isPast(model.get(id).getOrDefault(Edit.DAY, 0));
                              case "tag" -> model.get(id).getOrDefault("tag", tag) == tag;
                              default -> model.get(id).getOrDefault("text", 0) % 4 == 1;
                            })
                    .toList());
      }
      return true;
    }

    private void count(String fault) {
      injected.merge(fault, 1, Integer::sum);
    }
  }
}
