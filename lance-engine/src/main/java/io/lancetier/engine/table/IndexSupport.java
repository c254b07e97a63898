package io.lancetier.engine.table;

import io.lancetier.engine.manifest.Messages;
import io.lancetier.engine.proto.Proto;
import io.lancetier.engine.schema.Aliases;
import java.util.Optional;
import java.util.Set;
import org.lance.index.Index;

/**
 * The allow-list of indexes that maintenance may touch, by type, version and settings.
 *
 * <p>The engine accepts any index that it can list. On some of a newer Lance it aborts, and others
 * it damages or extends to no effect.
 */
final class IndexSupport {
  private static final Set<String> TOKENIZERS = Set.of("", "simple", "whitespace", "raw", "ngram");

  /** The engine knows the text settings up to this number, and the defaults of two later ones. */
  private static final int LAST_TEXT_SETTING = 11;

  private static final int DEFAULT_BLOCK_SIZE = 128;
  private static final int LAST_POSTING_FORMAT = 2;
  private static final int LAST_FLOAT_METRIC = 2;

  /** The partition size, PQ, SQ, no quantizer, and hints for the builder. */
  private static final Set<Integer> OTHER_VECTOR_SETTINGS = Set.of(2, 4, 5, 8, 9);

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

  /** Why the segment must be left alone, as a clause; absent if it is on the list. */
  static Optional<String> objection(Snapshot snapshot, Index index) {
    IndexKind kind = IndexKind.of(index);
    Proto.IndexDetails details = Messages.details(index);
    if (details.getSerializedSize() == 0 || index.fragments().isEmpty()) {
      return Optional.of("an old Lance made it, and did not record its type or coverage");
    }
    if (kind == IndexKind.OTHER) {
      return Optional.of(
          "the engine does not know its type, "
              + details.getType().replaceAll(".*\\.|Details$", ""));
    }
    if (kind == IndexKind.VECTOR && isRabitQ(snapshot, index)) {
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
    return switch (kind) {
      case INVERTED -> objection(Messages.settings(index, Proto.TextSettings.parser()));
      case VECTOR -> objection(Messages.settings(index, Proto.VectorSettings.parser()));
      default -> unlessKnown(details.getSettings().isEmpty());
    };
  }

  private static Optional<String> objection(Proto.TextSettings text) {
    if (!TOKENIZERS.contains(text.getTokenizer())) {
      return Optional.of("the engine lacks its tokenizer, " + text.getTokenizer());
    }
    return unlessKnown(
        text.getUnknownFields().asMap().keySet().stream()
                .allMatch(setting -> setting <= LAST_TEXT_SETTING)
            && (!text.hasBlockSize() || text.getBlockSize() == DEFAULT_BLOCK_SIZE)
            && text.getPostingFormat() <= LAST_POSTING_FORMAT);
  }

  private static Optional<String> objection(Proto.VectorSettings vector) {
    return vector.getMetric() > LAST_FLOAT_METRIC
        ? Optional.of("its metric is not l2, cosine or dot")
        : unlessKnown(
            OTHER_VECTOR_SETTINGS.containsAll(vector.getUnknownFields().asMap().keySet()));
  }

  private static Optional<String> unlessKnown(boolean known) {
    return known ? Optional.empty() : Optional.of("it has settings that are newer than the engine");
  }

  /** An older Lance recorded no settings, and the engine then finds them in the index's files. */
  private static boolean isRabitQ(Snapshot snapshot, Index index) {
    Proto.VectorSettings settings = Messages.settings(index, Proto.VectorSettings.parser());
    if (settings.getSerializedSize() > 0 || Aliases.isUnreadable(index.name())) {
      return settings.hasRabitq();
    }
    return IndexSummary.ofVector(snapshot, index.name()).type().endsWith("_rq");
  }
}
