package io.lancetier.engine.store;

import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The answers of a store that trying again cannot change, each with its cure. The first fits. */
enum Denial {
  /** The HTTP client would not even send the request. */
  ENDPOINT(
      "HTTP error: builder error", "Check 'endpoint'. One with http:// needs 'allow_http' = true."),
  TOKEN(
      "ExpiredToken|InvalidToken|TokenRefreshRequired|SecurityTokenExpired|InvalidSecurityToken",
      "The session token has expired or is not valid. Give a new 'session_token' with its keys, or"
          + " leave all three out to use credentials that the environment renews."),
  REGION(
      "AuthorizationHeaderMalformed|PermanentRedirect|IllegalLocationConstraint|redirect without"
          + " LOCATION",
      "Set 'region' to the bucket's region, and check that any 'endpoint' serves it."),
  CLOCK("RequestTimeTooSkewed", "Set this machine's clock right."),
  /** The answer to a HEAD request has no body that could tell the causes apart. */
  BARE_BAD_REQUEST(
      "400 Bad Request:?\\s*(,|$)",
      "The store gave no reason. Check that 'session_token' has not expired, and that 'region' is"
          + " the bucket's."),
  ACCESS(
      "403 Forbidden|401 Unauthorized|AccessDenied|InvalidAccessKeyId|SignatureDoesNotMatch"
          + "|NoSuchBucket|Permission ?[dD]enied|Read-only file system|Not a directory",
      "Check the path, its permissions and the storage.* properties.");

  private final Pattern answer;
  private final String cure;

  Denial(String answer, String cure) {
    this.answer = Pattern.compile(answer);
    this.cure = cure;
  }

  static @Nullable Denial of(String message) {
    for (Denial denial : values()) {
      if (denial.answer.matcher(message).find()) {
        return denial;
      }
    }
    return null;
  }

  String cure() {
    return cure;
  }
}
