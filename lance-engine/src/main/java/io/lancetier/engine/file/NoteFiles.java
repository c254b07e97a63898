package io.lancetier.engine.file;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lancetier.engine.Allocators;
import io.lancetier.engine.Scratch;
import io.lancetier.engine.schema.FileFormat;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.LanceTable;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.lance.file.LanceFileWriter;

/**
 * Small texts in a table's folder that belong to no version, so that no cleanup removes them. The
 * SDK writes only Lance files to an object store, so each is one of those with one value.
 */
public final class NoteFiles {
  private static final String COLUMN = "note";

  private NoteFiles() {}

  private static String uri(LanceTable table, String name) {
    return table.fileUri("_lance_tier/" + name + ".lance");
  }

  /** Replaces the note in one step. */
  public static void write(LanceTable table, String name, String text) {
    table.changeVoid(
        "write note",
        () -> {
          writeFile(table, uri(table, name), List.of(text));
          table.durability().syncFile(uri(table, name));
        });
  }

  /** Puts a file without rows in the place of any file. */
  public static void writeEmpty(LanceTable table, String uri) throws Exception {
    writeFile(table, uri, List.of());
  }

  private static void writeFile(LanceTable table, String uri, List<String> texts) throws Exception {
    try (VarCharVector values = new VarCharVector(COLUMN, Allocators.SHARED);
        LanceFileWriter writer =
            LanceFileWriter.open(
                uri,
                Allocators.SHARED,
                null,
                Optional.of(FileFormat.V2_0.label()),
                table.location().storage())) {
      values.allocateNew(0, texts.size());
      IntStream.range(0, texts.size())
          .forEach(row -> values.setSafe(row, texts.get(row).getBytes(UTF_8)));
      values.setValueCount(texts.size());
      writer.write(VectorSchemaRoot.of(values));
    }
  }

  /** The note, unless there is none or a power cut has torn it. */
  public static Optional<String> read(LanceTable table, String name) {
    String uri = uri(table, name);
    try (LanceFile file = new LanceFile(table, uri);
        Batches rows = file.read(List.of(COLUMN), 1)) {
      return rows.next()
          ? Optional.of(new String(((VarCharVector) rows.batch().getVector(COLUMN)).get(0), UTF_8))
          : Optional.empty();
    } catch (EngineException e) {
      if (e.kind() == EngineException.Kind.NOT_FOUND || table.location().isLocal()) {
        return Optional.empty();
      }
      throw e;
    }
  }

  /** The SDK cannot remove a file from an object store, so there it stays. */
  public static void remove(LanceTable table, String name) {
    if (table.location().isLocal()) {
      Scratch.deleteTree(Path.of(uri(table, name)));
    }
  }
}
