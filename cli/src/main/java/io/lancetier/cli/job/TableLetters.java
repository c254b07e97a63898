package io.lancetier.cli.job;

import static java.util.Objects.requireNonNull;

import io.lancetier.flink.LanceTypes;
import io.lancetier.flink.SinkRows;
import io.lancetier.formats.change.RawJson;
import io.lancetier.formats.csv.CsvLetters;
import io.lancetier.formats.infer.Sample;
import io.lancetier.formats.stream.ChangeEvent;
import io.lancetier.formats.stream.ChangeReader;
import io.lancetier.formats.stream.TableChangeReader;
import io.lancetier.formats.value.Lossless;
import io.lancetier.formats.value.NameMatch;
import io.lancetier.formats.value.TextValues;
import io.lancetier.formats.value.UnitedTypes;
import io.lancetier.lake.admin.replay.Letter;
import io.lancetier.lake.admin.replay.Reading;
import io.lancetier.lake.write.BadRowException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/**
 * Reads the dead letters of one of a job's tables. A record that could not be read goes the whole
 * way again. A row that the sink refused has been through the query, and goes to the sink.
 */
final class TableLetters implements Function<List<Letter>, List<Reading<RowData>>> {
  private static final Pattern FILE = Pattern.compile("(?s).* \\((.+?), (?:line|row) [0-9]+\\)");
  private static final Pattern MESSAGE =
      Pattern.compile(
          "(?s).* \\(topic (?<topic>\\S+), partition (?<partition>[0-9]+), offset"
              + " (?<offset>[0-9]+)\\)");

  private final JobFile.TableJob table;
  private final LetterQuery query;
  private final boolean force;
  private final LetterRows rows;
  private final RowType source;

  private final @Nullable ChangeReader changes;

  TableLetters(
      JobFile.TableJob table, LetterQuery query, boolean force, Consumer<String> warnings) {
    this.table = table;
    this.query = query;
    this.force = force;
    this.rows = new LetterRows(table.sink().options());
    RowType declared = table.columns().type();
    changes =
        ChangeSource.of(
                table.source(),
                table.sourceKey().stream()
                    .map(name -> declared.getTypeAt(declared.getFieldIndex(name)))
                    .toList())
            .map(
                events ->
                    table.grows()
                        ? GrowingSinks.readerOf(table, events)
                        : new TableChangeReader(
                            declared,
                            table.sourceKey(),
                            table.sink().options(),
                            table.uid(),
                            events.format(),
                            events.kafka()))
            .orElse(null);
    source =
        table.grows()
            ? rows.storedType()
            : changes != null ? LanceTypes.withExactTimes(declared) : declared;

    if (changes != null) {
      changes.start(warnings);
    }
  }

  @Override
  public List<Reading<RowData>> apply(List<Letter> letters) {
    List<Reading<RowData>> written = new ArrayList<>();
    List<Reading<RowData>> unqueried = new ArrayList<>();
    try (CsvLetters csv =
        StrictFormats.formatOf(table.source().values()).matches("[ct]sv")
            ? new CsvLetters(
                StrictFormats.formatOptions(table.source().values())
                    .set(Lossless.INFERRED, table.columns().inferred()),
                physicalOf(source))
            : null) {
      for (Letter letter : letters) {
        boolean ofResult = table.query() != null && isResult(letter);
        Reading<RowData> reading =
            LetterRows.attempt(
                letter,
                force,
                () ->
                    letter.kind().isEmpty()
                        ? ofRecord(letter, csv)
                        : List.of(
                            rows.ofJson(
                                letter,
                                ofResult ? table.sink().rowType() : source,
                                table.grows(),
                                List.of())));
        (table.query() == null || ofResult || reading.problem() != null ? written : unqueried)
            .add(reading);
      }
    }
    if (!unqueried.isEmpty()) {
      written.addAll(query.apply(table, rows, unqueried));
      written.sort(
          Comparator.comparing(Reading::time, Comparator.nullsFirst(Comparator.naturalOrder())));
    }
    return written;
  }

  /** A row with just the source's columns is from before the table had its query. */
  private boolean isResult(Letter letter) {
    Set<String> fields =
        letter.kind().isEmpty() ? Set.of() : RawJson.members(letter.row()).keySet();
    return !letter.kind().isEmpty()
        && (fields.equals(Set.copyOf(table.sink().rowType().getFieldNames()))
            || !fields.equals(Set.copyOf(source.getFieldNames())));
  }

  private List<Reading.Row<RowData>> ofRecord(Letter letter, @Nullable CsvLetters csv) {
    if (changes != null) {
      List<ChangeEvent> events = changes.reread(letter.row());
      return table.grows()
          ? rows.ofEvents(events)
          : events.stream()
              .map(event -> rows.row(source, event.rowOf(source.getFieldCount())))
              .toList();
    }
    RowType source = table.grows() ? withNewFields(this.source, letter) : this.source;
    RowType physical = physicalOf(source);
    Matcher file = FILE.matcher(letter.reason());
    RowData read =
        csv == null
            ? rows.ofJson(
                    letter,
                    physical,
                    table.columns().inferred(),
                    table.grows()
                        ? table.columns().type().getFieldNames()
                        : physical.getFieldNames())
                .value()
            : "filesystem".equals(table.source().values().get("connector")) && file.matches()
                ? csv.ofFile(file.group(1), letter.row())
                : csv.ofMessage(letter.row());
    GenericRowData whole = new GenericRowData(source.getFieldCount());
    BitSet unchanged = new BitSet();
    for (int i = 0; i < source.getFieldCount(); i++) {
      RowType.RowField column = source.getFields().get(i);
      int at = physical.getFieldIndex(column.getName());
      whole.setField(
          i,
          at < 0
              ? metadata(letter, column)
              : RowData.createFieldGetter(
                      LanceTypes.serializable(physical).getTypeAt(at).copy(true), at)
                  .getFieldOrNull(read));
      unchanged.set(i, at >= 0 && SinkRows.unchangedIn(read).get(at));
    }
    return List.of(
        rows.row(source, unchanged.isEmpty() ? whole : SinkRows.partial(whole, unchanged, null)));
  }

  private RowType physicalOf(RowType columns) {
    return new RowType(
        columns.getFields().stream()
            .filter(field -> !table.columns().metadata().containsKey(field.getName()))
            .toList());
  }

  private static RowType withNewFields(RowType known, Letter letter) {
    NameMatch names = new NameMatch(known.getFieldNames());
    return new RowType(
        Stream.concat(
                known.getFields().stream(),
                UnitedTypes.known(Sample.typeOf(letter.row())).getFields().stream()
                    .filter(field -> names.find(field.getName()).isEmpty()))
            .toList());
  }

  /** A letter's reason ends with where its record was. */
  private @Nullable Object metadata(Letter letter, RowType.RowField column) {
    String key = requireNonNull(table.columns().metadata().get(column.getName()));
    Matcher message = MESSAGE.matcher(letter.reason());
    Matcher file = FILE.matcher(letter.reason());
    if (message.matches() && key.matches("topic|partition|offset")) {
      return TextValues.parse(message.group(key), column.getType(), column.getName());
    }
    if (file.matches() && key.matches("file\\.(path|name)")) {
      return StringData.fromString(
          key.equals("file.path")
              ? file.group(1)
              : StringUtils.substringAfterLast(file.group(1), '/'));
    }
    if (!force) {
      throw new BadRowException(
          column.getName(),
          "the letter does not have this value of its file or message; force the replay to write a"
              + " null");
    }
    return null;
  }
}
