package io.lancetier.engine.table;

import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Locale;
import org.lance.index.Index;

/**
 * The kinds of index, told apart by the type of their details: the SDK's own type is null for some.
 */
public enum IndexKind {
  BTREE("BTreeIndexDetails"),
  BITMAP("BitmapIndexDetails"),
  LABEL_LIST("LabelListIndexDetails"),
  INVERTED("InvertedIndexDetails"),
  VECTOR("VectorIndexDetails"),
  NGRAM("NGramIndexDetails"),
  ZONEMAP("ZoneMapIndexDetails"),
  BLOOM_FILTER("BloomFilterIndexDetails"),
  OTHER("");

  private final String detailsType;

  IndexKind(String detailsType) {
    this.detailsType = detailsType;
  }

  static IndexKind of(Index index) {
    String details =
        new String(index.indexDetails().orElse(new byte[0]), StandardCharsets.ISO_8859_1);
    return Arrays.stream(values())
        .filter(kind -> details.contains(kind.detailsType))
        .findFirst()
        .orElse(OTHER);
  }

  /**
   * Whether queries stay right while the index's data still holds addresses from before a
   * compaction. Vector indexes then fail or answer wrongly, full-text indexes can abort the JVM,
   * and the rest are unproven.
   */
  public boolean survivesDeferral() {
    return this == BTREE || this == BITMAP || this == LABEL_LIST;
  }

  /** Whether it ranks rows. Those are the large ones, which a compaction remaps inline. */
  public boolean isSearch() {
    return this == VECTOR || this == INVERTED;
  }

  public String label() {
    return name().toLowerCase(Locale.ROOT);
  }
}
