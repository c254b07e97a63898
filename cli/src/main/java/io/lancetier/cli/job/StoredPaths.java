package io.lancetier.cli.job;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.formats.files.Folder;
import io.lancetier.formats.input.InputFile;
import io.lancetier.formats.input.WholeFileFactory;
import io.lancetier.lake.config.TableOptions;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VariableWidthFieldVector;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.flink.core.fs.FileStatus;
import org.apache.flink.core.fs.Path;
import org.jspecify.annotations.Nullable;

/**
 * Finds what stands before the files' names in a table of {@code whole-file} rows whose paths are
 * absolute. New rows get the same, so that a file has the same key as before.
 */
final class StoredPaths {
  private static final Pattern ABSOLUTE = Pattern.compile("(?s)(/|[a-z][a-z0-9+.-]*:/).*");
  private static final String PATH = "path";
  private static final String BYTES = "bytes";
  private static final int SAMPLES = 9;

  /** A row of the table, and the file that has its name. */
  private record Pair(long row, FileStatus file) {}

  private final Snapshot table;
  private final Folder folder;
  private final Map<String, Long> counts = new HashMap<>();
  private final Map<String, List<Pair>> samples = new HashMap<>();

  private StoredPaths(Snapshot table, Folder folder) {
    this.table = table;
    this.folder = folder;
  }

  /** Nothing unless the table has absolute paths, in {@code path} or in a column of its key. */
  static Optional<String> prefixIn(TableOptions options, List<String> key, Folder folder) {
    LanceTable lance = new LanceTable(options);
    return lance
        .retry(lance::find)
        .flatMap(
            latest -> {
              try (latest) {
                return new StoredPaths(latest, folder).prefix(key);
              } catch (IOException e) {
                throw new UncheckedIOException(e);
              }
            });
  }

  private Optional<String> prefix(List<String> key) throws IOException {
    List<Field> columns = table.schema().getFields();
    Optional<String> column =
        Stream.concat(Stream.of(PATH), key.stream())
            .filter(name -> Fields.named(columns, name).filter(this::hasAbsolutePaths).isPresent())
            .findFirst();
    if (column.isEmpty()) {
      return Optional.empty();
    }
    String here = WholeFileFactory.absolutePrefix(folder.root());
    if (survey(column.get(), here)) {
      return Optional.of(here);
    }
    // Another folder can have files of the same names, which must not replace these.
    Optional<String> former =
        counts.entrySet().stream().max(Map.Entry.comparingByValue()).map(Map.Entry::getKey);
    return former.isPresent() && hasMovedFrom(former.get()) ? former : Optional.of(here);
  }

  private boolean hasAbsolutePaths(Field column) {
    if (!Fields.isText(column.getType())) {
      return false;
    }
    byte[] first = valueAt(column.getName(), 0);
    return first != null && ABSOLUTE.matcher(new String(first, UTF_8)).matches();
  }

  /**
   * Counts the paths that end in a file's name, unless one starts {@code here}, as it then says.
   */
  private boolean survey(String column, String here) throws IOException {
    Map<String, FileStatus> files = folder.list();
    long row = 0;
    try (Batches batches = table.scan(new Scan().columns(List.of(column)))) {
      while (batches.next()) {
        FieldVector paths = batches.batch().getVector(0);
        for (int i = 0; i < batches.batch().getRowCount(); i++, row++) {
          String path = Objects.toString(paths.getObject(i), "");
          for (int at = path.indexOf('/') + 1; at > 0; at = path.indexOf('/', at) + 1) {
            FileStatus file = files.get(path.substring(at));
            String prefix = path.substring(0, at);
            if (file != null && prefix.equals(here)) {
              return true;
            }
            if (file != null && counts.merge(prefix, 1L, Long::sum) <= SAMPLES) {
              samples.computeIfAbsent(prefix, first -> new ArrayList<>()).add(new Pair(row, file));
            }
          }
        }
      }
    }
    return false;
  }

  private boolean hasMovedFrom(String prefix) throws IOException {
    if (Fields.named(table.schema().getFields(), BYTES)
        .filter(column -> Fields.isBytes(column.getType()))
        .isEmpty()) {
      return !new Path(prefix).getFileSystem().exists(new Path(prefix));
    }
    List<Pair> pairs = requireNonNull(samples.get(prefix));
    int same = 0;
    for (Pair pair : pairs) {
      byte[] stored = valueAt(BYTES, pair.row);
      if (stored != null && stored.length == pair.file.getLen()) {
        try (InputStream bytes = new InputFile(pair.file.getPath()).stored()) {
          same += Arrays.equals(stored, bytes.readAllBytes()) ? 1 : 0;
        }
      }
    }
    return 2 * same >= pairs.size();
  }

  private byte @Nullable [] valueAt(String column, long row) {
    try (Batches batches = table.scan(new Scan().columns(List.of(column)).offset(row).limit(1))) {
      return batches.next()
              && batches.batch().getRowCount() > 0
              && batches.batch().getVector(0) instanceof VariableWidthFieldVector values
              && !values.isNull(0)
          ? values.get(0)
          : null;
    }
  }
}
