package io.lancetier.engine.rewrite;

import static java.util.Objects.requireNonNull;

import io.lancetier.engine.Parallel;
import io.lancetier.engine.file.LanceFile;
import io.lancetier.engine.file.LongestValues;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import java.util.List;
import java.util.Optional;
import java.util.SortedMap;
import java.util.stream.IntStream;
import org.apache.arrow.vector.types.pojo.Field;
import org.lance.FragmentMetadata;
import org.lance.fragment.DataFile;

/**
 * Measures rows as they are in memory. Neither a file's size nor a sample tells that: compression
 * hides large values, and they can be anywhere.
 */
final class RowSizes {
  private static final int WINDOW_ROWS = 64;

  /** Beyond this, one long value would make every batch of a rewrite small. */
  private static final long MOST_NOTED_BYTES = 4096;

  /** A smaller fragment is measured as quickly as its files are opened. */
  private static final long LEAST_NOTED_ROWS = 1024;

  private RowSizes() {}

  /**
   * At least the mean bytes of a row in the widest stretch of the fragments. It reads the columns
   * whose values vary in size, unless their files say that all are short.
   */
  static double widest(Snapshot snapshot, List<Integer> fragments) {
    List<Field> columns = snapshot.schema().getFields();
    long fixed = columns.stream().mapToLong(Fields::fixedBytes).sum();
    List<String> varying =
        Fields.names(columns.stream().filter(column -> Fields.fixedBytes(column) == 0).toList());
    if (varying.isEmpty()) {
      return (double) fixed;
    }
    SortedMap<Integer, FragmentMetadata> all = snapshot.fragmentMetadata();
    List<Optional<Long>> noted =
        Parallel.map(
            fragments,
            snapshot.table().width(),
            id -> noted(snapshot, requireNonNull(all.get(id))));
    List<Integer> unknown =
        IntStream.range(0, fragments.size())
            .filter(i -> noted.get(i).isEmpty())
            .mapToObj(fragments::get)
            .toList();
    double widest =
        (double)
            noted.stream()
                .flatMap(Optional::stream)
                .mapToLong(bytes -> bytes + (long) Integer.BYTES * varying.size())
                .max()
                .orElse(0);
    if (!unknown.isEmpty()) {
      try (Batches batches =
          snapshot.scan(
              new Scan()
                  .columns(varying)
                  .withoutBlobContents()
                  .fragments(unknown)
                  .batchRows(WINDOW_ROWS))) {
        while (batches.next()) {
          widest = Math.max(widest, batches.rowBytes());
        }
      }
    }
    return fixed + widest;
  }

  private static Optional<Long> noted(Snapshot snapshot, FragmentMetadata fragment) {
    if (fragment.getPhysicalRows() < LEAST_NOTED_ROWS) {
      return Optional.empty();
    }
    long sum = 0;
    for (DataFile data : fragment.getFiles()) {
      Optional<Long> longest =
          data.getFileMajorVersion() < 2
              ? Optional.empty()
              : LanceFile.find(snapshot.table(), snapshot.table().dataFileUri(data.getPath()))
                  .flatMap(
                      file -> {
                        try (file) {
                          return LongestValues.of(file);
                        }
                      });
      if (longest.isEmpty()) {
        return longest;
      }
      sum += longest.get();
    }
    return Optional.of(sum).filter(bytes -> bytes <= MOST_NOTED_BYTES);
  }
}
