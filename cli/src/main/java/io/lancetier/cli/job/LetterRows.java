package io.lancetier.cli.job;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.schema.SchemaException;
import io.lancetier.engine.schema.Unicode;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.flink.DynamicRow;
import io.lancetier.flink.LanceTypes;
import io.lancetier.flink.SinkRows;
import io.lancetier.formats.change.RawJson;
import io.lancetier.formats.stream.ChangeEvent;
import io.lancetier.formats.stream.MirrorMapper;
import io.lancetier.formats.value.BadRecords;
import io.lancetier.formats.value.JsonValues;
import io.lancetier.formats.value.NameMatch;
import io.lancetier.formats.value.RowTypes;
import io.lancetier.lake.admin.replay.Letter;
import io.lancetier.lake.admin.replay.Reading;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.metadata.PrimaryKey;
import io.lancetier.lake.metadata.Renames;
import io.lancetier.lake.schema.ChunkRule;
import io.lancetier.lake.schema.ColumnKinds;
import io.lancetier.lake.schema.EmbeddedColumn;
import io.lancetier.lake.write.BadRowException;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.commons.lang3.StringUtils;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;

/** Reads dead letters as rows of one Lance table. */
final class LetterRows {
  private final List<String> key;
  private final List<Field> stored;
  private final boolean renamed;
  private final Map<RowType, Reading.Row<RowData>> shapes = new HashMap<>();
  private final TableOptions options;

  LetterRows(TableOptions options) {
    this.options = options;
    LanceTable table = new LanceTable(options);
    Schema schema = table.withLatest(Snapshot::schema);
    key = table.withLatest(PrimaryKey::of);
    stored =
        schema.getFields().stream()
            .filter(field -> !EmbeddedColumn.isDerived(field) && !ChunkRule.isNumber(field))
            .toList();
    renamed = !Renames.of(schema).entries().isEmpty();
  }

  /** The table's columns, for a source that has declared none. */
  RowType storedType() {
    return LanceTypes.withExactTimes(
        new RowType(
            stored.stream()
                .flatMap(
                    field ->
                        LanceTypes.of(field)
                            .map(type -> new RowType.RowField(field.getName(), type))
                            .stream())
                .toList()));
  }

  Reading.Row<RowData> row(RowType type, RowData value) {
    Reading.Row<RowData> shape =
        shapes.computeIfAbsent(
            type,
            same -> {
              Map<String, Integer> vectors = new HashMap<>(options.vectorSizes());
              vectors
                  .keySet()
                  .removeIf(path -> type.getFieldIndex(StringUtils.substringBefore(path, '.')) < 0);
              return new Reading.Row<>(
                  SinkRows.formatOf(type, key),
                  ColumnKinds.apply(
                      LanceTypes.schemaOf((RowType) RowTypes.nullable(type), vectors),
                      options.columnKinds()),
                  value);
            });
    if (key.isEmpty() && value.getRowKind() != RowKind.INSERT) {
      throw new BadRowException(
          "", "it updates or deletes a row, and the table has no primary key");
    }
    return new Reading.Row<>(shape.format(), shape.schema(), value);
  }

  /**
   * A row from JSON. With a key, the fields that it lacks keep their values, but for those that are
   * {@code cleared}.
   */
  Reading.Row<RowData> ofJson(Letter letter, RowType type, boolean lossless, List<String> cleared) {
    RowData row =
        BadRecords.requireGood(new JsonValues(false, lossless).record(letter.row(), type));
    row.setRowKind(
        Arrays.stream(RowKind.values())
            .filter(kind -> kind.name().equalsIgnoreCase(letter.kind()))
            .findFirst()
            .orElse(RowKind.INSERT));
    int[] places =
        new NameMatch(type.getFieldNames())
            .places(List.copyOf(RawJson.members(letter.row()).keySet()));
    BitSet lacking = new BitSet();
    IntStream.range(0, places.length)
        .filter(
            i ->
                places[i] < 0
                    && row.isNullAt(i)
                    && !cleared.contains(type.getFieldNames().get(i))
                    && !key.contains(type.getFieldNames().get(i)))
        .forEach(lacking::set);
    return row(
        type, key.isEmpty() || lacking.isEmpty() ? row : SinkRows.partial(row, lacking, null));
  }

  /** The rows of an event that describes its own columns. */
  List<Reading.Row<RowData>> ofEvents(List<ChangeEvent> events) {
    MirrorMapper mapper = new MirrorMapper();
    return events.stream()
        .map(
            event -> {
              if (event.problem() != null) {
                throw BadRecords.unpack(event.problem());
              }
              DynamicRow change = mapper.map(event);
              if (renamed
                  && !Fields.names(stored).containsAll(change.table().rowType().getFieldNames())) {
                throw new BadRowException(
                    "", "it has a column that the table lacks, and may have renamed since");
              }
              return row(change.table().rowType(), change.row());
            })
        .toList();
  }

  /**
   * What {@code read} makes of the letter, or why it cannot. Unless that is forced, a letter that
   * has lost some of its record is not read.
   */
  static Reading<RowData> attempt(
      Letter letter, boolean force, Supplier<List<Reading.Row<RowData>>> read) {
    if (!force
        && (letter.reason().contains("not UTF-8")
            || letter.reason().contains(Unicode.ILL_FORMED)
            || (letter.row().startsWith("[") && letter.reason().contains("quote")))) {
      return Reading.failed(letter, letter.reason() + "; the letter is not all of its record");
    }
    try {
      return Reading.of(letter, read.get());
    } catch (LakeException | SchemaException e) {
      return Reading.failed(letter, String.valueOf(e.getMessage()));
    }
  }
}
