package io.lancetier.formats.files;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;
import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.formats.input.RecordFiles;
import io.lancetier.formats.value.BadRecords;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.zip.GZIPOutputStream;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.file.table.factories.BulkReaderFormatFactory;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.runtime.connector.source.ScanRuntimeProviderContext;

/** A real folder and its watcher, which looks when it is told to and restarts from saved state. */
final class Watched {
  static final Duration QUIET = Duration.ofHours(1);

  final Path folder;

  /** The one column of each row, or "bad". */
  final List<String> rows = new ArrayList<>();

  private final Watch watch;
  private final Map<Long, FileMark> saved = new HashMap<>();
  private Watcher watcher;
  private Duration ahead = Duration.ZERO;
  private int advancesLeft = Integer.MAX_VALUE;

  Watched(Path folder, BulkReaderFormatFactory factory, boolean inOrder) {
    this(folder, formatOf(factory), inOrder);
  }

  Watched(Path folder, RecordFiles format, boolean inOrder) {
    this.folder = folder;
    Folder files = new Folder(new org.apache.flink.core.fs.Path(folder.toUri()), null, false);
    watch = new Watch(files, format, List.of(), QUIET, QUIET, inOrder);
    watcher = restored();
  }

  private static RecordFiles formatOf(BulkReaderFormatFactory factory) {
    return (RecordFiles)
        factory
            .createDecodingFormat(null, new Configuration())
            .createRuntimeDecoder(
                ScanRuntimeProviderContext.INSTANCE,
                DataTypes.ROW(
                    DataTypes.FIELD("id", DataTypes.STRING()),
                    DataTypes.FIELD(BadRecords.COLUMN, DataTypes.STRING())));
  }

  private Watcher restored() {
    String state = WatchState.JSON.write(WatchState.of(List.copyOf(saved.values())));
    return new Watcher(
        watch,
        WatchState.JSON.read(state).files(),
        () -> System.currentTimeMillis() + ahead.toMillis(),
        advance -> {
          if (advancesLeft-- <= 0) {
            throw new InterruptedException();
          }
          advance.rows().forEach(row -> rows.add(row.isNullAt(0) ? "bad" : "" + row.getString(0)));
          advance.marks().forEach(mark -> saved.put(mark.id(), mark));
          advance.forgotten().forEach(saved::remove);
        });
  }

  Watched scan() throws Exception {
    watcher.scan();
    return this;
  }

  /** Looks now, and again as if {@code time} had passed. */
  Watched scanAfter(Duration time) throws Exception {
    scan();
    ahead = time;
    try {
      return scan();
    } finally {
      ahead = Duration.ZERO;
    }
  }

  Watched settle() throws Exception {
    return scanAfter(QUIET.plusMinutes(1));
  }

  /** Dies in a scan, after so many advances, and restarts. */
  void crashAfter(int advances) throws IOException {
    advancesLeft = advances;
    try {
      watcher.scan();
    } catch (InterruptedException crash) {
      assertThat(advancesLeft).isNegative();
    }
    advancesLeft = Integer.MAX_VALUE;
    watcher = restored();
  }

  void restore(WatchState state) throws IOException {
    PathState.marksOf(state, watch).forEach(mark -> saved.put(mark.id(), mark));
    watcher = restored();
  }

  int marks() {
    return saved.size();
  }

  Watched write(String name, String text) throws IOException {
    Files.writeString(folder.resolve(name), text);
    return this;
  }

  Watched append(String name, byte[] bytes) throws IOException {
    Files.write(folder.resolve(name), bytes, CREATE, APPEND);
    return this;
  }

  Watched append(String name, String text) throws IOException {
    return append(name, text.getBytes(UTF_8));
  }

  Watched move(String from, String to) throws IOException {
    Files.createDirectories(folder.resolve(to).getParent());
    Files.move(folder.resolve(from), folder.resolve(to), StandardCopyOption.REPLACE_EXISTING);
    return this;
  }

  Watched delete(String name) throws IOException {
    Files.delete(folder.resolve(name));
    return this;
  }

  String text(String name) throws IOException {
    return Files.readString(folder.resolve(name));
  }

  static byte[] gzip(String text) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (GZIPOutputStream zip = new GZIPOutputStream(bytes)) {
      zip.write(text.getBytes(UTF_8));
    }
    return bytes.toByteArray();
  }
}
