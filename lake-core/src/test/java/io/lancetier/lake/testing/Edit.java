package io.lancetier.lake.testing;

import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.upsert.UpsertWriter;
import io.lancetier.lake.write.BytesColumn;
import io.lancetier.lake.write.ColumnBuilder;
import io.lancetier.lake.write.FixedColumn;
import io.lancetier.lake.write.TableTarget;
import io.lancetier.lake.write.WriteListener;
import io.lancetier.lake.write.WriterOutput;
import java.time.LocalDate;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.DateUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * One change of a table with the columns of {@link #SCHEMA}. Each value follows from a number, so
 * that a row is a map of numbers.
 *
 * @param values by column; a column that the writer has and this lacks is marked as unchanged. Null
 *     for a delete.
 * @param link joins the halves of an update
 */
public record Edit(long id, Map<String, Integer> values, String link) {
  public static final List<String> COLUMNS = List.of("revision", "tag", "text");
  public static final Schema SCHEMA = schema("revision", "tag", "text");

  /** A further column, which is long past for every fourth number, and far ahead for the others. */
  public static final String DAY = "day";

  private static final int FAR_AHEAD = 100_000;

  public static Schema schema(String... columns) {
    return new Schema(
        Stream.concat(Stream.of("id"), Stream.of(columns))
            .map(
                name ->
                    name.equals(DAY)
                        ? Field.nullable(DAY, new ArrowType.Date(DateUnit.DAY))
                        : Tables.SCHEMA.findField(name))
            .toList());
  }

  public static boolean isPast(int number) {
    return number % 4 == 0;
  }

  public static Edit put(long id, int number, String... columns) {
    return new Edit(
        id, Stream.of(columns).collect(Collectors.toMap(name -> name, name -> number)), null);
  }

  public static Edit whole(long id, int number) {
    return put(id, number, "revision", "tag", "text");
  }

  public static Edit delete(long id) {
    return new Edit(id, null, null);
  }

  public Edit linked(String by) {
    return new Edit(id, values, by);
  }

  /** Has one writer with these columns write the edits. */
  public static WriterOutput write(
      TableOptions options, Schema schema, int writer, List<Edit> edits) {
    try (UpsertWriter upserts =
        new UpsertWriter(
            TableTarget.open(options, schema, false), List.of("id"), true, WriteListener.NONE)) {
      edits.forEach(edit -> edit.writeTo(upserts));
      return upserts.finish(writer);
    }
  }

  private void writeTo(UpsertWriter writer) {
    if (values == null) {
      writer.retract(this, same -> Tables.fill(writer.keyColumns(), id, 0), link);
      return;
    }
    List<ColumnBuilder> columns = writer.columns();
    BitSet unchanged = new BitSet();
    IntStream.range(1, columns.size())
        .forEach(i -> unchanged.set(i, !values.containsKey(columns.get(i).field().getName())));
    writer.upsert(this, same -> columns.forEach(this::fill), unchanged, link);
  }

  private void fill(ColumnBuilder column) {
    String name = column.field().getName();
    Integer number = values.get(name);
    if (name.equals("id")) {
      ((FixedColumn) column).append(id);
    } else if (number == null) {
      column.appendFiller();
    } else if (column instanceof FixedColumn revision) {
      revision.append(name.equals(DAY) && !isPast(number) ? number + FAR_AHEAD : number);
    } else {
      ((BytesColumn) column)
          .append(name.equals("tag") ? "t" + number : "word" + number % 4 + " n" + number);
    }
  }

  /** Each row's numbers, without its nulls. A repeated id fails. */
  public static Map<Long, Map<String, Integer>> rows(Snapshot snapshot) {
    return Tables.rows(snapshot, new Scan().withoutIndexes()).stream()
        .collect(
            Collectors.toMap(
                row -> row.get("id").asLong(),
                row ->
                    Stream.concat(COLUMNS.stream(), Stream.of(DAY))
                        .filter(row::hasNonNull)
                        .collect(
                            Collectors.toMap(
                                name -> name, name -> numberOf(name, row.get(name).asText())))));
  }

  private static int numberOf(String column, String text) {
    return column.equals(DAY)
        ? (int) (LocalDate.parse(text).toEpochDay() % FAR_AHEAD)
        : Integer.parseInt(text.replaceFirst(".*[tn]", ""));
  }
}
