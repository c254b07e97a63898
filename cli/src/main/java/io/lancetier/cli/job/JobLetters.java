package io.lancetier.cli.job;

import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.formats.change.ChangeOptions;
import io.lancetier.formats.change.Message;
import io.lancetier.formats.debezium.DebeziumEvent;
import io.lancetier.formats.stream.MirrorReader;
import io.lancetier.lake.admin.AdminContext;
import io.lancetier.lake.admin.replay.Letter;
import io.lancetier.lake.admin.replay.Reading;
import io.lancetier.lake.admin.replay.Replay;
import io.lancetier.lake.admin.replay.Replayed;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableName;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.config.Warehouse;
import io.lancetier.lake.maintenance.cycle.Workers;
import io.lancetier.lake.metadata.PrimaryKey;
import io.lancetier.lake.write.BadRowException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;

/**
 * Replays the dead letters of each table of a job.
 *
 * @param environment runs a table's {@code query}
 */
public record JobLetters(
    JobFile job,
    Supplier<StreamExecutionEnvironment> environment,
    Consumer<String> progress,
    boolean force,
    boolean dryRun) {
  public Replayed replay() {
    List<JobFile.TableJob> tables =
        job.tables().stream()
            .filter(table -> table.sink().options().deadLetterPath().isPresent())
            .toList();
    List<JobFile.Mirror> mirrors =
        job.mirrors().stream()
            .filter(mirror -> mirror.warehouse().shared().deadLetterPath().isPresent())
            .toList();
    if (tables.isEmpty() && mirrors.isEmpty()) {
      throw new UsageException(
          "No sink of this job has a 'dead_letter_path', so there is nothing to replay.");
    }
    if (tables.stream()
            .map(
                table ->
                    List.of(
                        table.sink().options().location().uri(),
                        table.sink().options().deadLetterPath()))
            .distinct()
            .count()
        < tables.size()) {
      throw new UsageException(
          "Two sources share a table and its dead letters, and a letter does not say which it is"
              + " from. Replay a copy of the job file that has one of them.");
    }
    List<Replayed.Table> done = new ArrayList<>();
    for (JobFile.TableJob table : tables) {
      TableOptions options = table.sink().options();
      if (count(options, Letter::table).containsKey(options.location().uri())) {
        done.add(
            replay(
                options,
                Letter::table,
                new TableLetters(table, new LetterQuery(job, environment), force, progress)));
      }
    }
    mirrors.forEach(mirror -> done.addAll(replay(mirror)));
    return new Replayed(done, dryRun);
  }

  /** How many letters each table has. */
  private static SortedMap<String, Long> count(
      TableOptions options, Function<Letter, String> tableOf) {
    SortedMap<String, Long> counts = new TreeMap<>();
    LanceTable store =
        new LanceTable(options.forDeadLetters(options.deadLetterPath().orElseThrow().uri()));
    try (Snapshot letters = store.retry(store::find).orElse(null)) {
      if (letters != null) {
        Letter.forEach(letters, letter -> counts.merge(tableOf.apply(letter), 1L, Long::sum));
      }
    }
    return counts;
  }

  /** Rows are added here, whatever the job does with its input. */
  private Replayed.Table replay(
      TableOptions options,
      Function<Letter, String> tableOf,
      Function<List<Letter>, List<Reading<RowData>>> reader) {
    AdminContext context =
        new AdminContext(
            options.with(Map.of(Property.WRITE_MODE.key(), "append")), Workers.INLINE, progress);
    return new Replay<>(
            context,
            letter -> tableOf.apply(letter).equals(options.location().uri()),
            reader,
            force,
            dryRun)
        .run();
  }

  private List<Replayed.Table> replay(JobFile.Mirror mirror) {
    Warehouse warehouse = mirror.warehouse();
    Function<Letter, String> tableOf =
        letter ->
            letter.table().equals(warehouse.uri()) ? namedIn(letter, warehouse) : letter.table();
    List<Replayed.Table> done = new ArrayList<>();
    count(warehouse.shared(), tableOf)
        .forEach(
            (address, letters) -> {
              Optional<TableName> name =
                  warehouse.nameAt(address).filter(known -> exists(warehouse.table(known)));
              if (name.isPresent()) {
                done.add(
                    replay(warehouse.table(name.get()), tableOf, readerOf(mirror, name.get())));
              } else if (address.startsWith(warehouse.uri())) {
                done.add(
                    new Replayed.Table(
                        address, 0, 0, letters, List.of("they name no table that exists")));
              }
            });
    return done;
  }

  private static boolean exists(TableOptions options) {
    try (Snapshot latest = new LanceTable(options).find().orElse(null)) {
      return latest != null;
    }
  }

  /** The address of the table that an event is for. */
  private static String namedIn(Letter letter, Warehouse warehouse) {
    try {
      return DebeziumEvent.parse(new Message(null, letter.row(), Set.of(), "", ""))
          .map(event -> new TableName(event.database(), event.about("table")))
          .filter(name -> name.problem().isEmpty())
          .map(name -> warehouse.table(name).location().uri())
          .orElse(letter.table());
    } catch (BadRowException e) {
      return letter.table();
    }
  }

  private Function<List<Letter>, List<Reading<RowData>>> readerOf(
      JobFile.Mirror mirror, TableName name) {
    TableOptions options = mirror.warehouse().table(name);
    LetterRows rows = new LetterRows(options);
    ChangeOptions format =
        ChangeSource.of(mirror.source(), List.of())
            .map(ChangeSource::format)
            .orElseGet(() -> new ChangeOptions(ChangeOptions.DEBEZIUM, new Configuration()));
    MirrorReader events =
        new MirrorReader(
            new MirrorReader.Selection(
                mirror.selection().include(),
                mirror.selection().exclude(),
                Map.of(name.toString(), new LanceTable(options).withLatest(PrimaryKey::of))),
            new MirrorReader.Target(mirror.warehouse(), null),
            format,
            Map.of());
    events.start(progress);
    RowType stored = rows.storedType();
    return letters ->
        letters.stream()
            .map(
                letter ->
                    LetterRows.attempt(
                        letter,
                        force,
                        () ->
                            letter.kind().isEmpty()
                                ? rows.ofEvents(events.reread(letter.row()))
                                : List.of(rows.ofJson(letter, stored, true, List.of()))))
            .toList();
  }
}
