package io.lancetier.engine.table;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnknownFieldSet;
import io.lancetier.engine.manifest.Protos;
import io.lancetier.engine.schema.Aliases;
import java.util.Optional;
import java.util.Set;
import org.lance.index.Index;

/**
 * The allow-list of indexes that maintenance may touch, by type, version and settings.
 *
 * <p>The engine accepts any index that it can list. On some of a newer Lance it aborts, and others
 * it damages or extends to no effect. The settings are the fields of the index's details, as in
 * Lance's {@code index.proto}.
 */
public final class IndexSupport {
  private static final Set<String> TOKENIZERS = Set.of("", "simple", "whitespace", "raw", "ngram");
  private static final int LAST_TEXT_SETTING = 11;
  private static final int BLOCK_SIZE = 12;
  private static final int DEFAULT_BLOCK_SIZE = 128;
  private static final int POSTING_FORMAT = 15;

  private static final int METRIC = 1;
  private static final int LAST_FLOAT_METRIC = 2;
  public static final int HNSW = 3;
  private static final int RABITQ = 6;

  /** The metric, the partition size, HNSW, PQ, SQ, no quantizer, and hints for the builder. */
  private static final Set<Integer> VECTOR_SETTINGS = Set.of(METRIC, 2, HNSW, 4, 5, 8, 9);

  private IndexSupport() {}

  static boolean knowsVersion(Index index) {
    return index.indexVersion()
        <= switch (IndexKind.of(index)) {
          case BTREE, BITMAP, NGRAM, ZONEMAP, BLOOM_FILTER -> 0;
          case LABEL_LIST, VECTOR -> 1;
          case INVERTED -> 2;
          case OTHER -> -1;
        };
  }

  /** The details are a protobuf {@code Any}: the name of a type, and its fields. */
  public static UnknownFieldSet settings(byte[] details) {
    return Protos.parse(Protos.bytes(Protos.parse(ByteString.copyFrom(details)), 2));
  }

  /** Why the segment must be left alone, as a clause; absent if it is on the list. */
  static Optional<String> objection(Snapshot snapshot, Index index) {
    IndexKind kind = IndexKind.of(index);
    byte[] details = index.indexDetails().orElse(new byte[0]);
    if (details.length == 0 || index.fragments().isEmpty()) {
      return Optional.of("an old Lance made it, and did not record its type or coverage");
    }
    if (kind == IndexKind.OTHER) {
      return Optional.of(
          "the engine does not know its type, "
              + Protos.text(Protos.parse(ByteString.copyFrom(details)), 1)
                  .replaceAll(".*\\.|Details$", ""));
    }
    UnknownFieldSet settings = settings(details);
    if (kind == IndexKind.VECTOR && isRabitQ(snapshot, index, settings)) {
      return Optional.of("the engine damages RaBitQ indexes (ivf_rq)");
    }
    if (!knowsVersion(index)) {
      return Optional.of("its version, " + index.indexVersion() + ", is newer than the engine");
    }
    if (index.fields().size() != 1) {
      return Optional.of("it has several columns");
    }
    if (Aliases.isUnreadable(index.name())) {
      return Optional.of("the SDK cannot pass its name to the engine; give it one without emoji");
    }
    if (kind == IndexKind.INVERTED && !TOKENIZERS.contains(Protos.text(settings, 1))) {
      return Optional.of("the engine lacks its tokenizer, " + Protos.text(settings, 1));
    }
    if (kind == IndexKind.VECTOR && Protos.number(settings, METRIC) > LAST_FLOAT_METRIC) {
      return Optional.of("its metric is not l2, cosine or dot");
    }
    boolean known =
        settings.asMap().keySet().stream()
            .allMatch(setting -> isKnown(kind, setting, Protos.number(settings, setting)));
    return known ? Optional.empty() : Optional.of("it has settings that are newer than the engine");
  }

  private static boolean isKnown(IndexKind kind, int setting, long value) {
    return switch (kind) {
      case INVERTED ->
          setting <= LAST_TEXT_SETTING
              || (setting == BLOCK_SIZE && value == DEFAULT_BLOCK_SIZE)
              || (setting == POSTING_FORMAT && value <= 2);
      case VECTOR -> VECTOR_SETTINGS.contains(setting);
      default -> false;
    };
  }

  /** An older Lance recorded no settings, and the engine then finds them in the index's files. */
  private static boolean isRabitQ(Snapshot snapshot, Index index, UnknownFieldSet settings) {
    if (!settings.asMap().isEmpty() || Aliases.isUnreadable(index.name())) {
      return settings.hasField(RABITQ);
    }
    return IndexSummary.ofVector(snapshot, index.name()).type().endsWith("_rq");
  }
}
