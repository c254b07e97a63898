package io.lancetier.tests.support;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SourceSplit;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/**
 * A replayable source of the numbers from 0, which emits only as far as the test allows. They are
 * dealt to lanes, which move between subtasks on a rescale.
 */
public final class Feed implements Source<Long, Feed.Lane, List<Feed.Lane>> {
  private static final long serialVersionUID = 1L;
  private static final Map<UUID, Gate> GATES = new ConcurrentHashMap<>();

  private final UUID id = UUID.randomUUID();
  private final int lanes;
  private final boolean bounded;

  private static final class Gate {
    volatile long limit;
    volatile int endedLanes;
    volatile CompletableFuture<Void> moved = new CompletableFuture<>();
    final Set<Long> emitted = ConcurrentHashMap.newKeySet();
  }

  /** The next number of one lane. */
  public record Lane(long next, int lanes) implements SourceSplit, Serializable {
    @Override
    public String splitId() {
      return "" + next % lanes;
    }
  }

  public Feed(int lanes, boolean bounded) {
    this.lanes = lanes;
    this.bounded = bounded;
    GATES.put(id, new Gate());
  }

  public Feed allow(long limit) {
    return move(gate -> gate.limit = limit);
  }

  /** Ends the first lanes at the limit. */
  public Feed end(int count) {
    return move(gate -> gate.endedLanes = count);
  }

  public Feed end() {
    return end(lanes);
  }

  public boolean hasEmitted(long count) {
    return GATES.get(id).emitted.size() >= count;
  }

  private Feed move(Consumer<Gate> change) {
    Gate gate = GATES.get(id);
    change.accept(gate);
    CompletableFuture<Void> waiting = gate.moved;
    gate.moved = new CompletableFuture<>();
    waiting.complete(null);
    return this;
  }

  public DataStream<Long> in(StreamExecutionEnvironment env) {
    return env.fromSource(
            this,
            WatermarkStrategy.noWatermarks(),
            "feed",
            org.apache.flink.api.common.typeinfo.Types.LONG)
        .uid("feed");
  }

  @Override
  public Boundedness getBoundedness() {
    return bounded ? Boundedness.BOUNDED : Boundedness.CONTINUOUS_UNBOUNDED;
  }

  @Override
  public SourceReader<Long, Lane> createReader(SourceReaderContext context) {
    Gate gate = GATES.get(id);
    return new SourceReader<>() {
      private final List<Lane> own = new ArrayList<>();
      private CompletableFuture<Void> available = new CompletableFuture<>();
      private boolean complete;

      @Override
      public InputStatus pollNext(ReaderOutput<Long> output) {
        CompletableFuture<Void> moved = gate.moved;
        int ended = gate.endedLanes;
        Lane first =
            own.stream()
                .min(Comparator.comparingLong(Lane::next))
                .filter(lane -> lane.next < gate.limit)
                .orElse(null);
        if (first != null) {
          own.set(own.indexOf(first), new Lane(first.next + lanes, lanes));
          output.collect(first.next);
          gate.emitted.add(first.next);
          return InputStatus.MORE_AVAILABLE;
        }
        available = moved.thenRun(() -> {});
        return complete && ended > 0 && own.stream().allMatch(lane -> lane.next % lanes < ended)
            ? InputStatus.END_OF_INPUT
            : InputStatus.NOTHING_AVAILABLE;
      }

      @Override
      public void addSplits(List<Lane> more) {
        own.addAll(more);
        available.complete(null);
      }

      @Override
      public void notifyNoMoreSplits() {
        complete = true;
        available.complete(null);
      }

      @Override
      public CompletableFuture<Void> isAvailable() {
        return available;
      }

      @Override
      public List<Lane> snapshotState(long checkpoint) {
        return List.copyOf(own);
      }

      @Override
      public void start() {}

      @Override
      public void close() {}
    };
  }

  @Override
  public SplitEnumerator<Lane, List<Lane>> createEnumerator(SplitEnumeratorContext<Lane> context) {
    return restoreEnumerator(
        context, IntStream.range(0, lanes).mapToObj(lane -> new Lane(lane, lanes)).toList());
  }

  @Override
  public SplitEnumerator<Lane, List<Lane>> restoreEnumerator(
      SplitEnumeratorContext<Lane> context, List<Lane> saved) {
    List<Lane> unassigned = new ArrayList<>(saved);
    return new SplitEnumerator<>() {
      @Override
      public void addReader(int subtask) {
        List<Lane> its =
            unassigned.stream()
                .filter(lane -> lane.next % lanes % context.currentParallelism() == subtask)
                .toList();
        unassigned.removeAll(its);
        its.forEach(lane -> context.assignSplit(lane, subtask));
        context.signalNoMoreSplits(subtask);
      }

      @Override
      public void addSplitsBack(List<Lane> returned, int subtask) {
        unassigned.addAll(returned);
      }

      @Override
      public List<Lane> snapshotState(long checkpoint) {
        return List.copyOf(unassigned);
      }

      @Override
      public void handleSplitRequest(int subtask, String host) {}

      @Override
      public void start() {}

      @Override
      public void close() {}
    };
  }

  @Override
  public SimpleVersionedSerializer<Lane> getSplitSerializer() {
    return asText(lane -> "" + lane.next, text -> new Lane(Long.parseLong(text), lanes));
  }

  @Override
  public SimpleVersionedSerializer<List<Lane>> getEnumeratorCheckpointSerializer() {
    return asText(
        all -> all.stream().map(lane -> lane.next + "\n").collect(joining()),
        text -> text.lines().map(next -> new Lane(Long.parseLong(next), lanes)).toList());
  }

  private static <T> SimpleVersionedSerializer<T> asText(
      Function<T, String> write, Function<String, T> read) {
    return new SimpleVersionedSerializer<>() {
      @Override
      public int getVersion() {
        return 1;
      }

      @Override
      public byte[] serialize(T value) {
        return write.apply(value).getBytes(UTF_8);
      }

      @Override
      public T deserialize(int version, byte[] bytes) {
        return read.apply(new String(bytes, UTF_8));
      }
    };
  }
}
