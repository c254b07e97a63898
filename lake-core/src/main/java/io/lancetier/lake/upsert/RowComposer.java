package io.lancetier.lake.upsert;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.Parallel;
import io.lancetier.engine.file.LanceFile;
import io.lancetier.engine.file.PendingFiles;
import io.lancetier.engine.file.RowAccess;
import io.lancetier.engine.file.WrittenFile;
import io.lancetier.engine.schema.ColumnKind;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.chunk.Documents;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.schema.ChunkRule;
import io.lancetier.lake.schema.Digests;
import io.lancetier.lake.schema.EmbeddedColumn;
import io.lancetier.lake.schema.MissingColumns;
import io.lancetier.lake.write.BytesColumn;
import io.lancetier.lake.write.ColumnBuilder;
import io.lancetier.lake.write.ColumnCopier;
import io.lancetier.lake.write.ColumnDefaults;
import io.lancetier.lake.write.RowWriter;
import io.lancetier.lake.write.WriteListener;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;

/**
 * Writes whole rows, each column from the nearest row that carries it. It holds a few MiB of rows
 * at a time.
 */
final class RowComposer {
  private static final long CHUNK_BYTES = 16L << 20;
  private static final int FIRST_CHUNK_ROWS = 64;
  private static final int MOST_CHUNK_ROWS = 16_384;
  private static final int GROWTH = 16;

  /** A row to write, by its source. {@code link} goes to {@link LogColumns#LINK}. */
  record Wanted(long source, @Nullable String link) {}

  /**
   * A row in memory. {@code columns} are in the order of the new file, with null for one that the
   * row lacks.
   */
  @SuppressWarnings("ArrayRecordComponent")
  private record Loaded(@Nullable FieldVector[] columns, int row) {}

  /**
   * All that decides the values of some whole rows. Data files never change, so rows with equal
   * sources are equal, in any version.
   *
   * @param addresses a digest of the row that each value is taken from
   * @param unresolved how many values were marked as unchanged, and have no such row
   */
  record Sources(
      List<Field> columns,
      List<WrittenFile> staged,
      List<Set<String>> committed,
      String addresses,
      long unresolved) {}

  private final Snapshot base;
  private final TableOptions options;
  private final StagedRows rows;
  private final Documents documents;
  private final Optional<ChunkRule> chunks;
  private final List<Field> columns;
  private final Map<Integer, Set<String>> committedFiles;
  private long unresolved;

  RowComposer(Snapshot base, TableOptions options, StagedRows rows, Documents documents) {
    this.documents = documents;
    this.base = base;
    this.options = options;
    this.rows = rows;
    Schema schema = base.schema();
    this.chunks = ChunkRule.of(schema);
    Set<String> carried = new HashSet<>();
    for (StagedRows.Part part : rows.parts()) {
      for (Field field : part.fields()) {
        if (Fields.named(schema.getFields(), field.getName())
            .filter(
                column ->
                    ColumnCopier.fits(field, ColumnKind.inMemory(column))
                        || EmbeddedColumn.isDerived(column))
            .isEmpty()) {
          throw new LakeException(
              "The table %s changed after rows were written for it: column '%s' is gone, or is no longer %s. Undo that change and restart the job, or start it without its state."
                  .formatted(base.table(), field.getName(), Fields.describe(field)));
        }
        carried.add(field.getName());
      }
    }
    // Without any row, a retracted one is all that can be wanted, and it is wanted whole.
    boolean all = rows.count() == 0 || rows.parts().stream().anyMatch(StagedRows.Part::keeps);
    List<Field> kept = all ? MissingColumns.of(schema, carried) : List.of();
    MissingColumns.requireKeepable(kept, options);
    this.columns =
        schema.getFields().stream()
            .filter(column -> carried.contains(column.getName()) || kept.contains(column))
            .filter(column -> !EmbeddedColumn.isDerived(column))
            .map(ColumnKind::inMemory)
            .toList();
    this.committedFiles = new RowAccess(base).filesOf(Fields.names(columns));
  }

  /** Reads no row. */
  Sources sourcesOf(RoaringBitmap staged) {
    MessageDigest digest = Digests.sha256();
    ByteBuffer numbers = ByteBuffer.allocate(columns.size() * Long.BYTES);
    RoaringBitmap fragments = new RoaringBitmap();
    unresolved = 0;
    for (int row : staged) {
      for (long source : origins(StagedRows.source(row))) {
        numbers.putLong(source);
        if (source >= 0) {
          fragments.add(RowAccess.fragment(source));
        }
      }
      digest.update(numbers.flip());
      numbers.clear();
    }
    return new Sources(
        columns,
        rows.parts().stream().map(StagedRows.Part::file).toList(),
        fragments.stream().mapToObj(committedFiles::get).toList(),
        HexFormat.of().formatHex(digest.digest()),
        unresolved);
  }

  List<WrittenFile> write(Iterator<Wanted> wanted, boolean withLinks) {
    if (!wanted.hasNext()) {
      return List.of();
    }
    List<Field> fields =
        withLinks
            ? Stream.concat(columns.stream(), Stream.of(LogColumns.text(LogColumns.LINK))).toList()
            : columns;
    try (RowWriter writer =
        new RowWriter(
            base.table(), new Schema(fields), base.format(), options, WriteListener.NONE)) {
      long widest = rows.parts().stream().mapToLong(part -> part.file().rowBytes()).max().orElse(0);
      int size = Batches.rowsWithin(CHUNK_BYTES, (double) widest, FIRST_CHUNK_ROWS);
      while (wanted.hasNext()) {
        List<Wanted> chunk = new ArrayList<>();
        while (chunk.size() < size && wanted.hasNext()) {
          chunk.add(wanted.next());
        }
        double rowBytes =
            Math.max((double) widest, writeChunk(chunk, writer) / (double) chunk.size());
        size =
            Batches.rowsWithin(
                CHUNK_BYTES, rowBytes, Math.min(MOST_CHUNK_ROWS, (long) size * GROWTH));
      }
      return writer.finish();
    }
  }

  /** Returns the bytes that it had to hold. */
  private long writeChunk(List<Wanted> chunk, RowWriter writer) {
    List<long[]> origins = chunk.stream().map(row -> origins(row.source)).toList();
    if (chunk.size() > 1 && keptBlobBytes(origins) > CHUNK_BYTES) {
      int half = chunk.size() / 2;
      return writeChunk(chunk.subList(0, half), writer)
          + writeChunk(chunk.subList(half, chunk.size()), writer);
    }
    List<VectorSchemaRoot> held = Collections.synchronizedList(new ArrayList<>());
    try {
      VectorSchemaRoot defaults = ColumnDefaults.of(columns);
      held.add(defaults);
      Map<Long, Loaded> loaded = load(origins, held);
      int text = chunks.map(rule -> Fields.names(columns).indexOf(rule.column())).orElse(-1);
      Map<Long, String> wholeTexts =
          text < 0
              ? Map.of()
              : documents.texts(
                  base,
                  chunks.orElseThrow(),
                  origins.stream().map(sources -> sources[text]).toList());
      List<ColumnBuilder> targets = writer.columns();
      List<ColumnCopier> copiers =
          targets.subList(0, columns.size()).stream().map(ColumnCopier::to).toList();
      for (int i = 0; i < chunk.size(); i++) {
        String link = chunk.get(i).link;
        writer.write(
            origins.get(i),
            sources -> {
              Loaded from = null;
              for (int column = 0; column < sources.length; column++) {
                from =
                    column > 0 && sources[column] == sources[column - 1]
                        ? from
                        : loaded.get(sources[column]);
                FieldVector values = from == null ? null : from.columns[column];
                String wholeText = column == text ? wholeTexts.get(sources[column]) : null;
                if (wholeText != null) {
                  ((BytesColumn) targets.get(column)).append(wholeText);
                } else if (from == null || values == null) {
                  ColumnDefaults.append(defaults, targets.get(column));
                } else {
                  copiers.get(column).copyValue(values, from.row);
                }
              }
              if (link != null) {
                LogColumns.append(targets.get(sources.length), link);
              }
            });
      }
      return held.stream()
              .flatMap(batch -> batch.getFieldVectors().stream())
              .mapToLong(FieldVector::getBufferSize)
              .sum()
          + wholeTexts.values().stream().mapToLong(String::length).sum();
    } finally {
      held.forEach(VectorSchemaRoot::close);
    }
  }

  private long keptBlobBytes(List<long[]> origins) {
    return IntStream.range(0, columns.size())
        .filter(column -> ColumnKind.isBlob(columns.get(column)))
        .mapToLong(
            column ->
                new RowAccess(base)
                    .blobBytes(
                        origins.stream()
                            .map(sources -> sources[column])
                            .filter(source -> source >= 0)
                            .distinct()
                            .sorted()
                            .toList(),
                        List.of(columns.get(column))))
        .sum();
  }

  /** The source of each column. */
  private long[] origins(long start) {
    long[] origins = new long[columns.size()];
    for (int column = 0; column < origins.length; column++) {
      String name = columns.get(column).getName();
      long source = start;
      boolean marked = false;
      // Links that a source has sent twice could form a ring.
      for (int steps = 0;
          StagedRows.isStaged(source) && rows.gaps(StagedRows.row(source)).all().contains(name);
          steps++) {
        marked = rows.gaps(StagedRows.row(source)).expected().contains(name);
        source = steps < rows.count() ? rows.parent(StagedRows.row(source)) : StagedRows.NONE;
      }
      unresolved += marked && source == StagedRows.NONE ? 1 : 0;
      origins[column] = source;
    }
    return origins;
  }

  private Map<Long, Loaded> load(List<long[]> origins, List<VectorSchemaRoot> held) {
    RoaringBitmap staged = new RoaringBitmap();
    SortedSet<Long> addresses = new TreeSet<>();
    BitSet taken = new BitSet();
    for (long[] sources : origins) {
      for (int column = 0; column < sources.length; column++) {
        if (StagedRows.isStaged(sources[column])) {
          staged.add(StagedRows.row(sources[column]));
        } else if (sources[column] != StagedRows.NONE) {
          addresses.add(sources[column]);
          taken.set(column);
        }
      }
    }
    Map<Long, Loaded> loaded = new ConcurrentHashMap<>();
    Parallel.map(
        rows.parts().stream()
            .filter(
                part -> staged.intersects((long) part.first(), part.first() + part.file().rows()))
            .toList(),
        base.table().width(),
        part -> {
          RoaringBitmap numbers =
              staged.selectRange(part.first(), part.first() + part.file().rows());
          try (LanceFile file = PendingFiles.open(base.table(), part.file());
              Batches batches =
                  file.read(RoaringBitmap.addOffset(numbers, -part.first()), MOST_CHUNK_ROWS)) {
            hold(batches, numbers.stream().mapToObj(StagedRows::source).iterator(), loaded, held);
          }
          return part;
        });
    if (!addresses.isEmpty()) {
      try (Batches batches =
          new RowAccess(base)
              .take(
                  List.copyOf(addresses),
                  taken.stream().mapToObj(column -> columns.get(column).getName()).toList())) {
        hold(batches, addresses.iterator(), loaded, held);
      }
    }
    return loaded;
  }

  private void hold(
      Batches batches,
      Iterator<Long> sources,
      Map<Long, Loaded> loaded,
      List<VectorSchemaRoot> held) {
    while (batches.next()) {
      VectorSchemaRoot batch = batches.keep();
      held.add(batch);
      FieldVector[] vectors =
          columns.stream()
              .map(column -> batch.getVector(column.getName()))
              .toArray(FieldVector[]::new);
      for (int row = 0; row < batch.getRowCount(); row++) {
        loaded.put(sources.next(), new Loaded(vectors, row));
      }
    }
    // The engine leaves out a row that it does not find, which would shift all later ones.
    if (sources.hasNext()) {
      throw new LakeException(
          "The engine returned fewer rows of "
              + base.table()
              + " than were asked for. Nothing was committed.");
    }
  }
}
