package io.lancetier.engine.schema;

/** Java encodes half of a surrogate pair as a question mark, which would alter the text. */
public final class Unicode {
  public static final String ILL_FORMED = "the text is not valid Unicode";

  private Unicode() {}

  public static boolean isWellFormed(String text) {
    for (int i = 0; i < text.length(); i++) {
      char c = text.charAt(i);
      if (Character.isSurrogate(c)
          && !(Character.isHighSurrogate(c)
              && ++i < text.length()
              && Character.isLowSurrogate(text.charAt(i)))) {
        return false;
      }
    }
    return true;
  }
}
