package io.lancetier.engine.manifest;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import io.lancetier.engine.LakeException;
import io.lancetier.engine.proto.Proto;
import io.lancetier.engine.store.Store;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.lance.FragmentMetadata;
import org.lance.fragment.DataFile;
import org.lance.index.Index;
import org.roaringbitmap.RoaringBitmap;

/** A version's manifest as it is stored, for what the SDK hides or gets wrong. */
public record Manifest(Proto.Manifest message, Proto.IndexList indexList) {
  public static final Manifest EMPTY =
      new Manifest(Proto.Manifest.getDefaultInstance(), Proto.IndexList.getDefaultInstance());

  /** "LANC", which ends every manifest, data file and index file. */
  public static final int MAGIC = 0x4C414E43;

  /** The file ends with the manifest's position, a format version and the magic number. */
  private static final int FOOTER_BYTES = 16;

  /** Where a version's manifest can be. Newer tables count the names down, and older ones up. */
  public static Stream<String> paths(long version) {
    return Stream.of(Long.toUnsignedString(~version), Long.toString(version))
        .map(name -> "_versions/" + name + ".manifest");
  }

  /** Absent once the version has been cleaned up. */
  public static Optional<Manifest> find(Store store, long version) {
    return paths(version)
        .flatMap(path -> store.read(path).stream())
        .findFirst()
        .map(
            file ->
                parse(file)
                    .orElseThrow(
                        () ->
                            new LakeException(
                                "The manifest of version "
                                    + version
                                    + " of "
                                    + store.location()
                                    + " is damaged.")));
  }

  /** Absent if the file is torn: empty, cut short, or with zeros for its contents. */
  public static Optional<Manifest> parse(byte[] file) {
    ByteBuffer bytes = ByteBuffer.wrap(file);
    if (file.length < FOOTER_BYTES || bytes.getInt(file.length - Integer.BYTES) != MAGIC) {
      return Optional.empty();
    }
    bytes.order(ByteOrder.LITTLE_ENDIAN);
    try {
      Proto.Manifest message =
          Proto.Manifest.parseFrom(messageAt(bytes, bytes.getLong(file.length - FOOTER_BYTES)));
      Proto.IndexList indexes =
          message.hasIndexListPosition()
              ? Proto.IndexList.parseFrom(messageAt(bytes, message.getIndexListPosition()))
              : EMPTY.indexList;
      return message.getVersion() == 0
          ? Optional.empty()
          : Optional.of(new Manifest(message, indexes));
    } catch (InvalidProtocolBufferException | IndexOutOfBoundsException e) {
      return Optional.empty();
    }
  }

  private static ByteBuffer messageAt(ByteBuffer file, long position) {
    return file.slice((int) position + Integer.BYTES, file.getInt((int) position));
  }

  /** Every index segment, also those of a version that the engine does not know. */
  public List<Index> indexes() throws IOException {
    List<Index> indexes = new ArrayList<>();
    for (Proto.Segment segment : indexList.getSegmentsList()) {
      Index.Builder index =
          Index.builder()
              .uuid(uuid(segment))
              .fields(segment.getFieldIdsList())
              .name(segment.getName())
              .datasetVersion(segment.getDatasetVersion())
              .indexVersion(segment.getIndexVersion())
              .createdAt(Instant.ofEpochMilli(segment.getCreatedMillis()));
      if (segment.hasFragments()) {
        RoaringBitmap fragments = new RoaringBitmap();
        fragments.deserialize(segment.getFragments().asReadOnlyByteBuffer());
        index.fragments(fragments.stream().boxed().toList());
      }
      if (segment.hasDetails()) {
        index.indexDetails(segment.getDetails().toByteArray());
      }
      if (segment.hasBaseId()) {
        index.baseId(segment.getBaseId());
      }
      indexes.add(index.build());
    }
    return indexes;
  }

  private static UUID uuid(Proto.Segment segment) {
    ByteBuffer bytes = segment.getUuid().getValue().asReadOnlyByteBuffer();
    return new UUID(bytes.getLong(), bytes.getLong());
  }

  /** The size of each index segment whose files are listed. */
  public Map<UUID, Long> segmentBytes() {
    return indexList.getSegmentsList().stream()
        .filter(segment -> segment.getFilesCount() > 0)
        .collect(
            Collectors.toMap(
                Manifest::uuid,
                segment ->
                    segment.getFilesList().stream().mapToLong(Proto.Segment.File::getSize).sum(),
                Long::sum));
  }

  /** The folders of the index segments that {@code earlier} lacks. */
  public Stream<UUID> segmentsSince(Manifest earlier) {
    Set<UUID> known =
        earlier.indexList.getSegmentsList().stream().map(Manifest::uuid).collect(toSet());
    return indexList.getSegmentsList().stream()
        .map(Manifest::uuid)
        .filter(uuid -> !known.contains(uuid));
  }

  /** The fragments that {@code earlier} lacks, or has otherwise. No others are decoded. */
  public Stream<Proto.Fragment> fragmentsSince(Manifest earlier) {
    Set<ByteString> known = new HashSet<>(earlier.message.getFragmentsList());
    return message.getFragmentsList().stream()
        .filter(bytes -> !known.contains(bytes))
        .map(bytes -> Messages.parse(Proto.Fragment.parser(), bytes));
  }

  /**
   * Writers that did not name themselves, up to Lance 0.8, left the fragments' row counts out or
   * got them wrong.
   */
  public boolean hasRowCounts() {
    return fragmentsSince(EMPTY)
        .allMatch(
            fragment ->
                message.hasWriter()
                    && fragment.getPhysicalRows() > 0
                    && (!fragment.hasDeletions() || fragment.getDeletions().getRows() > 0));
  }

  /** The dotted path of each field, by id. Parents come before their children. */
  public Map<Integer, String> fieldPaths() {
    Map<Integer, String> paths = new HashMap<>();
    for (Proto.Field field : message.getFieldsList()) {
      String parent = paths.get(field.getParentId());
      paths.put(field.getId(), (parent == null ? "" : parent + ".") + field.getName());
    }
    return paths;
  }

  /**
   * With other names for the fields. Data files and indexes know fields by id, so they still fit.
   */
  public Manifest renamed(UnaryOperator<String> names) {
    Proto.Manifest.Builder edited = message.toBuilder().clearFields();
    message
        .getFieldsList()
        .forEach(
            field -> edited.addFields(field.toBuilder().setName(names.apply(field.getName()))));
    return new Manifest(edited.build(), indexList);
  }

  /** With this metadata on the top-level fields that it names. */
  public Manifest withMetadata(Map<String, Map<String, String>> byColumn) {
    Proto.Manifest.Builder edited = message.toBuilder();
    for (Proto.Field.Builder field : edited.getFieldsBuilderList()) {
      Map<String, String> metadata = byColumn.get(field.getName());
      if (field.getParentId() < 0 && metadata != null) {
        field.clearMetadata();
        metadata.forEach((key, value) -> field.putMetadata(key, ByteString.copyFromUtf8(value)));
      }
    }
    return new Manifest(edited.build(), indexList);
  }

  public Manifest withFragments(Set<Integer> ids) {
    return with(
        message.toBuilder(),
        fragmentsSince(EMPTY)
            .filter(fragment -> ids.contains((int) fragment.getId()))
            .map(Proto.Fragment::toBuilder));
  }

  /** With every deleted row back in place. */
  public Manifest withoutDeletions() {
    return with(
        message.toBuilder(),
        fragmentsSince(EMPTY).map(fragment -> fragment.toBuilder().clearDeletions()));
  }

  /**
   * With one text column, which has the id of an existing field and is read from {@code files}, by
   * fragment id.
   */
  public Manifest withOnlyText(int fieldId, String name, Map<Integer, DataFile> files) {
    Proto.Field.Builder text =
        Proto.Field.newBuilder()
            .setName(name)
            .setId(fieldId)
            .setParentId(-1)
            .setType("large_string")
            .setNullable(true);
    return with(
        message.toBuilder().clearFields().addFields(text),
        fragmentsSince(EMPTY)
            .map(
                fragment -> {
                  DataFile file = files.get((int) fragment.getId());
                  return file == null
                      ? fragment.toBuilder()
                      : fragment.toBuilder().clearFiles().addFiles(stored(file));
                }));
  }

  /** With fragments that are not committed yet in place of its own, and no index. */
  public Manifest withOnly(List<FragmentMetadata> uncommitted) {
    // The flags would ask for the stable row ids that these fragments are given without.
    return EMPTY.with(
        message.toBuilder().clearIndexListPosition().clearReaderFlags().clearWriterFlags(),
        IntStream.range(0, uncommitted.size())
            .mapToObj(
                id ->
                    Proto.Fragment.newBuilder()
                        .setId(id)
                        .addAllFiles(
                            uncommitted.get(id).getFiles().stream().map(Manifest::stored).toList())
                        .setPhysicalRows(uncommitted.get(id).getPhysicalRows())));
  }

  private Manifest with(Proto.Manifest.Builder edited, Stream<Proto.Fragment.Builder> fragments) {
    edited.clearFragments();
    fragments.forEach(fragment -> edited.addFragments(fragment.build().toByteString()));
    return new Manifest(edited.build(), indexList);
  }

  private static Proto.DataFile stored(DataFile file) {
    return Proto.DataFile.newBuilder()
        .setName(file.getPath())
        .addAllFieldIds(Arrays.stream(file.getFields()).boxed().toList())
        .addAllColumns(Arrays.stream(file.getColumnIndices()).boxed().toList())
        .setMajorVersion(file.getFileMajorVersion())
        .setMinorVersion(file.getFileMinorVersion())
        .setSize(requireNonNullElse(file.getFileSizeBytes(), 0L))
        .build();
  }

  /** With these top-level fields alone. */
  public Manifest withFields(Set<String> names) {
    Set<Integer> kept = new HashSet<>();
    Proto.Manifest.Builder edited = message.toBuilder().clearFields();
    for (Proto.Field field : message.getFieldsList()) {
      if (field.getParentId() < 0
          ? names.contains(field.getName())
          : kept.contains(field.getParentId())) {
        kept.add(field.getId());
        edited.addFields(field);
      }
    }
    return new Manifest(edited.build(), indexList);
  }
}
