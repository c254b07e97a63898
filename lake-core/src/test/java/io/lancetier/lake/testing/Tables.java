package io.lancetier.lake.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.change.RowUpdate;
import io.lancetier.engine.file.WrittenFile;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Metric;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.lease.Lease;
import io.lancetier.lake.maintenance.Maintainer;
import io.lancetier.lake.maintenance.TableReport;
import io.lancetier.lake.maintenance.cleanup.Thinning;
import io.lancetier.lake.maintenance.cycle.Cycle;
import io.lancetier.lake.maintenance.cycle.CycleListener;
import io.lancetier.lake.maintenance.cycle.Workers;
import io.lancetier.lake.schema.ArrowJson;
import io.lancetier.lake.write.BytesColumn;
import io.lancetier.lake.write.ColumnBuilder;
import io.lancetier.lake.write.FixedColumn;
import io.lancetier.lake.write.ListColumn;
import io.lancetier.lake.write.RowWriter;
import io.lancetier.lake.write.TableTarget;
import io.lancetier.lake.write.VectorColumn;
import io.lancetier.lake.write.WriteListener;
import java.io.IOException;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.types.FloatingPointPrecision;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * Tables of one shape whose every value follows from the row's id and revision, so that a model is
 * a list of ids.
 */
public final class Tables {
  public static final int DIMENSIONS = 16;
  public static final Schema SCHEMA =
      new Schema(
          List.of(
              Field.notNullable("id", new ArrowType.Int(64, true)),
              Field.nullable("revision", new ArrowType.Int(32, true)),
              Field.nullable("tag", ArrowType.Utf8.INSTANCE),
              new Field(
                  "labels",
                  FieldType.nullable(ArrowType.List.INSTANCE),
                  List.of(Field.nullable("item", ArrowType.Utf8.INSTANCE))),
              Field.nullable("text", ArrowType.Utf8.INSTANCE),
              new Field(
                  "vector",
                  FieldType.nullable(new ArrowType.FixedSizeList(DIMENSIONS)),
                  List.of(
                      Field.nullable(
                          "item", new ArrowType.FloatingPoint(FloatingPointPrecision.SINGLE))))));

  private Tables() {}

  public static TableOptions options(Object path, String... keysAndValues) {
    Map<String, String> values =
        new HashMap<>(Map.of("path", path.toString(), "retry_timeout", "10s"));
    // Below the default, so that a test's few deletes bring a compaction about.
    values.put("compaction.deleted_ratio", "0.1");
    for (int i = 0; i < keysAndValues.length; i += 2) {
      values.put(keysAndValues[i], keysAndValues[i + 1]);
    }
    return TableOptions.parse(values);
  }

  public static List<Long> range(long from, long to) {
    return LongStream.range(from, to).boxed().toList();
  }

  /** Points around 20 centres. */
  public static float[] vector(long id) {
    SplittableRandom centre = new SplittableRandom(id % 20);
    SplittableRandom own = new SplittableRandom(1000 + id);
    float[] vector = new float[DIMENSIONS];
    for (int i = 0; i < DIMENSIONS; i++) {
      vector[i] = (float) (centre.nextGaussian() + 0.5 * own.nextGaussian());
    }
    return vector;
  }

  public static void fill(List<ColumnBuilder> columns, long id, int revision) {
    columns.forEach(column -> fill(column, column.field().getName(), id, revision));
  }

  /** Appends what the column {@code name} holds. */
  public static void fill(ColumnBuilder column, String name, long id, int revision) {
    switch (name) {
      case "id" -> ((FixedColumn) column).append(id);
      case "revision" -> ((FixedColumn) column).append(revision);
      case "tag" -> ((BytesColumn) column).append(("t" + (id + revision) % 5).getBytes(UTF_8));
      case "text" ->
          ((BytesColumn) column).append(("word" + id % 11 + " common item" + id).getBytes(UTF_8));
      case "labels" -> {
        ((ListColumn) column).begin(2);
        Stream.of("a" + id % 3, "b" + id % 7)
            .forEach(
                label ->
                    ((BytesColumn) ((ListColumn) column).elements()).append(label.getBytes(UTF_8)));
      }
      case "vector" -> {
        ((VectorColumn) column).begin(DIMENSIONS);
        for (float value : vector(id)) {
          ((FixedColumn) ((VectorColumn) column).elements()).append(Float.floatToIntBits(value));
        }
      }
      default -> column.appendNull(true);
    }
  }

  /** Writes files without committing them, creating the table if it is absent. */
  public static <R> List<WrittenFile> write(
      TableOptions options,
      Schema schema,
      Collection<R> rows,
      BiConsumer<List<ColumnBuilder>, R> filler) {
    try (RowWriter writer = TableTarget.open(options, schema, true).newWriter(WriteListener.NONE)) {
      rows.forEach(row -> writer.write(row, same -> filler.accept(writer.columns(), row)));
      return writer.finish();
    }
  }

  public static List<WrittenFile> write(TableOptions options, Collection<Long> ids) {
    return write(options, SCHEMA, ids, (columns, id) -> fill(columns, id, 0));
  }

  /** Commits as a writer that is no sink. */
  public static void commit(TableOptions options, List<WrittenFile> files) {
    with(
        options,
        latest -> {
          RowUpdate update = new RowUpdate(latest);
          update.add(files);
          return update.commit(Map.of());
        });
  }

  public static void append(TableOptions options, long from, long to) {
    commit(options, write(options, range(from, to)));
  }

  /** Appends fragments of equal size, with ids from {@code first} on. */
  public static void appendFragments(
      TableOptions options, long first, int fragments, int rowsEach) {
    for (int i = 0; i < fragments; i++) {
      append(options, first + (long) i * rowsEach, first + (i + 1L) * rowsEach);
    }
  }

  public static <T> T with(TableOptions options, Function<Snapshot, T> action) {
    return new LanceTable(options).withLatest(action);
  }

  public static long version(TableOptions options) {
    return with(options, Snapshot::version);
  }

  public static TableReport report(TableOptions options) {
    return with(options, latest -> TableReport.of(latest, options, true));
  }

  /** The ids in the table, sorted, with any duplicates. */
  public static List<Long> ids(TableOptions options) {
    return with(options, latest -> ids(latest, new Scan().withoutIndexes(), false));
  }

  public static List<Long> ids(Snapshot snapshot, Scan scan, boolean expectIndex) {
    return ids(snapshot.scan(scan.columns(List.of("id"))), expectIndex);
  }

  /** The same through every index, also one that the project's own scans would avoid. */
  public static List<Long> idsByAnyReader(Snapshot snapshot, Scan scan, boolean expectIndex) {
    return ids(snapshot.scanAsNamed(scan.columns(List.of("id"))), expectIndex);
  }

  private static List<Long> ids(Batches rows, boolean expectIndex) {
    List<Long> ids = new ArrayList<>();
    try (Batches batches = rows) {
      while (batches.next()) {
        BigIntVector vector = (BigIntVector) batches.batch().getVector("id");
        IntStream.range(0, batches.batch().getRowCount()).forEach(row -> ids.add(vector.get(row)));
      }
      if (expectIndex) {
        assertThat(batches.usedIndex()).as("the scan used an index").isTrue();
      }
    }
    Collections.sort(ids);
    return ids;
  }

  public static List<JsonNode> rows(TableOptions options) {
    return with(options, latest -> rows(latest, new Scan()));
  }

  public static List<JsonNode> rows(Snapshot snapshot, Scan scan) {
    StringWriter text = new StringWriter();
    try (Batches batches = snapshot.scan(scan);
        JsonGenerator json = new JsonFactory().createGenerator(text)) {
      ArrowJson values = new ArrowJson(json, batches.dictionaries());
      while (batches.next()) {
        for (int row = 0; row < batches.batch().getRowCount(); row++) {
          values.writeObject(batches.batch().getFieldVectors(), row);
        }
      }
      json.flush();
      return StoredJson.MAPPER
          .readerFor(JsonNode.class)
          .with(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS)
          .<JsonNode>readValues(text.toString())
          .readAll();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Each id's revision. A repeated id fails. */
  public static Map<Long, Integer> revisions(TableOptions options) {
    return with(options, Tables::revisions);
  }

  public static Map<Long, Integer> revisions(Snapshot snapshot) {
    return rows(snapshot, new Scan().columns(List.of("id", "revision"))).stream()
        .collect(
            Collectors.toMap(row -> row.get("id").asLong(), row -> row.get("revision").asInt()));
  }

  public static Maintainer maintainer(TableOptions options) {
    return new Maintainer(options, "test", Workers.INLINE, CycleListener.NONE);
  }

  public static void maintain(TableOptions options) {
    maintainer(options).runToCompletion();
  }

  /** Runs one cycle as a streaming job would, and fails the test if a step failed. */
  public static void cycle(TableOptions options) {
    cycle(maintainer(options));
  }

  public static void cycle(Maintainer maintainer) {
    assertThat(maintainer.runCycle(false)).isNotEqualTo(Maintainer.Outcome.FAILED);
  }

  /** Thins out the history as a cycle would after {@code time}. */
  public static void thinAfter(TableOptions options, Duration time) {
    LanceTable table = new LanceTable(options);
    try (Lease lease = Lease.acquire(table, "test").orElseThrow()) {
      Thinning.run(
          new Cycle(table, options, lease, Workers.INLINE, CycleListener.NONE, false),
          Instant.now().plus(time));
    }
  }

  /** The files under a folder of the table, by relative path. */
  public static Set<String> files(TableOptions options, String folder) {
    Path root = Path.of(options.location().uri(), folder);
    return Folders.files(root).stream()
        .map(path -> root.relativize(path).toString())
        .collect(toSet());
  }

  /** Commits rows that have the id column alone. */
  public static void appendIds(TableOptions options, long from, long to) {
    commit(
        options,
        write(
            options,
            new Schema(List.of(SCHEMA.findField("id"))),
            range(from, to),
            (columns, id) -> fill(columns, id, 0)));
  }

  /** 20 probes, whose candidates are ranked again by their exact distance. */
  public static Scan.Ranking ranking(Metric metric) {
    return new Scan.Ranking(metric, 20, 10, 0);
  }
}
