package io.lancetier.lake.admin.erase;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.IntNode;
import io.lancetier.engine.Scratch;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.file.RowAccess;
import io.lancetier.engine.file.WrittenFile;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.fence.FencedCommit;
import io.lancetier.lake.schema.Digests;
import io.lancetier.lake.write.BadRowException;
import io.lancetier.lake.write.BytesColumn;
import io.lancetier.lake.write.ColumnBuilder;
import io.lancetier.lake.write.FixedColumn;
import io.lancetier.lake.write.RowWriter;
import io.lancetier.lake.write.TableTarget;
import io.lancetier.lake.write.WriteListener;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.vector.IntVector;
import org.apache.arrow.vector.types.FloatingPointPrecision;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.commons.lang3.StringUtils;

/**
 * Looks for a filter's rows among dead letters, which are text that did not fit the table.
 *
 * <p>Each JSON object in a letter that has a column of the filter becomes a row of a scratch table,
 * on which the filter runs. A letter without one, or with a value of another type, counts if it has
 * one of the filter's constants as a word.
 */
final class LetterSearch {
  private static final Pattern CONSTANT =
      Pattern.compile("'((?:[^']|'')*+)'|(?<![\\w`])([0-9]++(?:\\.[0-9]++)?)");
  private static final String PLACE = "_letter";
  private static final int MOST_NAMED = 20;

  private final Snapshot table;
  private final String filter;
  private final List<Field> columns;
  private final Pattern constants;

  LetterSearch(Snapshot table, String filter) {
    this.table = table;
    this.filter = filter;
    String names = CONSTANT.matcher(filter).replaceAll(" ");
    this.columns =
        table.schema().getFields().stream()
            .filter(column -> word(column.getName()).matcher(names).find())
            .map(LetterSearch::asText)
            .toList();
    this.constants =
        Pattern.compile(
            CONSTANT
                .matcher(filter)
                .results()
                .map(
                    found ->
                        found.group(1) == null
                            ? found.group(2)
                            : StringUtils.strip(found.group(1).replace("''", "'"), "%"))
                .filter(text -> !text.isEmpty())
                .map(text -> word(text).pattern())
                .reduce((one, other) -> one + "|" + other)
                .orElse(""));
  }

  private static Pattern word(String text) {
    return Pattern.compile("(?i)(?<![\\p{L}\\p{N}])" + Pattern.quote(text) + "(?![\\p{L}\\p{N}])");
  }

  private static Field asText(Field column) {
    ArrowType type = column.getType();
    return Field.nullable(
        column.getName(),
        type instanceof ArrowType.Int
            ? new ArrowType.Int(Long.SIZE, true)
            : type instanceof ArrowType.FloatingPoint || type instanceof ArrowType.Decimal
                ? new ArrowType.FloatingPoint(FloatingPointPrecision.DOUBLE)
                : ArrowType.Utf8.INSTANCE);
  }

  /** For each letter that has such a row in any version, deleted ones too, the MD5 of its text. */
  List<String> in(Snapshot letters) {
    List<String> digests = new ArrayList<>();
    BitSet byWords = new BitSet();
    BitSet found = new BitSet();
    try (Scratch scratch = new Scratch(null)) {
      TableOptions options =
          TableOptions.parse(
              Map.of(Property.PATH.key(), scratch.path().resolve("letters").toString()));
      Schema schema =
          new Schema(
              Stream.concat(
                      columns.stream(),
                      Stream.of(Field.nullable(PLACE, new ArrowType.Int(Integer.SIZE, true))))
                  .toList());
      try (RowWriter rows = TableTarget.open(options, schema, true).newWriter(WriteListener.NONE)) {
        forEachText(
            letters,
            text -> {
              boolean judged = write(rows, text, digests.size());
              byWords.set(digests.size(), constants.matcher(text).find());
              found.set(digests.size(), !judged && byWords.get(digests.size()));
              digests.add(HexFormat.of().formatHex(Digests.md5().digest(text.getBytes(UTF_8))));
            });
        List<WrittenFile> files = rows.finish();
        new LanceTable(options)
            .withLatest(
                empty ->
                    FencedCommit.repeatable(empty, PLACE, Map.of(), update -> update.add(files)));
      }
      found.or(
          new LanceTable(options)
              .withLatest(
                  rows ->
                      Filters.forEngine(rows, filter)
                          .map(sql -> matches(rows, sql))
                          .orElse(byWords)));
    }
    return found.stream().mapToObj(digests::get).distinct().toList();
  }

  /**
   * The letters of other tables are left out, though not those that name a warehouse and no table
   * in it.
   */
  private void forEachText(Snapshot letters, Consumer<String> texts) {
    String uri = table.table().location().uri();
    Traces.forEachFragmentOnce(
        letters,
        (version, fragments) -> {
          try (Batches rows =
              new RowAccess(version)
                  .scanWithDeleted(new Scan().columns(List.of("row", "table")), fragments)) {
            while (rows.next()) {
              for (int row = 0; row < rows.batch().getRowCount(); row++) {
                String of = Objects.toString(rows.batch().getVector("table").getObject(row), uri);
                if (of.equals(uri) || uri.startsWith(of + "/")) {
                  texts.accept(Objects.toString(rows.batch().getVector("row").getObject(row), ""));
                }
              }
            }
          }
        });
  }

  /** Returns whether the filter can judge the letter. */
  private boolean write(RowWriter rows, String text, int place) {
    try {
      JsonNode record = StoredJson.MAPPER.readTree(text);
      List<JsonNode> objects =
          columns.stream()
              .flatMap(column -> record.findParents(column.getName()).stream())
              .distinct()
              .toList();
      for (JsonNode object : objects) {
        rows.write(
            object,
            values ->
                rows.columns()
                    .forEach(
                        column ->
                            append(
                                column,
                                column.field().getName().equals(PLACE)
                                    ? IntNode.valueOf(place)
                                    : values.path(column.field().getName()))));
      }
      return !objects.isEmpty();
    } catch (JsonProcessingException | BadRowException e) {
      return false;
    }
  }

  private static void append(ColumnBuilder column, JsonNode value) {
    try {
      if (value.isMissingNode() || value.isNull()) {
        column.appendNull(true);
      } else if (column instanceof FixedColumn number) {
        number.append(
            number.field().getType() instanceof ArrowType.Int
                ? Long.parseLong(value.asText().strip())
                : Double.doubleToLongBits(Double.parseDouble(value.asText())));
      } else {
        ((BytesColumn) column)
            .append((value.isValueNode() ? value.asText() : value.toString()).getBytes(UTF_8));
      }
    } catch (NumberFormatException e) {
      throw new BadRowException(column.field().getName(), "it is no number");
    }
  }

  private static BitSet matches(Snapshot rows, String sql) {
    BitSet places = new BitSet();
    try (Batches found = rows.scan(new Scan().columns(List.of(PLACE)).filter(sql))) {
      while (found.next()) {
        IntStream.range(0, found.batch().getRowCount())
            .map(((IntVector) found.batch().getVector(PLACE))::get)
            .forEach(places::set);
      }
    }
    return places;
  }

  /** A filter for the first of these letters, which shows nothing of what they say. */
  static String filterFor(List<String> digests) {
    return digests.stream().limit(MOST_NAMED).collect(joining("', '", "md5(`row`) IN ('", "')"));
  }
}
