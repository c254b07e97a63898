package io.lancetier.engine;

/** A property that is unknown, missing, malformed or at odds with another. */
public final class ConfigException extends IllegalArgumentException {
  private static final long serialVersionUID = 1L;

  private final String key;

  public ConfigException(String key, String message) {
    super(message);
    this.key = key;
  }

  /** The key at fault, spelled as the user spelled it where that is known. */
  public String key() {
    return key;
  }
}
