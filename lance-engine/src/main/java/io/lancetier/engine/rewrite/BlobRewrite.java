package io.lancetier.engine.rewrite;

import io.lancetier.engine.Allocators;
import io.lancetier.engine.file.FileAppender;
import io.lancetier.engine.file.FileMapping;
import io.lancetier.engine.file.RowAccess;
import io.lancetier.engine.file.WrittenFile;
import io.lancetier.engine.schema.ColumnKind;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.BlobContents;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.UInt8Vector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.pojo.Field;
import org.lance.FragmentMetadata;
import org.lance.compaction.CompactionMetrics;
import org.lance.compaction.RewriteResult;
import org.roaringbitmap.longlong.Roaring64NavigableMap;

/**
 * Rewrites fragments that have blobs. The engine's compaction empties those of the first form after
 * an empty one, and fails on the second.
 */
final class BlobRewrite {
  private BlobRewrite() {}

  static List<String> blobsOf(Snapshot snapshot) {
    return Fields.names(snapshot.schema().getFields().stream().filter(ColumnKind::isBlob).toList());
  }

  /**
   * Why the table's blobs cannot be written again as they are, as a clause. It reads their places.
   */
  static Optional<String> objection(Snapshot snapshot) {
    List<String> blobs = blobsOf(snapshot);
    if (blobs.isEmpty()) {
      return Optional.empty();
    }
    if (snapshot.hasStableRowIds() || snapshot.hasDictionaries()) {
      return Optional.of(
          "the column '" + blobs.get(0) + "' is a blob, beside stable row ids or a dictionary");
    }
    try (Batches described = snapshot.scan(new Scan().columns(blobs).withoutBlobContents())) {
      while (described.next()) {
        for (FieldVector places : described.batch().getFieldVectors()) {
          // This engine writes a null of the second form so that it reads as an empty value.
          if ((ColumnKind.isSecondBlob(places.getField()) && places.getNullCount() > 0)
              || IntStream.range(0, places.getValueCount())
                  .anyMatch(row -> BlobContents.isReference(places, row))) {
            return Optional.of(
                "the column '"
                    + places.getName()
                    + "' is a blob with nulls or references, which the engine cannot write again");
          }
        }
      }
    }
    return Optional.empty();
  }

  static RewriteResult run(
      Snapshot snapshot,
      List<FragmentMetadata> fragments,
      int batchRows,
      long fileRows,
      long fileBytes) {
    List<Field> columns = ColumnKind.inMemory(snapshot.schema().getFields());
    FileAppender files = new FileAppender(snapshot.table(), snapshot.format(), Allocators.SHARED);
    List<WrittenFile> written = new ArrayList<>();
    Roaring64NavigableMap moved = new Roaring64NavigableMap();
    long rows = 0;
    long bytes = 0;
    try (Batches live =
        snapshot.scan(
            new Scan()
                .columns(List.of())
                .withAddresses()
                .batchRows(batchRows)
                .fragments(fragments.stream().map(FragmentMetadata::getId).toList()))) {
      while (live.next()) {
        List<Long> addresses =
            IntStream.range(0, live.batch().getRowCount())
                .mapToObj(((UInt8Vector) live.batch().getVector(Scan.ADDRESS))::get)
                .toList();
        addresses.forEach(moved::addLong);
        try (Batches whole = new RowAccess(snapshot).take(addresses, Fields.names(columns))) {
          while (whole.next()) {
            int count = whole.batch().getRowCount();
            long size = (long) (whole.rowBytes() * count);
            files.append(
                new VectorSchemaRoot(columns, whole.batch().getFieldVectors(), count), size);
            rows += count;
            bytes += size;
            if (rows >= fileRows || bytes >= fileBytes) {
              written.addAll(files.finish());
              rows = 0;
              bytes = 0;
            }
          }
        }
      }
      written.addAll(files.finish());
    } finally {
      files.abandon();
    }
    ByteArrayOutputStream addresses = new ByteArrayOutputStream();
    snapshot
        .table()
        .callVoid("rewrite", () -> moved.serializePortable(new DataOutputStream(addresses)));
    return new RewriteResult(
        new CompactionMetrics(fragments.size(), written.size(), fragments.size(), written.size()),
        written.stream().map(new FileMapping(snapshot)::fragment).toList(),
        fragments,
        snapshot.version(),
        addresses.toByteArray());
  }
}
