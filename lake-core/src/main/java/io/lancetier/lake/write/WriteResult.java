package io.lancetier.lake.write;

import io.lancetier.lake.StoredJson;

/** What one writer hands to the committer at a barrier. */
public record WriteResult(Changes table, Changes deadLetters) {
  public static final StoredJson<WriteResult> JSON =
      new StoredJson<>("write result", WriteResult.class, 1);
}
