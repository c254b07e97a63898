package io.lancetier.lake.admin;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.lancetier.engine.Scratch;
import io.lancetier.engine.Spelling;
import io.lancetier.engine.change.TableFiles;
import io.lancetier.engine.file.RowAccess;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.FragmentInfo;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.maintenance.cycle.Task;
import io.lancetier.lake.metadata.PrimaryKey;
import io.lancetier.lake.schema.ChunkRule;
import io.lancetier.lake.sort.KeySorter;
import io.lancetier.lake.sort.MergeCursor;
import io.lancetier.lake.upsert.Keys;
import java.util.List;
import java.util.function.Supplier;

/** The checks of one version's rows. Each says what is wrong, or gives an empty text. */
final class DataChecks {
  private static final long BATCH_BYTES = 8L << 20;
  private static final int MOST_BATCH_ROWS = 8192;

  private DataChecks() {}

  /** Whether a fragment's files are there, and every value in them can be decoded. */
  record WholeFragment(long version, int id) implements Task<String> {
    @Override
    public boolean needsOptimizer() {
      return true;
    }

    @Override
    public String run(LanceTable table, TableOptions options) {
      return table.withVersion(
          version,
          snapshot -> {
            List<String> columns = Fields.names(snapshot.schema().getFields());
            for (String name : requireNonNull(new RowAccess(snapshot).filesOf(columns).get(id))) {
              // The files of a shallow clone lie elsewhere.
              if (table.store().size(TableFiles.ofData(name)) == 0
                  && new TableFiles(snapshot)
                      .namedBy(List.of(version))
                      .contains(TableFiles.ofData(name))) {
                return TableFiles.ofData(name) + " is missing or empty";
              }
            }
            Supplier<Scan> scans = () -> new Scan().columns(columns).fragments(List.of(id));
            long rows = 0;
            try (Batches batches =
                snapshot.scan(
                    scans
                        .get()
                        .batchRows(
                            Batches.rowsWithin(
                                BATCH_BYTES,
                                snapshot.rowBytes(scans.get().batchRows(1), 1),
                                MOST_BATCH_ROWS)))) {
              while (batches.next()) {
                rows += batches.batch().getRowCount();
              }
            }
            long listed =
                snapshot.fragments().stream()
                    .filter(fragment -> fragment.id() == id)
                    .mapToLong(FragmentInfo::rows)
                    .sum();
            return rows == listed
                ? ""
                : "it has %,d rows, and the manifest says %,d".formatted(rows, listed);
          });
    }
  }

  /** Whether no two rows have one key. It sorts the keys within {@code max_key_memory}. */
  record UniqueKeys(long version) implements Task<String> {
    @Override
    public boolean needsOptimizer() {
      return true;
    }

    @Override
    public String run(LanceTable table, TableOptions options) {
      return table.withVersion(
          version,
          snapshot -> {
            List<String> key = ChunkRule.keyOfRows(snapshot.schema(), PrimaryKey.of(snapshot));
            if (key.isEmpty()) {
              return "";
            }
            long repeats = 0;
            long example = 0;
            try (Scratch scratch = new Scratch(options.find(Property.SPILL_DIR).orElse(null));
                MergeCursor sorted = new MergeCursor()) {
              KeySorter sorter = new KeySorter(scratch, options.get(Property.MAX_KEY_MEMORY));
              Keys.forEach(snapshot.scan(Keys.scan(key)), key, sorter::addBytes);
              sorter.drainTo(sorted);
              for (byte[] last = null; sorted.next(); last = sorted.key().copy()) {
                if (last != null && sorted.key().compareTo(last, last.length) == 0) {
                  example = repeats++ == 0 ? sorted.address() : example;
                }
              }
            }
            return repeats == 0
                ? ""
                : "%s the key of another, such as %s"
                    .formatted(
                        Spelling.count(repeats, "row repeats", "rows repeat"),
                        keyAt(snapshot, key, example));
          });
    }

    private static String keyAt(Snapshot snapshot, List<String> key, long address) {
      try (Batches row = new RowAccess(snapshot).take(List.of(address), key)) {
        return row.next()
            ? key.stream()
                .map(name -> name + " = " + row.batch().getVector(name).getObject(0))
                .collect(joining(", "))
            : "";
      }
    }
  }
}
