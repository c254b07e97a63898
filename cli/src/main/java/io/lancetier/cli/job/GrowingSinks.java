package io.lancetier.cli.job;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lancetier.flink.LanceSink;
import io.lancetier.formats.grow.GrowingRecords;
import io.lancetier.formats.stream.ChangeEvent;
import io.lancetier.formats.stream.ChangeReader;
import io.lancetier.formats.stream.MirrorMapper;
import io.lancetier.formats.stream.MirrorReader;
import io.lancetier.formats.value.BadRecords;
import io.lancetier.lake.config.OneTable;
import java.util.Map;
import java.util.UUID;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.flink.types.Row;

/** The sinks of the tables whose columns follow their sources. */
final class GrowingSinks {
  private GrowingSinks() {}

  static LanceSink<Row> ofRecords(JobFile.TableJob table, InternalFields fields) {
    Map<String, String> source = table.source().values();
    String id =
        UUID.nameUUIDFromBytes(
                Stream.of("path", "topic", "topic-pattern")
                    .map(source::get)
                    .toList()
                    .toString()
                    .getBytes(UTF_8))
            .toString();
    GrowingRecords records =
        new GrowingRecords(
            new GrowingRecords.Source(
                id,
                table.columns().type(),
                table.columns().metadata().size(),
                table.sink().key(),
                StrictFormats.formatOptions(source).get(BadRecords.IGNORE_PARSE_ERRORS),
                fields::originOf),
            table.sink().options());
    return JobGraphs.<Row>sink(table, table.columns().type(), records::keyOf).growing(records);
  }

  /** Reads change events as a mirror of one table does. */
  static ChangeReader readerOf(JobFile.TableJob table, ChangeSource changes) {
    return new MirrorReader(
        new MirrorReader.Selection(Pattern.compile("(?s).*"), null, Map.of()),
        new MirrorReader.Target(
            new OneTable(table.sink().options()),
            new MirrorReader.Only(table.sink().key(), table.uid())),
        changes.format(),
        changes.kafka());
  }

  static LanceSink<ChangeEvent> ofChanges(JobFile.TableJob table) {
    MirrorMapper rows = new MirrorMapper();
    return JobGraphs.sink(
            table,
            table.columns().type(),
            ChangeEvent.mapper(table.columns().type().getFieldCount()))
        .withPartialRows()
        .growing((event, admit) -> rows.map(event));
  }
}
