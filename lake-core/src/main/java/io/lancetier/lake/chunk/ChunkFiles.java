package io.lancetier.lake.chunk;

import io.lancetier.engine.file.LanceFile;
import io.lancetier.engine.file.PendingFiles;
import io.lancetier.engine.file.WrittenFile;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.schema.ChunkRule;
import io.lancetier.lake.write.BytesColumn;
import io.lancetier.lake.write.ColumnBuilder;
import io.lancetier.lake.write.ColumnCopier;
import io.lancetier.lake.write.FixedColumn;
import io.lancetier.lake.write.RowWriter;
import io.lancetier.lake.write.WriteListener;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.roaringbitmap.RoaringBitmap;

/** Writes a commit's documents again as their chunks, once for all its attempts. */
public final class ChunkFiles {
  private static final long BATCH_BYTES = 2L << 20;
  private static final int BATCH_ROWS = 4096;

  private record Cut(WrittenFile documents, ChunkRule rule) {}

  private final TableOptions options;
  private final Map<Cut, List<WrittenFile>> written = new HashMap<>();

  public ChunkFiles(TableOptions options) {
    this.options = options;
  }

  /** The files themselves, unless the table has a {@link ChunkRule}. */
  public List<WrittenFile> of(Snapshot base, List<WrittenFile> documents) {
    return ChunkRule.of(base.schema())
        .map(
            rule ->
                documents.stream()
                    .flatMap(
                        file ->
                            written
                                .computeIfAbsent(
                                    new Cut(file, rule), cut -> write(base.table(), cut))
                                .stream())
                    .toList())
        .orElse(documents);
  }

  private List<WrittenFile> write(LanceTable table, Cut cut) {
    WrittenFile file = cut.documents;
    try (LanceFile opened = PendingFiles.open(table, file)) {
      List<Field> fields = new ArrayList<>(opened.schema().getFields());
      fields.removeIf(field -> field.getName().equals(ChunkRule.NUMBER));
      fields.add(cut.rule.numbers());
      try (Batches batches =
              opened.read(
                  RoaringBitmap.bitmapOfRange(0, file.rows()),
                  Batches.rowsWithin(BATCH_BYTES, (double) file.rowBytes(), BATCH_ROWS));
          RowWriter writer =
              new RowWriter(
                  table, new Schema(fields), file.format(), options, WriteListener.NONE)) {
        while (batches.next()) {
          write(batches.batch(), cut.rule, writer);
        }
        return writer.finish();
      }
    }
  }

  private static void write(VectorSchemaRoot documents, ChunkRule rule, RowWriter writer) {
    List<ColumnBuilder> targets = writer.columns();
    int last = targets.size() - 1;
    List<ColumnCopier> copiers = targets.stream().map(ColumnCopier::to).toList();
    List<FieldVector> sources =
        targets.subList(0, last).stream()
            .map(target -> documents.getVector(target.field().getName()))
            .toList();
    int text =
        Fields.names(targets.stream().map(ColumnBuilder::field).toList()).indexOf(rule.column());
    for (int document = 0; document < documents.getRowCount(); document++) {
      int row = document;
      boolean hasText = text >= 0 && !sources.get(text).isNull(row);
      List<String> chunks =
          hasText
              ? new Chunker(rule).cut(sources.get(text).getObject(row).toString())
              : List.of("");
      for (int chunk = 0; chunk < chunks.size(); chunk++) {
        writer.write(
            chunk,
            number -> {
              for (int column = 0; column < last; column++) {
                if (column == text && hasText) {
                  ((BytesColumn) targets.get(column)).append(chunks.get(number));
                } else {
                  copiers.get(column).copyValue(sources.get(column), row);
                }
              }
              ((FixedColumn) targets.get(last)).append(number);
            });
      }
    }
  }
}
