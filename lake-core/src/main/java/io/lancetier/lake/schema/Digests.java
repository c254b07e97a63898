package io.lancetier.lake.schema;

import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;

/** Every JDK has SHA-256, and still makes its callers handle the lack of it. */
public final class Digests {
  private Digests() {}

  public static MessageDigest sha256() {
    try {
      return MessageDigest.getInstance("SHA-256");
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException(e);
    }
  }
}
