package io.lancetier.flink.internal.query;

import io.lancetier.engine.filter.Condition;
import io.lancetier.flink.internal.Initializer;
import io.lancetier.flink.internal.read.SourceSpec;
import io.lancetier.lake.read.LiveVersion;
import io.lancetier.lake.read.Selection;
import java.nio.ByteBuffer;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.lang3.concurrent.BasicThreadFactory;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.functions.AsyncLookupFunction;
import org.apache.flink.table.functions.FunctionContext;
import org.apache.flink.table.runtime.typeutils.RowDataSerializer;
import org.apache.flink.table.types.logical.DateType;
import org.apache.flink.table.types.logical.LogicalType;

/** Looks up all keys that wait in one query, which the key's index answers if it has one. */
public final class BatchedLookup extends AsyncLookupFunction {
  private static final long serialVersionUID = 1L;

  /** The engine searches a BTree fastest for a few hundred values at a time. */
  private static final int MOST_KEYS = 400;

  private record Request(List<Object> key, CompletableFuture<Collection<RowData>> answer) {}

  private final SourceSpec spec;
  private final int[] positions;
  private final HashSet<String> comparable;
  private transient Queue<Request> waiting;
  private transient ExecutorService thread;
  private transient LiveVersion table;
  private transient RowDataSerializer copier;
  private transient List<RowData.FieldGetter> ofRow;
  private transient List<RowData.FieldGetter> ofKey;

  /**
   * {@code positions} are the key's in the rows, and {@code comparable} the columns that the engine
   * can filter by.
   */
  public BatchedLookup(SourceSpec spec, int[] positions, Set<String> comparable) {
    this.spec = spec;
    this.positions = positions;
    this.comparable = new HashSet<>(comparable);
  }

  @Override
  @Initializer
  public void open(FunctionContext context) {
    waiting = new ConcurrentLinkedQueue<>();
    thread =
        Executors.newSingleThreadExecutor(
            BasicThreadFactory.builder().namingPattern("lance-tier-lookup").daemon(true).build());
    table = new LiveVersion(spec.selection());
    copier = new RowDataSerializer(spec.type());
    ofRow =
        IntStream.range(0, positions.length)
            .mapToObj(i -> RowData.createFieldGetter(typeOf(i), positions[i]))
            .toList();
    ofKey =
        IntStream.range(0, positions.length)
            .mapToObj(i -> RowData.createFieldGetter(typeOf(i), i))
            .toList();
  }

  private LogicalType typeOf(int part) {
    return spec.type().getTypeAt(positions[part]).copy(true);
  }

  /** The values as SQL compares them, in objects that outlast the row. */
  private static List<Object> keyOf(RowData row, List<RowData.FieldGetter> getters) {
    return getters.stream()
        .map(getter -> getter.getFieldOrNull(row))
        .filter(Objects::nonNull)
        .<Object>map(
            value -> {
              if (value instanceof byte[] bytes) {
                return ByteBuffer.wrap(bytes);
              }
              if (value instanceof DecimalData decimal) {
                return decimal.toBigDecimal().stripTrailingZeros();
              }
              if (value instanceof TimestampData time) {
                return time.toLocalDateTime();
              }
              if (value instanceof Float || value instanceof Double) {
                return ((Number) value).doubleValue() + 0.0;
              }
              return value instanceof StringData text ? text.toString() : value;
            })
        .toList();
  }

  @Override
  public CompletableFuture<Collection<RowData>> asyncLookup(RowData keyRow) {
    Request request = new Request(keyOf(keyRow, ofKey), new CompletableFuture<>());
    if (request.key.size() < positions.length) {
      return CompletableFuture.completedFuture(List.of());
    }
    waiting.add(request);
    thread.execute(this::answerWaiting);
    return request.answer;
  }

  private void answerWaiting() {
    List<Request> requests =
        Stream.generate(waiting::poll).limit(MOST_KEYS).takeWhile(Objects::nonNull).toList();
    try {
      if (!requests.isEmpty()) {
        Map<List<Object>, Collection<RowData>> found =
            find(requests.stream().map(Request::key).collect(Collectors.toSet()));
        requests.forEach(
            request -> request.answer.complete(found.getOrDefault(request.key, List.of())));
      }
    } catch (RuntimeException | Error e) {
      requests.forEach(request -> request.answer.completeExceptionally(e));
    }
  }

  /** The engine filters each column by itself, which can let further rows through. */
  private Map<List<Object>, Collection<RowData>> find(Set<List<Object>> keys) {
    Selection narrowed = spec.selection();
    for (int i = 0; i < positions.length; i++) {
      int part = i;
      String column = spec.type().getFieldNames().get(positions[part]);
      List<Object> values =
          keys.stream().map(key -> literal(key.get(part), typeOf(part))).distinct().toList();
      narrowed =
          Condition.term(column, Condition.Operator.IN, values)
              .filter(term -> comparable.contains(column))
              .map(narrowed::and)
              .orElse(narrowed);
    }
    Selection selection = narrowed;
    Map<List<Object>, Collection<RowData>> found = new HashMap<>();
    // A copy holds its own values, and not its batch, for as long as a cache keeps it.
    table
        .query(
            (version, schema) -> selection.scan(schema),
            batch ->
                spec.decoder().rows(batch).stream()
                    .filter(row -> keys.contains(keyOf(row, ofRow)))
                    .map(copier::copy)
                    .toList())
        .forEach(
            row -> found.computeIfAbsent(keyOf(row, ofRow), key -> new ArrayList<>()).add(row));
    return found;
  }

  @SuppressWarnings("ByteBufferBackingArray") // It wraps a whole array.
  private static Object literal(Object value, LogicalType type) {
    if (type instanceof DateType) {
      return LocalDate.ofEpochDay((Integer) value);
    }
    return value instanceof ByteBuffer bytes ? bytes.array() : value;
  }

  @Override
  public void close() {
    if (thread != null) {
      waiting.clear();
      thread.execute(table::close);
      thread.shutdown();
    }
  }
}
