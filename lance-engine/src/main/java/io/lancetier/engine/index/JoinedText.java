package io.lancetier.engine.index;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;

import io.lancetier.engine.Allocators;
import io.lancetier.engine.Scratch;
import io.lancetier.engine.file.FileAppender;
import io.lancetier.engine.file.FileMapping;
import io.lancetier.engine.file.WrittenFile;
import io.lancetier.engine.manifest.Manifest;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.FragmentInfo;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import java.nio.file.Path;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.arrow.vector.LargeVarCharVector;
import org.apache.arrow.vector.UInt8Vector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * A version in which an array of texts reads as one text, for building a full-text index on it.
 *
 * <p>The engine would index each element as a document of its own, so that a search returned a row
 * once for each matching element. The joined texts go into files that no version ever names, with
 * each row at its own offset.
 */
final class JoinedText implements AutoCloseable {
  static final String COLUMN = "text";

  static final Schema SCHEMA =
      new Schema(List.of(Field.nullable(COLUMN, ArrowType.LargeUtf8.INSTANCE)));
  private static final int BATCH_ROWS = 256;

  private final Snapshot snapshot;
  private final String path;
  private final Map<Integer, WrittenFile> files = new HashMap<>();

  JoinedText(Snapshot snapshot, String path) {
    this.snapshot = snapshot;
    this.path = path;
  }

  /** Writes the texts of {@code fragments}, and returns the manifest that reads them. */
  Manifest write(Collection<Integer> fragments) {
    snapshot.fragments().stream()
        .filter(fragment -> fragments.contains(fragment.id()))
        .forEach(this::write);
    Manifest manifest = snapshot.manifest();
    int id =
        manifest.fieldPaths().entrySet().stream()
            .filter(field -> field.getValue().equals(path))
            .findFirst()
            .orElseThrow()
            .getKey();
    return manifest.withOnlyText(
        id,
        COLUMN,
        files.entrySet().stream()
            .collect(
                toMap(
                    Map.Entry::getKey,
                    file ->
                        FileMapping.dataFile(
                            snapshot.table(), file.getValue(), new int[] {id}, new int[] {0}))));
  }

  private void write(FragmentInfo fragment) {
    FileAppender file = new FileAppender(snapshot.table(), snapshot.format(), Allocators.SHARED);
    try (Batches batches =
            snapshot.scan(
                new Scan()
                    .columns(List.of(path))
                    .fragments(List.of(fragment.id()))
                    .withAddresses()
                    .batchRows(BATCH_ROWS));
        VectorSchemaRoot joined = VectorSchemaRoot.create(SCHEMA, Allocators.SHARED)) {
      int written = 0;
      while (batches.next()) {
        VectorSchemaRoot batch = batches.batch();
        joined.allocateNew();
        int rows = 0;
        for (int row = 0; row < batch.getRowCount(); row++) {
          // Deleted rows leave gaps, which stay null.
          rows = (int) ((UInt8Vector) batch.getVector(Scan.ADDRESS)).get(row) - written + 1;
          if (batch.getVector(0).getObject(row) instanceof List<?> elements) {
            ((LargeVarCharVector) joined.getVector(0))
                .setSafe(rows - 1, of(elements).getBytes(UTF_8));
          }
        }
        written += append(file, joined, rows);
      }
      joined.allocateNew();
      append(file, joined, (int) fragment.physicalRows() - written);
      files.put(fragment.id(), file.finish().get(0));
    } finally {
      file.abandon();
    }
  }

  /** A value of a text column, or of an array of texts, as one text. */
  static String of(Object value) {
    return value instanceof List<?> elements
        ? elements.stream().filter(Objects::nonNull).map(Object::toString).collect(joining(" "))
        : value.toString();
  }

  private static int append(FileAppender file, VectorSchemaRoot batch, int rows) {
    if (rows > 0) {
      batch.setRowCount(rows);
      file.append(batch, batch.getVector(0).getBufferSize());
    }
    return rows;
  }

  /** On an object store, cleanup takes the files later. */
  @Override
  public void close() {
    if (snapshot.table().location().isLocal()) {
      files
          .values()
          .forEach(file -> Scratch.deleteTree(Path.of(snapshot.table().dataFileUri(file.name()))));
    }
  }
}
