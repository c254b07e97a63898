package io.lancetier.formats.infer;

import com.fasterxml.jackson.core.JsonToken;
import io.lancetier.engine.LakeException;
import io.lancetier.engine.schema.SchemaRules;
import io.lancetier.engine.schema.Unicode;
import io.lancetier.formats.avro.AvroRecords;
import io.lancetier.formats.csv.CsvHead;
import io.lancetier.formats.csv.CsvLines;
import io.lancetier.formats.csv.CsvSettings;
import io.lancetier.formats.csv.Notation;
import io.lancetier.formats.input.FileRecords;
import io.lancetier.formats.input.InputFile;
import io.lancetier.formats.json.JsonLayout;
import io.lancetier.formats.json.JsonTexts;
import io.lancetier.formats.parquet.ParquetRecords;
import io.lancetier.formats.value.ColumnNames;
import io.lancetier.formats.value.JsonValues;
import io.lancetier.formats.value.Lossless;
import io.lancetier.formats.value.Notices;
import io.lancetier.formats.value.UnitedTypes;
import io.lancetier.lake.write.BadRowException;
import java.io.IOException;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.apache.commons.lang3.StringUtils;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.TimestampType;
import org.apache.flink.table.types.logical.VarCharType;
import org.apache.flink.util.function.FunctionWithException;
import org.jspecify.annotations.Nullable;

/**
 * Infers columns from the first records of a source, and from the later ones of files that have new
 * fields.
 */
public final class Sample {
  /** How much text is looked at. */
  public static final int MAX_CHARS = 32 << 20;

  /** How much further files are searched for fields that the first records lack. */
  private static final long MOST_SEARCHED_CHARS = 4L << 30;

  private static final int MOST_SEARCHED_FILES = 10_000;
  private static final int LINES_OF_NEW_HEADER = 1000;
  private static final int TYPED_ROWS = 10_000;

  private final Observed record = new Observed(0);

  /** The types that files declare, and the one length of each array of floats, or 0. */
  private RowType declared = new RowType(List.of());

  private final Map<String, Integer> lengths = new HashMap<>();

  /** The columns with times that nanoseconds cannot reach. */
  private final Set<String> farTimes = new HashSet<>();

  private long chars;
  private long records;
  private long searchedChars;
  private int searchedFiles;
  private @Nullable String firstProblem;

  public boolean isFull() {
    return chars >= MAX_CHARS;
  }

  /** Whether another file is worth a look. */
  public boolean wantsFiles() {
    return searchedChars < MOST_SEARCHED_CHARS && searchedFiles < MOST_SEARCHED_FILES;
  }

  public long records() {
    return records;
  }

  /** Why the first record that could not be read was passed over. */
  public Optional<String> firstProblem() {
    return Optional.ofNullable(firstProblem);
  }

  /** A record that is not an object is left for the job to treat as a bad row. */
  public void addJson(String json, String place) {
    chars += json.length();
    try {
      JsonValues.whole(
          json,
          "",
          parser -> {
            if (parser.currentToken() != JsonToken.START_OBJECT) {
              throw new BadRowException("", "the record is not a JSON object");
            }
            // Half of a malformed record must not shape the columns.
            return parser.skipChildren();
          });
      records +=
          JsonValues.whole(
              json,
              "",
              parser -> {
                record.addJson(parser);
                return 1;
              });
    } catch (BadRowException e) {
      firstProblem = firstProblem != null ? firstProblem : e.getMessage() + place;
    }
    if (record.fields().size() > SchemaRules.MAX_FIELDS) {
      throw new LakeException(
          "The records have more than "
              + SchemaRules.MAX_FIELDS
              + " field names"
              + place
              + ". A file needs an object for each row: one on each line, or all in an array.");
    }
  }

  /** The type of one JSON object, in which a field that is null has {@link UnitedTypes#UNKNOWN}. */
  public static RowType typeOf(String json) {
    Sample one = new Sample();
    one.addJson(json, "");
    return one.type();
  }

  public void addJson(InputFile file, JsonLayout layout) throws IOException {
    boolean searching = isFull();
    searchedFiles += searching ? 1 : 0;
    try (JsonTexts texts = JsonTexts.open(file, layout)) {
      for (String text = texts.next(); text != null && wantsFiles(); text = texts.next()) {
        searching = isFull();
        searchedChars += text.length();
        if (!searching || hasNews(text)) {
          addJson(text, " (" + file.name() + ", line " + texts.line() + ")");
        }
      }
    } catch (LakeException e) {
      // The job gets there in its time, and can resume once the file is mended.
      if (!searching || record.fields().size() > SchemaRules.MAX_FIELDS) {
        throw e;
      }
    }
  }

  private boolean hasNews(String json) {
    try {
      return JsonValues.whole(json, "", record::learnsFrom);
    } catch (BadRowException malformed) {
      return false;
    }
  }

  public void addCsv(InputFile file, Configuration options) throws IOException {
    CsvSettings settings = CsvSettings.of(new Configuration(options).set(Lossless.INFERRED, true));
    CsvHead head = new CsvHead(settings, file, List.of());
    boolean commas = head.delimiter() != ',' || settings.style().decimalComma() != null;
    try (CsvLines lines = head.open()) {
      CsvLines.Line line = lines.next();
      while (line != null && line.isBlank()) {
        line = lines.next();
      }
      if (line == null) {
        return;
      }
      boolean headed = !Boolean.FALSE.equals(settings.header());
      List<String> header = headed ? line.fields() : Collections.nCopies(line.fields().size(), "");
      boolean searching = isFull();
      searchedFiles += searching ? 1 : 0;
      if (searching && ColumnNames.ofHeader(header).stream().allMatch(record::hasColumnFor)) {
        return;
      }
      long enough = records + (searching ? LINES_OF_NEW_HEADER : 0);
      List<Notation> notations =
          IntStream.range(0, Math.min(header.size(), SchemaRules.MAX_FIELDS + 1))
              .mapToObj(head::notation)
              .toList();
      checkHeader(file, line, settings, notations);
      if (settings.header() == null) {
        refuseGroupedHeader(file, head, line, notations);
      }
      List<String> names = ColumnNames.ofHeader(header);
      Map<String, String> taken = new HashMap<>();
      List<Observed> columns = names.stream().map(name -> record.column(name, taken)).toList();
      for (line = headed ? lines.next() : line;
          line != null && (!isFull() || records < enough);
          line = lines.next()) {
        List<String> fields = line.fields();
        chars += fields.stream().mapToInt(field -> field.length() + 1).sum();
        if (fields.size() == header.size()
            && !line.strayQuote()
            && !line.isEmptyRow()
            && !fields.equals(header)) {
          records++;
          for (int i = 0; i < fields.size(); i++) {
            columns
                .get(i)
                .addText(
                    fields.get(i).equals(settings.nullLiteral()) ? "" : fields.get(i),
                    notations.get(i),
                    commas);
          }
        }
      }
      // A spreadsheet pads its lines with the empty cells to their right.
      IntStream.range(0, headed ? header.size() : 0)
          .filter(i -> header.get(i).isBlank() && columns.get(i).isUnseen())
          .forEach(i -> record.fields().remove(names.get(i)));
    }
  }

  private static void checkHeader(
      InputFile file, CsvLines.Line line, CsvSettings settings, List<Notation> notations) {
    if (line.fields().size() > SchemaRules.MAX_FIELDS) {
      throw new LakeException(
          file.name() + " has more than " + SchemaRules.MAX_FIELDS + " columns.");
    }
    for (int i = 0; i < line.fields().size(); i++) {
      String name = line.fields().get(i);
      if (!Unicode.isWellFormed(name) || name.contains("\0")) {
        throw new LakeException(file.name() + " is not UTF-8 text. Save it as CSV in UTF-8.");
      }
      if (settings.header() == null && isTyped(name, notations.get(i))) {
        throw new LakeException(
            "Line %d of %s has '%s', which could be a column's name or a value. Set 'csv.header' to true or false."
                .formatted(line.number(), file.name(), StringUtils.abbreviate(name, 60)));
      }
    }
  }

  /**
   * Merged cells above the names leave a first line with gaps, and a second of nothing but text.
   */
  private static void refuseGroupedHeader(
      InputFile file, CsvHead head, CsvLines.Line first, List<Notation> notations) {
    List<CsvLines.Line> below = head.below(first);
    if (below.size() < 2
        || gaps(below.get(0)) >= gaps(first)
        || hasTyped(below.get(0), notations)
        || !hasTyped(below.get(1), notations)) {
      return;
    }
    throw new LakeException(
        "Line %d of %s has gaps, and line %d looks like a header too. Remove one of them, or set 'csv.header' to true to read line %d as a row."
            .formatted(first.number(), file.name(), below.get(0).number(), below.get(0).number()));
  }

  private static long gaps(CsvLines.Line line) {
    return line.fields().stream().filter(String::isBlank).count();
  }

  private static boolean hasTyped(CsvLines.Line line, List<Notation> notations) {
    return IntStream.range(0, Math.min(line.fields().size(), notations.size()))
        .anyMatch(i -> isTyped(line.fields().get(i), notations.get(i)));
  }

  private static boolean isTyped(String field, Notation notation) {
    Observed cell = new Observed(1);
    cell.addText(field, notation, true);
    return !cell.type().is(LogicalTypeFamily.CHARACTER_STRING);
  }

  /**
   * Takes in the columns that a file or a schema declares. Where two disagree, text holds anything.
   */
  public void addDeclared(RowType type) {
    searchedFiles++;
    declared =
        UnitedTypes.of(
            declared,
            type,
            (one, other, path) -> UnitedTypes.wider(one, other).orElse(VarCharType.STRING_TYPE));
  }

  public void addParquet(InputFile file) throws IOException {
    RowType type = ParquetRecords.columnsOf(file);
    farTimes.addAll(ParquetRecords.columnsWithFarTimes(file));
    addTyped(type, wanted -> new ParquetRecords(file, wanted, false));
  }

  public void addAvro(InputFile file) throws IOException {
    addTyped(AvroRecords.columnsOf(file), wanted -> new AvroRecords(file, wanted, false));
  }

  private void addTyped(
      RowType type, FunctionWithException<RowType, FileRecords, IOException> reader)
      throws IOException {
    addDeclared(type);
    List<RowType.RowField> arrays =
        type.getFields().stream()
            .filter(
                field ->
                    field.getType() instanceof ArrayType array
                        && array.getElementType().is(LogicalTypeFamily.APPROXIMATE_NUMERIC))
            .toList();
    if (arrays.isEmpty() || records >= TYPED_ROWS) {
      return;
    }
    try (FileRecords rows = reader.apply(new RowType(arrays))) {
      for (RowData row = rows.read(); row != null && records++ < TYPED_ROWS; row = rows.read()) {
        for (int i = 0; i < arrays.size(); i++) {
          if (!row.isNullAt(i)) {
            ArrayData array = row.getArray(i);
            lengths.merge(
                arrays.get(i).getName(),
                IntStream.range(0, array.size()).anyMatch(array::isNullAt) ? 0 : array.size(),
                (one, other) -> one.equals(other) ? one : 0);
          }
        }
      }
    }
  }

  /** Takes in the values that the folders of Hive's layout give to a column. */
  public static LogicalType typeOfTexts(Collection<String> values) {
    Observed column = new Observed(1);
    Notation plain = new Notation(new CsvSettings.ValueStyle(null, false, null, true), List.of());
    values.forEach(value -> column.addText(value, plain, false));
    boolean asWritten =
        values.stream().noneMatch(Lossless::marksMissing) && column.type().getChildren().isEmpty();
    return asWritten ? UnitedTypes.settled(column.type()) : VarCharType.STRING_TYPE;
  }

  /** Says what a user may not expect of the columns. */
  public void warn() {
    record
        .fields()
        .forEach(
            (name, field) -> {
              field
                  .stray()
                  .ifPresent(
                      text ->
                          Notices.warn(
                              "'%s' is inferred as text because of values such as '%s', though most are not text. If that one stands for null, set 'csv.null-literal'; if its line holds totals or units, remove it."
                                  .formatted(name, StringUtils.abbreviate(text, 60))));
              field
                  .marker()
                  .ifPresent(
                      text ->
                          Notices.warn(
                              "'%s' is inferred as %s, and its values such as '%s' are read as null."
                                  .formatted(name, field.type().asSummaryString(), text)));
            });
  }

  /**
   * The columns, in the order in which they first appeared. One that has had only nulls is {@link
   * UnitedTypes#UNKNOWN}.
   */
  public RowType type() {
    Map<String, RowType.RowField> columns = new LinkedHashMap<>();
    for (RowType.RowField field : declared.getFields()) {
      columns.put(
          field.getName(),
          !farTimes.contains(field.getName())
              ? field
              : new RowType.RowField(
                  field.getName(),
                  UnitedTypes.replace(
                      field.getType(),
                      type -> type instanceof TimestampType ? new TimestampType(6) : type)));
    }
    record
        .fields()
        .forEach(
            (name, field) -> {
              String column = ColumnNames.storable(name, false);
              if (columns.put(column, new RowType.RowField(column, field.type())) != null) {
                throw new LakeException(
                    "Two fields would both be the column '"
                        + column
                        + "', since a column's name cannot hold a dot or a backtick. Rename one.");
              }
            });
    return new RowType(List.copyOf(columns.values()));
  }

  /** The length of each column that is a vector. */
  public Map<String, Integer> vectorSizes() {
    Map<String, Integer> sizes = new TreeMap<>(lengths);
    record
        .fields()
        .forEach((name, field) -> sizes.put(ColumnNames.storable(name, false), field.vectorSize()));
    sizes.values().removeIf(size -> size < 2);
    return sizes;
  }
}
