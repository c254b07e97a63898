package io.lancetier.engine.store;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lancetier.engine.Allocators;
import io.lancetier.engine.LakeException;
import io.lancetier.engine.jni.NativeLibraries;
import io.lancetier.engine.schema.FileFormat;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CancellationException;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.complex.StructVector;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.ipc.ArrowStreamReader;
import org.apache.arrow.vector.ipc.ArrowStreamWriter;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.commons.lang3.function.FailableFunction;
import org.lance.BlobFile;
import org.lance.Dataset;

/** The folder of one table. Every call into the engine for that table passes here. */
public record Store(TableLocation location) {
  private static final Schema REFERENCE =
      new Schema(
          List.of(
              new Field(
                  "blob",
                  new FieldType(
                      true,
                      ArrowType.Struct.INSTANCE,
                      null,
                      Map.of("ARROW:extension:name", "lance.blob.v2")),
                  List.of(
                      Field.nullable("data", ArrowType.LargeBinary.INSTANCE),
                      Field.nullable("uri", ArrowType.Utf8.INSTANCE)))));

  /** An engine call without a result. */
  public interface Call {
    void run() throws Exception;

    default Callable<Boolean> withResult() {
      return () -> {
        run();
        return true;
      };
    }
  }

  /** Makes an engine call. Native methods throw checked exceptions that they do not declare. */
  public <T> T call(String action, Callable<T> call) {
    NativeLibraries.load();
    try {
      return call.call();
    } catch (EngineException | LakeException | CancellationException e) {
      throw e;
    } catch (Exception e) {
      throw EngineException.of(action, location, e);
    }
  }

  public void callVoid(String action, Call call) {
    call(action, call.withResult());
  }

  /** The file's bytes, or nothing if it is not there. */
  public Optional<byte[]> read(String relativePath) {
    String uri = location.uri() + "/" + relativePath;
    return unlessGone(
        () ->
            location.isLocal()
                ? readLocal(uri)
                : Optional.of(withBlob(uri, location.storage(), BlobFile::read)));
  }

  /** The file's size, or 0 if it is not there. */
  public long size(String relativePath) {
    String uri = location.uri() + "/" + relativePath;
    return location.isLocal()
        ? new File(uri).length()
        : unlessGone(() -> Optional.of(withBlob(uri, location.storage(), BlobFile::size)))
            .orElse(0L);
  }

  /**
   * The Lance files or tables in a folder of an object store, without their ending. The SDK lists
   * nothing else, and these only as the tables of a namespace.
   */
  public List<String> listLance(String folderUri) {
    Map<String, String> properties =
        new HashMap<>(Map.of("root", folderUri, "manifest_enabled", "false"));
    location.storage().forEach((key, value) -> properties.put("storage." + key, value));
    try (Namespace folder = new Namespace(false, properties)) {
      return folder.tables(List.of());
    }
  }

  private <T> Optional<T> unlessGone(Callable<Optional<T>> read) {
    try {
      return call("read a file of", read);
    } catch (EngineException e) {
      if (e.kind() == EngineException.Kind.NOT_FOUND) {
        return Optional.empty();
      }
      throw e;
    }
  }

  private static Optional<byte[]> readLocal(String path) throws IOException {
    try {
      return Optional.of(Files.readAllBytes(Path.of(path)));
    } catch (NoSuchFileException e) {
      return Optional.empty();
    }
  }

  /**
   * The SDK has no call that reads a file, but it does read a blob that a row refers to by address.
   * So the file is read as the blob of a one-row table in memory, with the engine's own clients and
   * credentials.
   */
  private static <T> T withBlob(
      String uri, Map<String, String> storage, FailableFunction<BlobFile, T, IOException> use)
      throws IOException {
    ByteArrayOutputStream row = new ByteArrayOutputStream();
    try (VectorSchemaRoot root = VectorSchemaRoot.create(REFERENCE, Allocators.SHARED);
        ArrowStreamWriter writer = new ArrowStreamWriter(root, null, row)) {
      StructVector blob = (StructVector) root.getVector(0);
      blob.setIndexDefined(0);
      blob.getChild("uri", VarCharVector.class).setSafe(0, uri.getBytes(UTF_8));
      root.setRowCount(1);
      writer.writeBatch();
    }
    try (ArrowReader reader =
            new ArrowStreamReader(new ByteArrayInputStream(row.toByteArray()), Allocators.SHARED);
        Dataset holder =
            Dataset.write()
                .allocator(Allocators.SHARED)
                .uri("memory://reference")
                .storageOptions(storage)
                .dataStorageVersion(FileFormat.V2_2.label())
                .allowExternalBlobOutsideBases(true)
                .reader(reader)
                .execute();
        BlobFile file = holder.takeBlobsByIndices(List.of(0L), "blob").get(0)) {
      return use.apply(file);
    }
  }
}
