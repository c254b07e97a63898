package io.lancetier.lake.testing;

import io.lancetier.engine.disk.TableFolder;
import io.lancetier.engine.file.LanceFile;
import io.lancetier.engine.store.TableLocation;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.LanceTable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.arrow.vector.FieldVector;
import org.roaringbitmap.RoaringBitmap;

/** Decodes every Lance file below a folder, whoever names it, and reads every other as bytes. */
public final class EveryFile {
  private EveryFile() {}

  /** The files that have this text, or its bytes within a value. */
  public static List<String> holding(Path folder, String text) {
    LanceTable any = new LanceTable(TableLocation.local(folder), Duration.ZERO);
    return TableFolder.list(folder).stream()
        .filter(file -> contents(any, file).contains(text))
        .map(file -> folder.relativize(file).toString())
        .toList();
  }

  private static String contents(LanceTable any, Path file) {
    try {
      byte[] bytes = Files.readAllBytes(file);
      StringBuilder all = new StringBuilder(new String(bytes, StandardCharsets.ISO_8859_1));
      if (file.toString().matches(".*\\.(lance|idx)")) {
        try (LanceFile opened = new LanceFile(any, file.toString());
            Batches rows = opened.read(RoaringBitmap.bitmapOfRange(0, opened.rows()), 1000)) {
          while (opened.rows() > 0 && rows.next()) {
            for (FieldVector column : rows.batch().getFieldVectors()) {
              IntStream.range(0, column.getValueCount())
                  .mapToObj(column::getObject)
                  .forEach(
                      value ->
                          all.append(' ')
                              .append(
                                  value instanceof byte[] raw
                                      ? new String(raw, StandardCharsets.ISO_8859_1)
                                      : value));
            }
          }
        }
      }
      return all.toString();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
