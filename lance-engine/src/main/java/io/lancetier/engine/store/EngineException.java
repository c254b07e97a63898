package io.lancetier.engine.store;

import java.io.IOException;
import java.nio.file.FileSystemException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A failed call into the engine or its store. The engine tells its failures apart by message only.
 */
public final class EngineException extends RuntimeException {
  private static final long serialVersionUID = 1L;
  private static final Pattern SOURCE_POSITION = Pattern.compile(",? (at )?/\\S+\\.rs:\\d+:\\d+");
  private static final Pattern ARROW_WRAPPER =
      Pattern.compile(
          "(?s)\\[errno \\d+] CDataJniException\\{errno=\\d+, message=(?:External error: )?(.*)}");
  private static final Pattern CONFLICT =
      Pattern.compile(
          "Retryable commit conflict|Incompatible transaction|Commit conflict for version|Too many"
              + " concurrent writers|Dataset already exists");
  private static final Pattern BUCKET_REGION = Pattern.compile("<Region>([\\w-]+)</Region>");
  private static final Pattern XML_ANSWER =
      Pattern.compile("(?s)(<\\?xml.*?\\?>\\s*)?<Error>.*?<Code>(\\w+)</Code>.*</Error>");
  private static final Pattern NOT_FOUND =
      Pattern.compile(
          "was not found: |Object at location .* not found|^(LanceError\\(\\w+\\): )?Not found: ");
  private static final Pattern DECODING =
      Pattern.compile("panicked|internal error|Error decoding|Invalid user input");
  private static final Pattern STORE =
      Pattern.compile("LanceError\\(IO\\)|Generic \\w+ error|os error|error sending request");

  /** What a caller can do about the failure. */
  public enum Kind {
    /** Another commit came first. Nothing was committed. */
    CONFLICT,
    /** The table, version or file is not there. */
    NOT_FOUND,
    /** The store refuses this client. */
    DENIED,
    /** The store failed. A write may or may not have happened. */
    STORE,
    /** The engine refuses the request itself. */
    REFUSED
  }

  private final Kind kind;

  public EngineException(Kind kind, String message) {
    super(message);
    this.kind = kind;
  }

  /**
   * Keeps the stack of {@code cause} but not the exception, since a store's answer can echo
   * credentials.
   */
  static EngineException of(String action, TableLocation location, Exception cause) {
    // The message of a FileSystemException can be the bare name of its file.
    String raw =
        cause.getMessage() == null || cause instanceof FileSystemException
            ? cause.toString()
            : cause.getMessage();
    String text =
        location.hideSecrets(
            XML_ANSWER
                .matcher(
                    SOURCE_POSITION
                        .matcher(ARROW_WRAPPER.matcher(raw).replaceAll("$1"))
                        .replaceAll(""))
                .replaceAll("$2."));
    String withoutPath = raw.replace(location.uri().substring(1), "");
    Denial denial = Denial.of(withoutPath);
    Kind kind = denial != null ? Kind.DENIED : classify(withoutPath, cause);
    Matcher region = BUCKET_REGION.matcher(raw);
    String cure =
        (region.find() ? " The bucket is in " + region.group(1) + "." : "")
            + (denial != null ? " " + denial.cure() : "")
            + location.ignoredKeys().map(ignored -> " " + ignored).orElse("");
    EngineException exception =
        new EngineException(kind, "Cannot " + action + " " + location + ": " + text + cure);
    exception.setStackTrace(cause.getStackTrace());
    return exception;
  }

  private static Kind classify(String message, Exception cause) {
    if (CONFLICT.matcher(message).find()) {
      return Kind.CONFLICT;
    }
    if (NOT_FOUND.matcher(message).find()) {
      return Kind.NOT_FOUND;
    }
    // A read that fails to decode also arrives as an IOException.
    boolean io = cause instanceof IOException && !DECODING.matcher(message).find();
    return io || STORE.matcher(message).find() ? Kind.STORE : Kind.REFUSED;
  }

  public Kind kind() {
    return kind;
  }

  /** Whether looking at the table again and trying once more can succeed. */
  public boolean isTransient() {
    return kind != Kind.DENIED && kind != Kind.REFUSED;
  }
}
