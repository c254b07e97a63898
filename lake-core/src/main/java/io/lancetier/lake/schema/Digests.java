package io.lancetier.lake.schema;

import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;

/** Every JDK has these, and still makes its callers handle the lack of them. */
public final class Digests {
  private Digests() {}

  public static MessageDigest sha256() {
    return of("SHA-256");
  }

  /** For a name that the engine's filters can work out too. */
  public static MessageDigest md5() {
    return of("MD5");
  }

  private static MessageDigest of(String algorithm) {
    try {
      return MessageDigest.getInstance(algorithm);
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException(e);
    }
  }
}
