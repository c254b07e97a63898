package io.lancetier.formats.csv;

import static java.util.stream.Collectors.joining;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.StoredJson;
import io.lancetier.formats.csv.CsvLines.Line;
import io.lancetier.formats.input.FileRecords;
import io.lancetier.formats.input.InputFile;
import io.lancetier.formats.value.BadRecords;
import io.lancetier.formats.value.ColumnNames;
import io.lancetier.formats.value.Lossless;
import io.lancetier.lake.write.BadRowException;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/**
 * Reads one CSV file. A header line sets the order of the columns, and never becomes a row. Joined
 * files repeat it, so a later line like it is skipped, but only if it cannot be a row.
 */
final class CsvRecords implements FileRecords {
  private final CsvSettings settings;
  private final CsvHead head;
  private final CsvLines lines;
  private final String file;
  private final RowType type;
  private final boolean inferred;
  private final CsvValues values;

  private final @Nullable Notation[] notations;

  /** Blank records at the start wait here, since they are rows only if no header follows. */
  private final Deque<Line> waiting = new ArrayDeque<>();

  /** For each column, its place in a line, or -1. */
  private int[] places;

  /** The places that no inferred column takes. */
  private int[] unread = {};

  private int width;
  private List<String> header = List.of();
  private boolean started;
  private Line last = new Line(List.of(), 0, false, false, false);

  CsvRecords(CsvSettings settings, InputFile file, RowType type) throws IOException {
    this.settings = settings;
    this.file = file.name();
    this.type = type;
    inferred = settings.style().inferred();
    values = new CsvValues(settings);
    head = new CsvHead(settings, file, inferred ? List.of() : type.getFieldNames());
    lines = head.open();
    width = type.getFieldCount();
    places = IntStream.range(0, width).toArray();
    notations = new Notation[width];
  }

  @Override
  public int size() {
    int chars = 0;
    for (String field : last.fields()) {
      chars += field.length() + 1;
    }
    return chars;
  }

  @Override
  public int textHash() {
    return last.fields().hashCode();
  }

  @Override
  public @Nullable RowData read() throws IOException {
    for (Line next = nextRecord(); next != null; next = nextRecord()) {
      last = next;
      try {
        return row(next);
      } catch (BadRowException e) {
        boolean repeatedHeader = !next.strayQuote() && next.fields().equals(header);
        if (!settings.ignoreErrors() && !repeatedHeader) {
          return BadRecords.carry(
              type,
              e,
              " (" + file + ", line " + next.number() + ")",
              StoredJson.MAPPER.writeValueAsString(next.fields()));
        }
      }
    }
    return null;
  }

  /** A row of fields that have come from this file earlier, by its header and its notation. */
  RowData rowOf(List<String> fields) throws IOException {
    if (!started) {
      nextRecord();
    }
    return row(new Line(fields, 0, false, false, false));
  }

  /** The next line that is not known to be empty or a header. */
  private @Nullable Line nextRecord() throws IOException {
    while (!started || waiting.isEmpty()) {
      Line next = lines.next();
      if (next == null) {
        break;
      }
      // A byte order mark starts a file that was joined to this one.
      if (next.isEmptyRow() || (next.marked() && next.fields().equals(header))) {
        continue;
      }
      if (!started && (!next.isBlank() || next.strayQuote()) && takeHeader(next)) {
        waiting.clear();
      } else {
        waiting.add(next);
      }
    }
    return waiting.poll();
  }

  /** Decides whether the first line is a header, and refuses to guess. */
  private boolean takeHeader(Line line) {
    started = true;
    List<String> fields = line.fields();
    int[] found = ColumnNames.places(type.getFieldNames(), fields);
    long matches = ColumnNames.found(found);
    if (Boolean.FALSE.equals(settings.header())) {
      return false;
    }
    if (matches == found.length || (inferred && matches > 0)) {
      places = found;
      width = fields.size();
      unread =
          IntStream.range(0, inferred ? width : 0)
              .filter(place -> !ArrayUtils.contains(places, place))
              .toArray();
    } else if (inferred) {
      throw new LakeException(
          "The header of %s names none of the columns %s, which other files have. Load it by itself."
              .formatted(file, type.getFieldNames()));
    } else if (IntStream.range(0, found.length).anyMatch(i -> found[i] >= 0 && found[i] != i)
        && settings.header() != null) {
      throw new LakeException(
          "The header of %s names only %d of the columns %s, and not in their order. Give each column its name in the header."
              .formatted(file, matches, type.getFieldNames()));
    } else if (settings.header() == null) {
      // A header can have numbers for names, as years are, so any column's name raises a doubt.
      if (matches == 0
          && fields.size() == width
          && IntStream.range(0, width).anyMatch(i -> isTypedValue(fields.get(i), i))) {
        return false;
      }
      throw new LakeException(
          ("Cannot tell whether line %d of %s is a header: it has %d fields between '%s', and none"
               + " is named %s. Check the names and 'csv.field-delimiter', or set 'csv.header' to"
               + " true or false to read the fields in the columns' order.")
              .formatted(
                  line.number(),
                  file,
                  fields.size(),
                  head.delimiter() == '\t' ? "\\t" : head.delimiter(),
                  IntStream.range(0, found.length)
                      .filter(i -> found[i] < 0)
                      .mapToObj(i -> "'" + type.getFieldNames().get(i) + "'")
                      .collect(joining(" or "))));
    }
    header = fields;
    return true;
  }

  private boolean isTypedValue(String text, int column) {
    try {
      return !type.getTypeAt(column)
              .isAnyOf(
                  LogicalTypeFamily.CHARACTER_STRING,
                  LogicalTypeFamily.BINARY_STRING,
                  LogicalTypeFamily.COLLECTION)
          && value(text, type.getTypeAt(column), "", column) != null;
    } catch (BadRowException e) {
      return false;
    }
  }

  private RowData row(Line record) {
    List<String> fields = record.fields();
    CsvValues.requireWidth(record, width);
    GenericRowData row = new GenericRowData(places.length + 1);
    for (int i = 0; i < places.length; i++) {
      RowType.RowField column = type.getFields().get(i);
      row.setField(
          i,
          places[i] < 0
              ? null
              : value(fields.get(places[i]), column.getType(), column.getName(), i));
    }
    for (int place : unread) {
      if (!fields.get(place).isBlank() && !fields.get(place).equals(settings.nullLiteral())) {
        throw Lossless.unknownField(
            header.get(place).isBlank() ? "column_" + (place + 1) : header.get(place));
      }
    }
    return row;
  }

  private @Nullable Object value(String text, LogicalType column, String name, int position) {
    return values.read(text, column, name, () -> notation(position));
  }

  private Notation notation(int position) {
    Notation known = notations[position];
    if (known == null) {
      known = head.notation(places[position]);
      notations[position] = known;
    }
    return known;
  }

  @Override
  public void close() throws IOException {
    lines.close();
  }
}
