package io.lancetier.formats.stream;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lancetier.engine.StoredJson;
import io.lancetier.formats.change.SourceTable;
import io.lancetier.formats.debezium.ConnectField;
import io.lancetier.formats.support.Events;
import io.lancetier.lake.testing.Checkout;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import org.apache.commons.lang3.StringUtils;
import org.apache.flink.api.common.serialization.SerializerConfigImpl;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.java.tuple.Tuple4;
import org.apache.flink.api.java.tuple.Tuple5;
import org.apache.flink.util.InstantiationUtil;
import org.junit.jupiter.api.Test;

/** However a topic's partitions are interleaved, a moved row keeps the value that it had. */
class KeyChangesTest {
  private static final int KEYS = 8;
  private static final int PARTITIONS = 3;

  private final Map<Integer, String> table = new HashMap<>();
  private final Map<String, String> justDeleted = new HashMap<>();

  /**
   * The change is a key with a value, with "-" for a delete, or with "?" for an unchanged value.
   */
  private static KeyedChange change(int key, String half, String value) {
    byte[] bytes = {(byte) key};
    return new KeyedChange(
        "topic",
        bytes,
        half,
        new ChangeEvent(value, bytes, bytes, StringUtils.substring(half, 1), null));
  }

  /** As the sink applies changes, with a commit after each but a delete that has a link. */
  private void apply(ChangeEvent change) {
    String moved = justDeleted.get(change.link());
    justDeleted.clear();
    if (change.table().equals("-")) {
      justDeleted.put(change.link(), table.remove((int) change.row()[0]));
    } else {
      table.put((int) change.row()[0], change.table().equals("?") ? moved : change.table());
    }
  }

  @Test
  void anyInterleavingAndRestartGivesTheDatabasesRows() {
    for (int seed = 0; seed < 500; seed++) {
      Random random = new Random(seed);
      Map<Integer, String> database = new HashMap<>();
      List<Deque<KeyedChange>> partitions = new ArrayList<>();
      IntStream.range(0, PARTITIONS).forEach(i -> partitions.add(new ArrayDeque<>()));
      for (int lsn = 0; lsn < 60; lsn++) {
        int key = random.nextInt(KEYS);
        int next = random.nextInt(KEYS);
        if (database.containsKey(key) && !database.containsKey(next)) {
          boolean full = random.nextInt(4) == 0;
          database.put(next, database.remove(key));
          partitions.get(key % PARTITIONS).add(change(key, KeyChanges.DELETE + lsn, "-"));
          partitions
              .get(next % PARTITIONS)
              .add(
                  full
                      ? change(next, KeyChanges.FULL_INSERT + lsn, database.get(next))
                      : change(next, KeyChanges.INSERT + lsn, "?"));
        } else {
          String value = random.nextBoolean() ? "-" : "v" + lsn;
          database.put(key, value);
          database.remove(key, "-");
          partitions.get(key % PARTITIONS).add(change(key, KeyChanges.WHOLE, value));
        }
      }
      table.clear();
      KeyChanges changes = new KeyChanges(this::apply, Long.MAX_VALUE);
      while (partitions.removeIf(Deque::isEmpty) || !partitions.isEmpty()) {
        var partition =
            partitions.isEmpty() ? null : partitions.get(random.nextInt(partitions.size()));
        for (int left = random.nextInt(20);
            left > 0 && partition != null && !partition.isEmpty();
            left--) {
          changes.accept(partition.removeFirst(), 0);
        }
        KeyChanges restored = new KeyChanges(this::apply, Long.MAX_VALUE);
        changes.held().forEach(held -> restored.hold(held, 0));
        changes = restored;
      }
      assertThat(table).as("seed %d", seed).isEqualTo(database);
      assertThat(changes.held()).isEmpty();
    }
  }

  @Test
  void aHalfWithoutTheOtherGoesAloneInTheEndAndMemoryIsBounded() {
    KeyChanges changes = new KeyChanges(this::apply, 1000);
    changes.accept(change(1, KeyChanges.DELETE + 1, "-"), 5);
    changes.accept(change(1, KeyChanges.WHOLE, "again"), 6);
    changes.releaseBefore(5, 7);
    assertThat(table).isEmpty();
    changes.releaseBefore(6, 7);
    assertThat(table).isEqualTo(Map.of(1, "again"));

    assertThatThrownBy(
            () ->
                IntStream.range(0, 3)
                    .forEach(key -> changes.accept(change(key, KeyChanges.DELETE + key, "-"), 8)))
        .hasMessageContaining("larger heap");
  }

  @Test
  void theStoredFormsKeepOpening() throws IOException {
    KeyChangeOperator.Saved saved =
        new KeyChangeOperator.Saved(
            "topic",
            new byte[] {1},
            "c7",
            "",
            new byte[] {2},
            new byte[] {4},
            "7",
            null,
            "ROW<`a` INT>");
    assertThat(golden("key-change-1.json", KeyChangeOperator.JSON, saved))
        .usingRecursiveComparison()
        .isEqualTo(saved);
    SourceTable.Name name = new SourceTable.Name("shop", "products");
    assertThat(golden("source-table-1.json", SourceTable.JSON, name)).isEqualTo(name);
    MirroredTable table =
        new MirroredTable(
            "public",
            "t",
            "shop/postgres",
            "postgresql",
            List.of("id"),
            List.of(ConnectField.parse(Events.json(Events.field("id", "int32")))),
            "AAAAAAAAAAAHAAAAAAAAAA==",
            null);
    assertThat(golden("mirrored-table-1.json", MirroredTable.JSON, table).target())
        .isEqualTo(table.target());
  }

  private static <T> T golden(String name, StoredJson<T> json, T value) throws IOException {
    Path file = Checkout.golden("flink-formats").resolve(name);
    if (Boolean.getBoolean("golden.write") && !Files.exists(file)) {
      Files.writeString(file, json.write(value));
    }
    return json.read(Files.readString(file));
  }

  /** An unaligned checkpoint of an earlier release has these changes in flight as tuples. */
  @Test
  void aChangeHasTheBytesOfATupleOfItsFields() throws IOException {
    TypeInformation<?> bytes = Types.PRIMITIVE_ARRAY(Types.BYTE);
    TypeInformation<Tuple4<String, byte[], String, Tuple5<String, byte[], byte[], String, String>>>
        tuples =
            Types.TUPLE(
                Types.STRING,
                bytes,
                Types.STRING,
                Types.TUPLE(Types.STRING, bytes, bytes, Types.STRING, Types.STRING));
    byte[] saved =
        InstantiationUtil.serializeToByteArray(
            tuples.createSerializer(new SerializerConfigImpl()),
            Tuple4.of(
                "topic",
                new byte[] {1},
                "c7",
                Tuple5.of("table", new byte[] {2}, new byte[] {4}, "7", null)));

    TypeSerializer<KeyedChange> records =
        InstantiationUtil.cloneUnchecked(
            KeyedChange.TYPE.createSerializer(new SerializerConfigImpl()));
    KeyedChange read = InstantiationUtil.deserializeFromByteArray(records, saved);
    assertThat(read)
        .usingRecursiveComparison()
        .isEqualTo(
            new KeyedChange(
                "topic",
                new byte[] {1},
                "c7",
                new ChangeEvent("table", new byte[] {2}, new byte[] {4}, "7", null)));
    assertThat(InstantiationUtil.serializeToByteArray(records, read)).isEqualTo(saved);
  }
}
