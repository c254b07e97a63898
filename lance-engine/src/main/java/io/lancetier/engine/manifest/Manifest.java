package io.lancetier.engine.manifest;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnknownFieldSet;
import io.lancetier.engine.store.Store;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import java.util.function.UnaryOperator;
import org.lance.FragmentMetadata;
import org.lance.fragment.DataFile;
import org.lance.index.Index;
import org.roaringbitmap.RoaringBitmap;

/**
 * A version's manifest as it is stored, for what the SDK hides or gets wrong. The field numbers are
 * those of Lance's {@code table.proto} and {@code file.proto}.
 */
public final class Manifest {
  private static final int FIELDS = 1;
  private static final int FRAGMENTS = 2;
  private static final int INDEX_SECTION = 6;
  private static final int READER_FLAGS = 9;
  private static final int WRITER_FLAGS = 10;
  private static final int WRITER_VERSION = 13;

  private static final int DELETION_FILE = 3;
  private static final int FIELD_NAME = 2;
  private static final int FIELD_ID = 3;
  private static final int FIELD_PARENT = 4;
  private static final int FIELD_TYPE = 5;

  /** The file ends with the manifest's position, a format version and a magic number. */
  private static final int FOOTER_BYTES = 16;

  private final ByteBuffer file;
  private final UnknownFieldSet message;

  private Manifest(byte[] bytes) {
    file = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    message = messageAt(file.getLong(bytes.length - FOOTER_BYTES));
  }

  /**
   * Absent once the version has been cleaned up. Newer tables count their manifests' names down,
   * and older ones up.
   */
  public static Optional<Manifest> find(Store store, long version) {
    return store
        .read("_versions/" + Long.toUnsignedString(-1 - version) + ".manifest")
        .or(() -> store.read("_versions/" + version + ".manifest"))
        .map(Manifest::new);
  }

  private UnknownFieldSet messageAt(long position) {
    int start = Math.toIntExact(position);
    return Protos.parse(
        ByteString.copyFrom(file.array(), start + Integer.BYTES, file.getInt(start)));
  }

  public long writerFlags() {
    return Protos.number(message, WRITER_FLAGS);
  }

  /** Equal for the versions that one release of Lance has written. */
  public ByteString writer() {
    return Protos.bytes(message, WRITER_VERSION);
  }

  /** Every index segment, also those of a version that the engine does not know. */
  public List<Index> indexes() throws IOException {
    List<Index> indexes = new ArrayList<>();
    if (message.hasField(INDEX_SECTION)) {
      for (UnknownFieldSet index :
          Protos.messages(messageAt(Protos.number(message, INDEX_SECTION)), 1)) {
        indexes.add(index(index));
      }
    }
    return indexes;
  }

  private static Index index(UnknownFieldSet index) throws IOException {
    ByteBuffer uuid = Protos.bytes(Protos.messages(index, 1).get(0), 1).asReadOnlyByteBuffer();
    Index.Builder builder =
        Index.builder()
            .uuid(new UUID(uuid.getLong(), uuid.getLong()))
            .fields(Protos.packed(index, 2))
            .name(Protos.text(index, 3))
            .datasetVersion(Protos.number(index, 4))
            .indexVersion((int) Protos.number(index, 7))
            .createdAt(Instant.ofEpochMilli(Protos.number(index, 8)));
    if (index.hasField(5)) {
      RoaringBitmap fragments = new RoaringBitmap();
      fragments.deserialize(Protos.bytes(index, 5).asReadOnlyByteBuffer());
      builder.fragments(fragments.stream().boxed().toList());
    }
    if (index.hasField(6)) {
      builder.indexDetails(Protos.bytes(index, 6).toByteArray());
    }
    if (index.hasField(9)) {
      builder.baseId((int) Protos.number(index, 9));
    }
    return builder.build();
  }

  /**
   * Writers that did not name themselves, up to Lance 0.8, left the fragments' row counts out or
   * got them wrong.
   */
  public boolean hasRowCounts() {
    List<UnknownFieldSet> fragments = Protos.messages(message, FRAGMENTS);
    return fragments.isEmpty()
        || (message.hasField(WRITER_VERSION)
            && fragments.stream()
                .allMatch(
                    fragment ->
                        Protos.number(fragment, 4) > 0
                            && Protos.messages(fragment, 3).stream()
                                .allMatch(deletions -> Protos.number(deletions, 4) > 0)));
  }

  /** The dotted path of each field, by id. Parents come before their children. */
  public Map<Integer, String> fieldPaths() {
    Map<Integer, String> paths = new HashMap<>();
    for (UnknownFieldSet field : Protos.messages(message, FIELDS)) {
      String parent = paths.get((int) Protos.number(field, FIELD_PARENT));
      paths.put(
          (int) Protos.number(field, FIELD_ID),
          (parent == null ? "" : parent + ".") + Protos.text(field, FIELD_NAME));
    }
    return paths;
  }

  /**
   * This manifest with other names for its fields. Data files and indexes know fields by id, so
   * they still fit.
   */
  public UnknownFieldSet renamed(UnaryOperator<String> names) {
    return message.toBuilder()
        .addField(
            FIELDS,
            Protos.of(
                Protos.messages(message, FIELDS).stream()
                    .map(
                        field ->
                            field.toBuilder()
                                .addField(
                                    FIELD_NAME,
                                    Protos.of(names.apply(Protos.text(field, FIELD_NAME))))
                                .build())
                    .toList()))
        .build();
  }

  /** {@code manifest} with every deleted row back in place. */
  public static UnknownFieldSet withoutDeletions(UnknownFieldSet manifest) {
    return manifest.toBuilder()
        .addField(
            FRAGMENTS,
            Protos.of(
                Protos.messages(manifest, FRAGMENTS).stream()
                    .map(fragment -> fragment.toBuilder().clearField(DELETION_FILE).build())
                    .toList()))
        .build();
  }

  /**
   * This manifest with one text column, which has the id of an existing field and is read from
   * {@code files}, by fragment id.
   */
  public UnknownFieldSet withOnlyText(int fieldId, String name, Map<Integer, DataFile> files) {
    UnknownFieldSet field =
        UnknownFieldSet.newBuilder()
            .addField(FIELD_NAME, Protos.of(name))
            .addField(FIELD_ID, Protos.of(fieldId))
            .addField(FIELD_PARENT, Protos.of(-1))
            .addField(FIELD_TYPE, Protos.of("large_string"))
            .addField(6, Protos.of(1))
            .build();
    List<UnknownFieldSet> fragments = new ArrayList<>();
    for (UnknownFieldSet fragment : Protos.messages(message, FRAGMENTS)) {
      DataFile file = files.get((int) Protos.number(fragment, 1));
      fragments.add(
          file == null
              ? fragment
              : fragment.toBuilder().addField(2, Protos.of(List.of(dataFile(file)))).build());
    }
    return message.toBuilder()
        .addField(FIELDS, Protos.of(List.of(field)))
        .addField(FRAGMENTS, Protos.of(fragments))
        .build();
  }

  /** This manifest with fragments that are not committed yet in place of its own, and no index. */
  public UnknownFieldSet withOnly(List<FragmentMetadata> uncommitted) {
    List<UnknownFieldSet> fragments = new ArrayList<>();
    for (FragmentMetadata fragment : uncommitted) {
      fragments.add(
          UnknownFieldSet.newBuilder()
              .addField(1, Protos.of(fragments.size()))
              .addField(2, Protos.of(fragment.getFiles().stream().map(Manifest::dataFile).toList()))
              .addField(4, Protos.of(fragment.getPhysicalRows()))
              .build());
    }
    // The flags would ask for the stable row ids that these fragments are given without.
    return message.toBuilder()
        .addField(FRAGMENTS, Protos.of(fragments))
        .clearField(INDEX_SECTION)
        .clearField(READER_FLAGS)
        .clearField(WRITER_FLAGS)
        .build();
  }

  private static UnknownFieldSet dataFile(DataFile file) {
    return UnknownFieldSet.newBuilder()
        .addField(1, Protos.of(file.getPath()))
        .addField(2, Protos.of(file.getFields()))
        .addField(3, Protos.of(file.getColumnIndices()))
        .addField(4, Protos.of(file.getFileMajorVersion()))
        .addField(5, Protos.of(file.getFileMinorVersion()))
        .addField(6, Protos.of(Objects.requireNonNullElse(file.getFileSizeBytes(), 0L)))
        .build();
  }
}
