package io.lancetier.flink.internal.read;

import io.lancetier.engine.filter.Condition;
import io.lancetier.engine.table.FragmentInfo;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.read.FragmentRows;
import io.lancetier.lake.read.RowStream;
import io.lancetier.lake.read.Selection;
import io.lancetier.lake.read.VersionMark;
import io.lancetier.lake.read.Versions;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/**
 * What one source reads.
 *
 * @param type the rows that it makes. A last field called {@link Scan#ADDRESS} gets each row's
 *     address.
 * @param key the declared primary key, or none for the table's own
 * @param limit the most rows, or -1
 * @param counts whether it makes a single row instead, each field of which is the number of rows
 * @param inferred whether the types come from the table, so that nobody has asked for a time to be
 *     cut
 * @param pinned the version, if it was chosen when the job was planned
 */
public record SourceSpec(
    Selection selection,
    RowType type,
    List<String> key,
    long limit,
    boolean counts,
    boolean inferred,
    @Nullable VersionMark pinned)
    implements Serializable {
  /** For all rows of these columns, as far as the {@code read.*} properties allow. */
  public static SourceSpec of(
      TableOptions options, RowType type, List<String> key, List<Condition> conditions) {
    Optional<List<String>> listed = options.readColumns();
    List<String> columns =
        type.getFieldNames().stream()
            .filter(
                name ->
                    !name.equals(Scan.ADDRESS)
                        && listed.map(names -> names.contains(name)).orElse(true))
            .toList();
    return new SourceSpec(
        new Selection(options, columns, conditions),
        type,
        key,
        options.find(Property.READ_LIMIT).orElse(-1),
        false,
        false,
        null);
  }

  public SourceSpec limitedTo(long rows) {
    return new SourceSpec(
        selection, type, key, limit < 0 ? rows : Math.min(limit, rows), counts, inferred, pinned);
  }

  public SourceSpec counting() {
    return new SourceSpec(selection, type, key, limit, true, inferred, pinned);
  }

  public SourceSpec at(VersionMark version) {
    return new SourceSpec(selection, type, key, limit, counts, inferred, version);
  }

  public SourceSpec withInferredTypes(boolean is) {
    return new SourceSpec(selection, type, key, limit, counts, is, pinned);
  }

  public TableOptions options() {
    return selection.options();
  }

  boolean hasAddresses() {
    return type.getFieldNames().contains(Scan.ADDRESS);
  }

  /** Rows with addresses are read to be written again. */
  public BatchDecoder decoder() {
    return new BatchDecoder(type, inferred || hasAddresses());
  }

  /** Opens the version to start from. */
  public Snapshot open() {
    return pinned != null ? pinned.open(selection.table()) : Versions.open(options());
  }

  /** Some fragments' rows, from number {@code from} on. */
  public RowStream<RowData> rows(Snapshot snapshot, List<Integer> fragments, long from) {
    Schema schema = snapshot.schema();
    Map<Integer, FragmentInfo> all =
        snapshot.fragments().stream()
            .collect(Collectors.toMap(FragmentInfo::id, fragment -> fragment));
    return new FragmentRows<>(
        snapshot,
        () -> hasAddresses() ? selection.scan(schema).withAddresses() : selection.scan(schema),
        selection.filter(schema).isPresent(),
        fragments.stream().map(all::get).toList(),
        fragments.isEmpty() ? 1 : selection.batchRows(snapshot, fragments.get(0)),
        new FragmentRows.Range(from, limit < 0 ? Long.MAX_VALUE : limit),
        decoder());
  }
}
