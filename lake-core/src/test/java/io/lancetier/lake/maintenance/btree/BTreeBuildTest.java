package io.lancetier.lake.maintenance.btree;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lancetier.engine.Scratch;
import io.lancetier.engine.schema.FileFormat;
import io.lancetier.engine.table.IndexKind;
import io.lancetier.engine.table.IndexSegment;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.TableIndex;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.evolve.TableRules;
import io.lancetier.lake.maintenance.Maintainer;
import io.lancetier.lake.schema.JsonOutput;
import io.lancetier.lake.schema.KeyBuffer;
import io.lancetier.lake.sort.KeySorter;
import io.lancetier.lake.sort.MergeCursor;
import io.lancetier.lake.testing.Faults;
import io.lancetier.lake.testing.IndexOracle;
import io.lancetier.lake.testing.Outside;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.write.BytesColumn;
import io.lancetier.lake.write.ColumnBuilder;
import io.lancetier.lake.write.FixedColumn;
import java.nio.file.Path;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import net.jqwik.api.EdgeCasesMode;
import net.jqwik.api.ForAll;
import net.jqwik.api.ShrinkingMode;
import org.apache.arrow.memory.util.MemoryUtil;
import org.apache.arrow.vector.types.FloatingPointPrecision;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class BTreeBuildTest {
  private static final List<Double> ODD_FLOATS =
      List.of(
          Double.NaN,
          -0.0,
          0.0,
          Double.NEGATIVE_INFINITY,
          Double.POSITIVE_INFINITY,
          -1.5,
          Double.MIN_VALUE);

  /** A key type, with the value and the SQL literal that a small number stands for. */
  enum KeyType {
    INTEGER(new ArrowType.Int(64, true)),
    SMALL(new ArrowType.Int(16, true)),
    FLOAT(new ArrowType.FloatingPoint(FloatingPointPrecision.DOUBLE)),
    STRING(ArrowType.Utf8.INSTANCE),
    TIMESTAMP(new ArrowType.Timestamp(TimeUnit.MILLISECOND, null)),
    DECIMAL(new ArrowType.Decimal(20, 0, 128));

    final Schema schema;

    KeyType(ArrowType type) {
      schema = new Schema(List.of(Tables.SCHEMA.findField("id"), Field.nullable("key", type)));
    }

    private static double asFloat(int n) {
      return Math.abs(n) < ODD_FLOATS.size() ? ODD_FLOATS.get(Math.abs(n)) : n / 4.0;
    }

    private static String asText(int n) {
      return n == 0 ? "" : (n % 3 == 0 ? "a long shared prefix " : n % 3 == 1 ? "\u00e9" : "z") + n;
    }

    void append(ColumnBuilder column, Integer n) {
      if (n == null) {
        column.appendNull(true);
      } else if (this == STRING) {
        ((BytesColumn) column).append(asText(n).getBytes(UTF_8));
      } else if (this == DECIMAL) {
        long address = ((FixedColumn) column).claim(1);
        MemoryUtil.putLong(address, n);
        MemoryUtil.putLong(address + 8, n >> 31);
      } else {
        ((FixedColumn) column)
            .append(
                this == FLOAT
                    ? Double.doubleToLongBits(asFloat(n))
                    : this == TIMESTAMP ? n * 1000L : n);
      }
    }

    String literal(int n) {
      return switch (this) {
        case INTEGER, SMALL -> "" + n;
        case DECIMAL -> "CAST(" + n + " AS DECIMAL(20, 0))";
        case FLOAT -> "CAST('" + asFloat(n) + "' AS DOUBLE)";
        case STRING -> "'" + asText(n) + "'";
        case TIMESTAMP ->
            "TIMESTAMP(3) '"
                + JsonOutput.text(LocalDateTime.ofEpochSecond(n, 0, ZoneOffset.UTC))
                    .replace('T', ' ')
                + "'";
      };
    }
  }

  private static void append(TableOptions options, KeyType type, List<Integer> keys, long firstId) {
    AtomicLong id = new AtomicLong(firstId);
    Tables.commit(
        options,
        Tables.write(
            options,
            type.schema,
            keys,
            (columns, key) -> {
              ((FixedColumn) columns.get(0)).append(id.getAndIncrement());
              type.append(columns.get(1), key);
            }));
  }

  private static void assertEqualToScan(
      TableOptions options, KeyType type, Collection<Integer> probes) {
    List<String> filters = new ArrayList<>(List.of("key IS NULL"));
    probes.stream()
        .map(type::literal)
        .forEach(
            value ->
                filters.addAll(List.of("key = " + value, "key < " + value, "key >= " + value)));
    filters.add(probes.stream().map(type::literal).collect(joining(", ", "key IN (", ")")));
    Tables.with(
        options,
        latest -> {
          assertThat(TableIndex.of(latest))
              .singleElement()
              .matches(index -> index.unindexedRows(latest.fragments()) == 0);
          for (String filter : filters) {
            assertThat(Tables.ids(latest, new Scan().filter(filter), filter.equals(filters.get(0))))
                .as(filter)
                .isEqualTo(Tables.ids(latest, new Scan().filter(filter).withoutIndexes(), false));
          }
          return true;
        });
  }

  private static List<String> indexFiles(TableOptions options) {
    return Tables.files(
            options,
            "_indices/" + Tables.with(options, TableIndex::of).get(0).segments().get(0).uuid())
        .stream()
        .map(name -> name.replaceAll("[0-9]+", "N"))
        .sorted()
        .toList();
  }

  /** Few distinct keys, all of them probed, so that every range boundary is among the probes. */
  @net.jqwik.api.Property(
      tries = 4,
      seed = "5",
      shrinking = ShrinkingMode.OFF,
      edgeCases = EdgeCasesMode.NONE)
  void everyModeEqualsAScan(@ForAll long seed) {
    SplittableRandom random = new SplittableRandom(seed);
    for (KeyType type : KeyType.values()) {
      List<Integer> distinct =
          IntStream.concat(IntStream.of(0, 1, 2), random.ints(4, -12, 12))
              .distinct()
              .boxed()
              .toList();
      for (String[] mode :
          List.of(
              new String[] {"build", "single"},
              new String[] {"build", "by_fragment"},
              new String[] {"range_partitions", "" + (2 + random.nextInt(5))})) {
        try (Scratch dir = new Scratch(null)) {
          TableOptions options =
              Tables.options(
                  dir.path(),
                  "index.key.type",
                  "btree",
                  "index.key." + mode[0],
                  mode[1],
                  "max_key_memory",
                  "64kb");
          for (int round = 0; round < 2; round++) {
            for (int fragment = 0; fragment < 2; fragment++) {
              append(
                  options,
                  type,
                  Stream.generate(
                          () ->
                              random.nextInt(9) == 0
                                  ? null
                                  : distinct.get(random.nextInt(distinct.size())))
                      .limit(1 + random.nextInt(3000))
                      .toList(),
                  (2L * round + fragment) * 10_000);
            }
            Tables.maintain(options);
            assertEqualToScan(options, type, round == 0 ? distinct : distinct.subList(0, 2));
          }
        }
      }
    }
  }

  @Test
  void aRangeBuildKeepsItsLayoutThroughExtensionCatchUpAndRebuild(@TempDir Path dir) {
    TableOptions declared =
        Tables.options(
            dir,
            "index.key.type",
            "btree",
            "index.key.range_partitions",
            "3",
            "index.key.segments",
            "false");
    TableOptions plain = Tables.options(dir, "compaction.min_fragments", "2");

    List<String> layout =
        List.of(
            "page_lookup.lance",
            "part_N_page_data.lance",
            "part_N_page_data.lance",
            "part_N_page_data.lance");
    append(declared, KeyType.INTEGER, IntStream.range(0, 900).boxed().toList(), 0);
    TableRules.store(declared, false);
    Tables.maintain(declared);
    assertThat(indexFiles(declared)).isEqualTo(layout);
    append(declared, KeyType.INTEGER, IntStream.range(900, 1800).boxed().toList(), 900);
    try (Faults faults = new Faults(plain)) {
      Tables.maintain(plain);
      assertThat(faults.count("commit deferred rewrite")).isOne();
      assertThat(faults.count("build index")).isZero();
    }
    assertThat(indexFiles(declared)).isEqualTo(layout);
    new Outside(plain).delete("id < 1700");
    Tables.maintain(Tables.options(dir, "defer_index_remap", "false"));
    assertEqualToScan(declared, KeyType.INTEGER, List.of(0, 600, 1700, 1750));
    assertThat(indexFiles(declared)).isEqualTo(layout);
  }

  @ParameterizedTest
  @CsvSource({"skewed,3", "constant,1", "nulls,1", "two,2"})
  void oddColumnsGiveFewerRangesAndNoEmptyOne(String shape, int ranges, @TempDir Path dir) {
    TableOptions options =
        Tables.options(dir, "index.key.type", "btree", "index.key.range_partitions", "4");
    new LanceTable(options).openOrCreate(KeyType.INTEGER.schema, FileFormat.V2_1).close();
    Tables.maintain(options);
    assertThat(Tables.report(options).indexes()).isEmpty();
    append(
        options,
        KeyType.INTEGER,
        IntStream.range(0, 5000)
            .mapToObj(
                i ->
                    switch (shape) {
                      case "skewed" -> Integer.valueOf(i < 4990 ? 7 : 8 + i % 2);
                      case "constant" -> Integer.valueOf(7);
                      case "two" -> i % 2 == 0 ? null : Integer.valueOf(7);
                      default -> null;
                    })
            .toList(),
        0);
    Tables.maintain(options);
    assertThat(indexFiles(options)).hasSize(ranges + 1);
    assertEqualToScan(options, KeyType.INTEGER, List.of(6, 7, 8, 9));
  }

  @ParameterizedTest
  @ValueSource(strings = {"merge shards", "commit index"})
  void aFailedCommitIsRetriedWithoutRebuildingAShard(String step, @TempDir Path dir) {
    TableOptions options =
        Tables.options(dir, "index.key.type", "btree", "index.key.range_partitions", "3");
    append(options, KeyType.INTEGER, IntStream.range(0, 900).boxed().toList(), 0);
    try (Faults faults = new Faults(options)) {
      faults.before(step, Faults::storeFails);
      assertThat(Tables.maintainer(options).runCycle(false)).isEqualTo(Maintainer.Outcome.FAILED);
      Tables.cycle(options);
      assertThat(List.of(faults.count("build shard"), faults.count("merge shards")))
          .containsExactly(3L, 1L);
    }
    assertEqualToScan(options, KeyType.INTEGER, List.of(299, 300, 600));
  }

  @Test
  void manifestsThatWouldMergeWronglyAreRefused() {
    IndexSegment segment =
        new IndexSegment(
            UUID.randomUUID(), "i", IndexKind.BTREE, List.of(0), Set.of(), 1, 0, "", 0);
    ShardManifest first = new ShardManifest(0, 5, "01", "05", segment);
    assertThatThrownBy(() -> ShardManifest.check(List.of(first), 2, 5))
        .hasMessageContaining("1 of 2");
    assertThatThrownBy(
            () ->
                ShardManifest.check(
                    List.of(first, new ShardManifest(1, 5, "05", "09", segment)), 2, 10))
        .hasMessageContaining("overlaps");
    assertThatThrownBy(
            () ->
                ShardManifest.check(
                    List.of(first, new ShardManifest(1, 0, "06", "09", segment)), 2, 5))
        .hasMessageContaining("empty");
    assertThatThrownBy(() -> ShardManifest.check(List.of(first), 1, 6))
        .hasMessageContaining("5 rows instead of 6");
  }

  @Test
  void theSorterSpillsAndStillSorts() {
    try (Scratch scratch = new Scratch(null);
        MergeCursor merge = new MergeCursor()) {
      KeySorter sorter = new KeySorter(scratch, 1 << 16);
      KeyBuffer key = new KeyBuffer();
      long[] values = new SplittableRandom(3).longs(20_000, 0, 1L << 40).toArray();
      for (long value : values) {
        key.clear();
        key.append(1, 1);
        key.append(value, Long.BYTES);
        sorter.add(key, value);
      }
      sorter.drainTo(merge);
      assertThat(sorter.spills()).isGreaterThan(10);
      LongStream.Builder sorted = LongStream.builder();
      while (merge.next()) {
        sorted.add(merge.address());
      }
      assertThat(sorted.build().toArray()).isEqualTo(Arrays.stream(values).sorted().toArray());
    }
  }

  @Test
  void anInlineRemapLeavesNoRangeEmpty(@TempDir Path dir) {
    TableOptions options =
        Tables.options(
            dir,
            "index.id.type",
            "btree",
            "index.id.range_partitions",
            "3",
            "defer_index_remap",
            "false");
    Tables.append(options, 0, 900);
    Tables.maintain(options);
    new Outside(options).delete("id >= 500");

    Tables.maintain(options);

    assertThat(Tables.report(options).deletedRows()).isZero();
    assertThat(Tables.report(options).indexes())
        .singleElement()
        .matches(index -> index.unindexedRows() == 0);
    IndexOracle.checkVersions(options, 0);
  }
}
