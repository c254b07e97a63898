package io.lancetier.lake.admin.replay;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.Scratch;
import io.lancetier.engine.schema.SchemaException;
import io.lancetier.engine.store.TableLocation;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.ingest.RowFormat;
import io.lancetier.lake.metadata.PrimaryKey;
import io.lancetier.lake.upsert.Keys;
import io.lancetier.lake.write.RowWriter;
import io.lancetier.lake.write.TableTarget;
import io.lancetier.lake.write.WriteListener;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * Writes readings to a scratch folder as the table would take them, to learn which fit and what
 * their keys are.
 */
final class Trial<R> {
  private final IdentityHashMap<Reading<R>, String> problems = new IdentityHashMap<>();
  private final IdentityHashMap<Reading<R>, List<ByteBuffer>> keys = new IdentityHashMap<>();

  Trial(Snapshot table, TableOptions options, List<Reading<R>> readings) {
    List<String> key = PrimaryKey.of(table);
    Map<Schema, TableTarget> targets = new HashMap<>();
    try (Scratch scratch = new Scratch(options.find(Property.SPILL_DIR).orElse(null))) {
      LanceTable folder = new LanceTable(TableLocation.local(scratch.path()), Duration.ZERO);
      try (Writers<R> writers =
          new Writers<>(
              schema ->
                  targets.computeIfAbsent(
                      schema,
                      same -> {
                        TableTarget real = TableTarget.of(table, options, schema);
                        return new TableTarget(folder, real.options(), real.format(), real.match());
                      }))) {
        for (Reading<R> reading : readings) {
          try {
            Optional.ofNullable(reading.problem())
                .ifPresent(problem -> problems.put(reading, problem));
            reading.rows().forEach(writers::write);
          } catch (LakeException | SchemaException e) {
            problems.put(reading, String.valueOf(e.getMessage()));
          }
        }
      }
      if (!key.isEmpty()) {
        readKeys(
            table,
            folder,
            options,
            readings.stream().filter(reading -> !problems.containsKey(reading)).toList());
      }
    }
  }

  private void readKeys(
      Snapshot table, LanceTable folder, TableOptions options, List<Reading<R>> fitting) {
    List<String> key = PrimaryKey.of(table);
    Map<RowFormat<R>, Consumer<R>> copiers = new HashMap<>();
    try (RowWriter writer =
        new RowWriter(
            folder,
            new Schema(key.stream().map(table.schema()::findField).toList()),
            table.format(),
            options,
            WriteListener.NONE)) {
      fitting.stream()
          .flatMap(reading -> reading.rows().stream())
          .forEach(
              row ->
                  writer.write(
                      row.value(),
                      copiers.computeIfAbsent(
                          row.format(), format -> format.copier(writer.columns()))));
      Iterator<ByteBuffer> all = Keys.of(folder, writer.finish(), key).iterator();
      fitting.forEach(
          reading ->
              keys.put(reading, Stream.generate(all::next).limit(reading.rows().size()).toList()));
    }
  }

  Optional<String> problemOf(Reading<R> reading) {
    return Optional.ofNullable(problems.get(reading));
  }

  List<ByteBuffer> keysOf(Reading<R> reading) {
    return keys.getOrDefault(reading, List.of());
  }
}
