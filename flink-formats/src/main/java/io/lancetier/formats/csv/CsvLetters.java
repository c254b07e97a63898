package io.lancetier.formats.csv;

import com.fasterxml.jackson.core.JsonProcessingException;
import io.lancetier.engine.StoredJson;
import io.lancetier.formats.input.InputFile;
import io.lancetier.formats.value.BadRecords;
import io.lancetier.lake.write.BadRowException;
import java.io.IOException;
import java.io.UncheckedIOException;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.core.fs.Path;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.util.IOUtils;
import org.jspecify.annotations.Nullable;

/**
 * Reads the dead letters of a CSV source again. That of a file is a list of fields, whose order
 * only the file's header tells.
 */
public final class CsvLetters implements AutoCloseable {
  private final CsvSettings settings;
  private final RowType type;
  private String name = "";
  private @Nullable CsvRecords open;

  public CsvLetters(ReadableConfig options, RowType type) {
    this.settings = CsvSettings.of(options);
    this.type = type;
  }

  /** The row has a spare field. */
  public RowData ofFile(String file, String letter) {
    try {
      if (open == null || !name.equals(file)) {
        close();
        open = new CsvRecords(settings, new InputFile(new Path(file)), type);
        name = file;
      }
      return open.rowOf(StoredJson.MAPPER.readerForListOf(String.class).readValue(letter));
    } catch (JsonProcessingException e) {
      throw new BadRowException("", "the letter is no list of fields");
    } catch (IOException e) {
      throw new BadRowException(
          "", "its file " + file + " cannot be read, whose header tells the order of its fields");
    }
  }

  public RowData ofMessage(String letter) {
    try {
      return BadRecords.requireGood(
          new CsvMessagesFactory.Decoder(settings, type)
              .rows(letter).stream()
                  .findFirst()
                  .orElseThrow(() -> new BadRowException("", "the message has no row")));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public void close() {
    IOUtils.closeQuietly(open);
    open = null;
  }
}
