package io.lancetier.formats.stream;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.lancetier.engine.LakeException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.apache.commons.lang3.StringUtils;

/**
 * Brings together the delete and the insert that Debezium makes of a change of key.
 *
 * <p>They have different keys, so they lie in different partitions, and either can be read long
 * before the other. The new row takes its large values from the old, as that was just before its
 * delete. So the first half waits for the second, and later changes of its key wait behind it. The
 * database made all changes in one order, so no two halves wait for each other in a ring.
 */
final class KeyChanges {
  /** A message's half of a change of key, or none. The rest of its text is the change's name. */
  static final String WHOLE = "";

  static final String DELETE = "d";
  static final String INSERT = "c";

  /** An insert that has all of its values, and goes ahead at once. */
  static final String FULL_INSERT = "f";

  /** What the maps and objects around a change take. */
  private static final long OVERHEAD_BYTES = 400;

  /** Stands in for a half that is not to be passed on. */
  static final ChangeEvent NO_CHANGE = new ChangeEvent("", new byte[0], new byte[0], null, null);

  private record Key(String topic, ByteBuffer bytes) {}

  private record Held(KeyedChange change, long since) {
    Key key() {
      return new Key(change.topic(), ByteBuffer.wrap(change.key()));
    }

    String kind() {
      return StringUtils.left(change.half(), 1);
    }

    String link() {
      return change.topic() + " " + change.half().substring(1);
    }

    long bytes() {
      return OVERHEAD_BYTES
          + change.key().length
          + change.event().table().length()
          + change.event().row().length
          + StringUtils.length(change.event().problem());
    }
  }

  private final Consumer<ChangeEvent> out;
  private final long mostBytes;
  private final Map<Key, Deque<Held>> queues = new LinkedHashMap<>();

  /** The halves that are first in their queues, the oldest first. */
  private final Map<String, Held> waiting = new LinkedHashMap<>();

  private long bytes;

  KeyChanges(Consumer<ChangeEvent> out, long mostBytes) {
    this.out = out;
    this.mostBytes = mostBytes;
  }

  void accept(KeyedChange change, long now) {
    if (queues.isEmpty() && change.half().equals(WHOLE)) {
      out.accept(change.event());
      return;
    }
    if (change.half().equals(WHOLE) && change.event().isEmpty()) {
      // A truncate comes after all that its topic has had.
      release(held -> held.change.topic().equals(change.topic()), now);
    }
    hold(change, now);
    if (bytes > mostBytes) {
      throw new LakeException(
          "%d changes of a key in %s wait for their other halves, which lie in other partitions, and take more than %d MiB. Give the job a larger heap."
              .formatted(waiting.size(), change.topic(), mostBytes >> 20));
    }
  }

  /** The same for a change that {@link #held} has given, none of which is let go. */
  void hold(KeyedChange change, long now) {
    Deque<Key> ready = new ArrayDeque<>();
    enqueue(new Held(change, now), ready);
    drain(ready, now);
  }

  private void enqueue(Held held, Deque<Key> ready) {
    Deque<Held> queue = queues.computeIfAbsent(held.key(), key -> new ArrayDeque<>(2));
    queue.add(held);
    bytes += held.bytes();
    if (queue.size() == 1) {
      ready.add(held.key());
    }
  }

  /** Looks at the first change of each of these keys, and of those that it frees. */
  private void drain(Deque<Key> ready, long now) {
    while (!ready.isEmpty()) {
      Held first = requireNonNull(queues.get(ready.removeFirst())).getFirst();
      Held other = first.kind().equals(WHOLE) ? null : waiting.get(first.link());
      if (other != null && other.kind().equals(DELETE) != first.kind().equals(DELETE)) {
        waiting.remove(first.link());
        pass(first.kind().equals(DELETE) ? first : other, ready);
        pass(first.kind().equals(DELETE) ? other : first, ready);
      } else if (first.kind().equals(WHOLE) || other != null) {
        pass(first, ready);
      } else if (first.kind().equals(FULL_INSERT)) {
        pass(first, ready);
        // Its delete must not wait, so a stand-in does, under a key that no message has.
        String half = INSERT + first.change.half().substring(1);
        enqueue(
            new Held(
                new KeyedChange(first.change.topic(), half.getBytes(UTF_8), half, NO_CHANGE), now),
            ready);
      } else {
        waiting.put(first.link(), first);
      }
    }
  }

  private void pass(Held first, Deque<Key> ready) {
    Deque<Held> queue = requireNonNull(queues.get(first.key()));
    queue.removeFirst();
    bytes -= first.bytes();
    if (queue.isEmpty()) {
      queues.remove(first.key());
    } else {
      ready.add(first.key());
    }
    if (!first.change.event().isEmpty() || first.kind().equals(WHOLE)) {
      out.accept(first.change.event());
    }
  }

  /** Lets the halves go alone that arrived before {@code time}. */
  void releaseBefore(long time, long now) {
    release(held -> held.since < time, now);
  }

  private void release(Predicate<Held> which, long now) {
    // A half that goes can uncover another of its key.
    while (waiting.values().stream().anyMatch(which)) {
      for (Held held : waiting.values().stream().filter(which).toList()) {
        if (waiting.remove(held.link(), held)) {
          Deque<Key> ready = new ArrayDeque<>();
          pass(held, ready);
          drain(ready, now);
        }
      }
    }
  }

  /** All that waits, with each key's changes in their order. */
  List<KeyedChange> held() {
    return queues.values().stream().flatMap(Deque::stream).map(Held::change).toList();
  }
}
