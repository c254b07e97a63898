package io.lancetier.formats.input;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lancetier.formats.csv.CsvFactory;
import io.lancetier.formats.json.JsonLinesFactory;
import io.lancetier.formats.value.BadRecords;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.file.src.FileSourceSplit;
import org.apache.flink.connector.file.src.reader.BulkFormat;
import org.apache.flink.connector.file.src.util.CheckpointedPosition;
import org.apache.flink.connector.file.src.util.RecordAndPosition;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.connector.source.ScanRuntimeProviderContext;
import org.apache.flink.table.types.DataType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Resumes a file from a checkpointed position, after the file has been edited. */
class MendedInputTest {
  @TempDir Path dir;

  private FileSourceSplit write(String format, String lineEnd, int... ids) throws IOException {
    String line = (format.equals("csv") ? "%d" : "{\"id\":%d}") + lineEnd;
    return write(IntStream.of(ids).mapToObj(line::formatted).collect(Collectors.joining()));
  }

  private FileSourceSplit write(String text) throws IOException {
    Path file = Files.writeString(dir.resolve("input"), text);
    return new FileSourceSplit(
        "1",
        new org.apache.flink.core.fs.Path(file.toUri()),
        0,
        Files.size(file),
        0,
        Files.size(file));
  }

  /** Each id that is read, with the position after it. */
  private static Map<Integer, CheckpointedPosition> read(String format, FileSourceSplit split)
      throws IOException {
    Configuration config = new Configuration();
    BulkFormat<RowData, FileSourceSplit> files =
        (format.equals("csv")
                ? new CsvFactory().createDecodingFormat(null, config)
                : new JsonLinesFactory().createDecodingFormat(null, config))
            .createRuntimeDecoder(
                ScanRuntimeProviderContext.INSTANCE,
                DataTypes.ROW(
                    DataTypes.FIELD("id", DataTypes.INT()),
                    DataTypes.FIELD(BadRecords.COLUMN, DataTypes.STRING())));
    Map<Integer, CheckpointedPosition> rows = new LinkedHashMap<>();
    try (BulkFormat.Reader<RowData> reader =
        split.getReaderPosition().isPresent()
            ? files.restoreReader(config, split)
            : files.createReader(config, split)) {
      for (var batch = reader.readBatch(); batch != null; batch = reader.readBatch()) {
        for (RecordAndPosition<RowData> row = batch.next(); row != null; row = batch.next()) {
          rows.put(
              row.getRecord().isNullAt(0) ? null : row.getRecord().getInt(0),
              new CheckpointedPosition(row.getOffset(), row.getRecordSkipCount()));
        }
      }
    }
    return rows;
  }

  @ParameterizedTest
  @ValueSource(strings = {"json", "csv"})
  void laterLinesMayChange(String format) throws IOException {
    FileSourceSplit split = write(format, "\n", 1, 2, 3, 4);
    FileSourceSplit stopped = split.updateWithCheckpointedPosition(read(format, split).get(2));

    FileSourceSplit mended = write(format, "\r\n", 1, 2, 300, 4, 5);
    assertThat(read(format, stopped))
        .containsOnlyKeys(300, 4, 5)
        .containsEntry(5, read(format, mended).get(5));
    write(format, "\n", 1, 2);
    assertThat(read(format, stopped)).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(strings = {"json", "csv"})
  void linesThatWereReadMayNot(String format) throws IOException {
    FileSourceSplit split = write(format, "\n", 1, 2, 3, 4);
    FileSourceSplit stopped = split.updateWithCheckpointedPosition(read(format, split).get(2));

    for (int[] ids : new int[][] {{2, 3, 4}, {0, 1, 2, 3, 4}, {2, 1, 3, 4}, {1}}) {
      write(format, "\n", ids);
      assertThatThrownBy(() -> read(format, stopped))
          .hasMessageContaining("input has changed within its first 2 records");
    }
  }

  @ParameterizedTest
  @CsvSource({"json,5672698405976262499", "csv,8166725934087849697"})
  void aStoredPositionStaysValid(String format, long hash) throws IOException {
    FileSourceSplit stopped =
        write(format, "\n", 1, 2, 3)
            .updateWithCheckpointedPosition(new CheckpointedPosition(hash, 2));
    assertThat(read(format, stopped)).containsOnlyKeys(3);
  }

  @Test
  void aPositionThatDoesNotCountBlankRecordsIsRefusedAndOneThatDoesIsValid() throws IOException {
    FileSourceSplit split = write("1\n\"\"\n2\n\"\"\n3\n");
    Map<Integer, CheckpointedPosition> whole = read("csv", split);
    assertThat(read("csv", split.updateWithCheckpointedPosition(whole.get(2))))
        .containsOnlyKeys(null, 3)
        .containsEntry(3, whole.get(3));
    assertThatThrownBy(
            () ->
                read(
                    "csv",
                    split.updateWithCheckpointedPosition(
                        new CheckpointedPosition(8166725934087849697L, 2))))
        .hasMessageContaining("has changed within its first 2 records");
  }

  @Test
  void changeEventsAreReadAgainFromAPositionOfFlinksOwnFormat() throws IOException {
    FileSourceSplit split =
        write("a\nb\nc\n")
            .updateWithCheckpointedPosition(
                new CheckpointedPosition(CheckpointedPosition.NO_OFFSET, 2));
    DataType lines =
        DataTypes.ROW(
            DataTypes.FIELD("text", DataTypes.STRING()),
            DataTypes.FIELD("place", DataTypes.STRING()));
    try (BulkFormat.Reader<RowData> reader =
        new LinesFactory()
            .createDecodingFormat(null, new Configuration())
            .createRuntimeDecoder(ScanRuntimeProviderContext.INSTANCE, lines)
            .restoreReader(new Configuration(), split)) {
      assertThat(reader.readBatch().next().getRecord().getString(0)).hasToString("a");
    }
  }

  @ParameterizedTest
  @CsvSource({"json,'{\"id\":1}'", "json,'[{\"id\":1}]'", "csv,'\"id\"|1'"})
  void aByteOrderMarkIsHarmlessAndAnotherEncodingIsNamedAsTheCause(String format, String lines)
      throws IOException {
    String text = "\uFEFF" + lines.replace('|', '\n');
    FileSourceSplit split = write(text);
    assertThat(read(format, split)).containsOnlyKeys(1);
    for (Charset wide : List.of(StandardCharsets.UTF_16LE, StandardCharsets.UTF_16BE)) {
      Files.writeString(dir.resolve("input"), text, wide);
      assertThatThrownBy(() -> read(format, split)).hasMessageContaining("input is not UTF-8 text");
    }
  }
}
