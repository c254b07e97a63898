package io.lancetier.lake.admin;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.lancetier.engine.filter.FilterSql;
import io.lancetier.engine.index.TextIndex;
import io.lancetier.engine.index.TextQuery;
import io.lancetier.engine.schema.Aliases;
import io.lancetier.engine.schema.ColumnKind;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.FragmentInfo;
import io.lancetier.engine.table.IndexKind;
import io.lancetier.engine.table.IndexSummary;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.ReuseStatus;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.engine.table.TableIndex;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.maintenance.cycle.Task;
import io.lancetier.lake.read.AddressedRows;
import io.lancetier.lake.read.RankFusion;
import io.lancetier.lake.schema.ArrowJson;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.FloatingPointVector;
import org.apache.arrow.vector.UInt8Vector;
import org.apache.arrow.vector.complex.BaseListVector;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.util.Text;
import org.apache.commons.lang3.StringUtils;
import org.roaringbitmap.RoaringBitmap;

/**
 * Puts the same questions to an index and to a scan, with values from a sample of the rows that the
 * index claims. It says what differs, or gives an empty text.
 */
record IndexCheck(long version, TableIndex index) implements Task<String> {
  private static final int FRAGMENTS = 32;
  private static final int ROWS_OF_EACH = 3;
  private static final int SCALAR_PROBES = 4;
  private static final int MOST_WORDS = 50;

  /** A row must be among this many nearest to its own vector. */
  private static final int NEAREST = 1000;

  private static final int ALL_PARTITIONS = 1 << 20;

  /** A value that is not null, as {@link #plain} gives it. */
  private record Sample(int fragment, long id, Object value) {}

  @Override
  public boolean needsOptimizer() {
    return true;
  }

  @Override
  public String run(LanceTable table, TableOptions options) {
    return table.withVersion(
        version,
        snapshot -> {
          if (ReuseStatus.of(snapshot).damaged().contains(index)
              && ReuseStatus.unfitForQueries(snapshot).contains(index)) {
            return "it may point at rows that a compaction has moved";
          }
          Optional<Field> column = Fields.atPath(snapshot.schema().getFields(), index.column());
          List<Sample> samples =
              column.isEmpty() || ColumnKind.isJson(column.get()) ? List.of() : sample(snapshot);
          if (samples.isEmpty()) {
            return "";
          }
          return switch (index.kind()) {
            case VECTOR -> checkVectors(snapshot, samples);
            case INVERTED -> index.isMaintained() ? checkWords(snapshot, samples, options) : "";
            default ->
                filters(samples)
                    .map(filter -> compare(snapshot, FilterSql.of(filter, snapshot.schema())))
                    .filter(what -> !what.isEmpty())
                    .findFirst()
                    .orElse("");
          };
        });
  }

  private List<Sample> sample(Snapshot snapshot) {
    Set<Integer> claimed = index.fragments();
    List<FragmentInfo> fragments =
        new ArrayList<>(
            snapshot.fragments().stream()
                .filter(fragment -> claimed.contains(fragment.id()))
                .toList());
    Random random = new Random(version);
    Collections.shuffle(fragments, random);
    List<Sample> samples = new ArrayList<>();
    for (FragmentInfo fragment : fragments.subList(0, Math.min(FRAGMENTS, fragments.size()))) {
      try (Batches rows =
          snapshot.scan(
              new Scan()
                  .columns(List.of(index.column()))
                  .withIds()
                  .fragments(List.of(fragment.id()))
                  .offset(random.nextLong(Math.max(1, fragment.rows() - ROWS_OF_EACH)))
                  .limit(ROWS_OF_EACH))) {
        while (rows.next()) {
          for (int row = 0; row < rows.batch().getRowCount(); row++) {
            long id = ((UInt8Vector) rows.batch().getVector(Scan.ID)).get(row);
            plain(rows.batch().getVector(0), row)
                .ifPresent(value -> samples.add(new Sample(fragment.id(), id, value)));
          }
        }
      }
    }
    return samples;
  }

  /** A vector's floats, the first element of another list, or a scalar. */
  private Optional<Object> plain(FieldVector values, int row) {
    if (values.isNull(row) || values.getField().getDictionary() != null) {
      return Optional.empty();
    }
    if (values instanceof BaseListVector list) {
      FieldVector elements = values.getChildrenFromFields().get(0);
      int first = list.getElementStartIndex(row);
      float[] vector = new float[list.getElementEndIndex(row) - first];
      if (index.kind() != IndexKind.VECTOR) {
        return vector.length == 0 ? Optional.empty() : plain(elements, first);
      }
      double length = 0;
      for (int i = 0; i < vector.length && elements instanceof FloatingPointVector floats; i++) {
        vector[i] =
            floats.isNull(first + i) ? Float.NaN : (float) floats.getValueAsDouble(first + i);
        length += Math.abs(vector[i]);
      }
      // The engine indexes no other.
      return length > 0 && Double.isFinite(length) ? Optional.of(vector) : Optional.empty();
    }
    Object value = ArrowJson.scalar(values, row);
    return Optional.of(
        value instanceof Instant time
            ? LocalDateTime.ofInstant(time, ZoneOffset.UTC)
            : value instanceof Text text ? text.toString() : value);
  }

  /** Each value cuts the column in two, so together those ask for every row. */
  private Stream<String> filters(List<Sample> samples) {
    String column = Aliases.inPath(index.column(), FilterSql::quote);
    List<String> forms =
        switch (index.kind()) {
          case LABEL_LIST -> List.of("array_has_any(%s, [%s])");
          case NGRAM -> List.of("contains(%s, %s)");
          default -> List.of("%s = %s", "%s >= %s", "%s < %s");
        };
    return Stream.concat(
        Stream.of(column + " IS NULL"),
        IntStream.range(0, SCALAR_PROBES)
            .mapToObj(i -> samples.get(i * samples.size() / SCALAR_PROBES).value)
            .flatMap(value -> FilterSql.literal(value).stream())
            .distinct()
            .flatMap(literal -> forms.stream().map(form -> form.formatted(column, literal))));
  }

  private static String compare(Snapshot snapshot, String filter) {
    Map<Integer, RoaringBitmap> scanned =
        addresses(snapshot.scan(filtered(filter).withoutIndexes()));
    // As any other tool would ask, which does not know that the index is in doubt.
    Map<Integer, RoaringBitmap> found = addresses(snapshot.scanThroughAnyIndex(filtered(filter)));
    return scanned.equals(found)
        ? ""
        : "%s finds %,d rows through it, and %,d%s in a scan"
            .formatted(
                StringUtils.abbreviate(filter, 100),
                AddressedRows.count(found),
                AddressedRows.count(scanned),
                AddressedRows.count(found) == AddressedRows.count(scanned) ? " others" : "");
  }

  private static Scan filtered(String filter) {
    return new Scan().columns(List.of()).withAddresses().filter(filter);
  }

  private static Map<Integer, RoaringBitmap> addresses(Batches rows) {
    Map<Integer, RoaringBitmap> offsets = new HashMap<>();
    try (rows) {
      while (rows.next()) {
        UInt8Vector addresses = (UInt8Vector) rows.batch().getVector(Scan.ADDRESS);
        IntStream.range(0, addresses.getValueCount())
            .forEach(row -> AddressedRows.add(offsets, addresses.get(row)));
      }
    }
    return offsets;
  }

  /** The scan here indexes the rows afresh, with the same settings. */
  private String checkWords(Snapshot snapshot, List<Sample> samples, TableOptions options) {
    TextQuery words =
        new TextQuery(
            samples.stream()
                .flatMap(
                    sample ->
                        Stream.of(StringUtils.split(sample.value.toString()))
                            .max(Comparator.comparingInt(String::length))
                            .stream())
                .distinct()
                .limit(MOST_WORDS)
                .collect(joining(" ")),
            false);
    if (words.words().isEmpty()) {
      return "";
    }
    TextIndex text = new TextIndex(snapshot, index, options.find(Property.SPILL_DIR).orElse(null));
    Function<Optional<ObjectNode>, Set<Long>> search =
        settings ->
            text.find(words, Scan::new, snapshot.countRows(), settings).stream()
                .map(TextQuery.Hit::id)
                .collect(toSet());
    Set<Long> found = search.apply(Optional.empty());
    Set<Long> scanned = search.apply(Optional.of(text.settings()));
    return found.equals(scanned)
        ? ""
        : "a search of sampled words finds %,d rows through it, and %,d in a scan"
            .formatted(found.size(), scanned.size());
  }

  /** A search is approximate, so only a fragment none of whose samples is found counts. */
  private String checkVectors(Snapshot snapshot, List<Sample> samples) {
    Scan.Ranking ranking =
        new Scan.Ranking(IndexSummary.of(snapshot, index).metric(), ALL_PARTITIONS, 0, NEAREST);
    BiFunction<Sample, Integer, Scan> near =
        (sample, count) ->
            new Scan().nearest(index.column(), (float[]) sample.value, count, ranking);
    Map<Integer, List<Sample>> byFragment =
        samples.stream().collect(Collectors.groupingBy(Sample::fragment));
    long lost =
        byFragment.values().stream()
            .filter(
                some ->
                    some.stream()
                        .noneMatch(
                            sample -> {
                              List<Long> found =
                                  RankFusion.ranking(snapshot, near.apply(sample, NEAREST));
                              // Many rows can have one vector, and by the dot product none need be
                              // nearest to itself.
                              return found.contains(sample.id)
                                  || (!Collections.disjoint(
                                          found,
                                          RankFusion.ranking(
                                              snapshot,
                                              near.apply(sample, ROWS_OF_EACH).withoutIndexes()))
                                      && !RankFusion.ranking(
                                              snapshot, near.apply(sample, 1).withoutIndexes())
                                          .contains(sample.id));
                            }))
            .count();
    return lost == 0
        ? ""
        : "it does not find the rows of %,d of %,d sampled fragments by their own vectors"
            .formatted(lost, byFragment.size());
  }
}
