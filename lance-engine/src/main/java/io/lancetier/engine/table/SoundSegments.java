package io.lancetier.engine.table;

import static java.util.stream.Collectors.toSet;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.StoredJson;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.UUID;

/**
 * The index segments that were known to be right when the first of the present reuse entries was
 * made, in the table's metadata. Another tool has written any other, and may have lost the rows
 * that an entry moved.
 *
 * <p>A table that has been maintained and lacks this record may have been damaged that way, since
 * its entries were trimmed unchecked.
 */
public record SoundSegments(@JsonProperty("uuids") Set<UUID> uuids) {
  public static final String KEY = "lance_tier.sound_segments";
  public static final StoredJson<SoundSegments> JSON =
      new StoredJson<>("record of sound index segments", SoundSegments.class, 1);

  public SoundSegments {
    uuids = new TreeSet<>(uuids);
  }

  /** The segments that {@code snapshot} has. */
  public static SoundSegments allOf(Snapshot snapshot) {
    return new SoundSegments(
        TableIndex.of(snapshot).stream().flatMap(index -> index.uuids().stream()).collect(toSet()));
  }

  static Set<UUID> in(Map<String, String> metadata) {
    return JSON.findUnlessNewer(metadata, KEY).map(SoundSegments::uuids).orElse(Set.of());
  }
}
