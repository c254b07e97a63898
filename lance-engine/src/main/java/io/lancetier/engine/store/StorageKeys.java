package io.lancetier.engine.store;

import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Turns the bare storage keys into the names that the engine's client for each store reads. The
 * engine ignores a key that it does not know, and lets environment variables beat a bare one at
 * random.
 */
final class StorageKeys {
  private static final List<String> BARE =
      List.of("endpoint", "region", "access_key_id", "secret_access_key", "session_token");

  private StorageKeys() {}

  /** Where both are given, the store's own name wins over the bare one. */
  static Map<String, String> forEngine(String uri, Map<String, String> given) {
    Map<String, String> options = new HashMap<>(given);
    for (String key : BARE) {
      String value = options.remove(key);
      if (value != null) {
        options.putIfAbsent(engineName(uri, key, given), value);
      }
    }
    return options;
  }

  private static String engineName(String uri, String key, Map<String, String> given) {
    if (uri.startsWith("s3")) {
      return "aws_" + key;
    }
    if (uri.startsWith("oss:")) {
      return key.equals("session_token") ? "oss_security_token" : "oss_" + key;
    }
    // OpenDAL, the engine's other client for these stores, reads the bare name.
    if (!key.equals("endpoint") || "true".equals(given.get("use_opendal"))) {
      return key;
    }
    if (uri.startsWith("gs:")) {
      return "google_base_url";
    }
    return isAzure(uri) ? "azure_storage_endpoint" : key;
  }

  /** Says which of the keys mean nothing to this store, and what it takes instead; or is empty. */
  static String ignored(String uri, Map<String, String> options) {
    List<String> ignored =
        BARE.stream().filter(key -> !key.equals("endpoint") && options.containsKey(key)).toList();
    if (ignored.isEmpty() || !(isAzure(uri) || uri.startsWith("gs:"))) {
      return "";
    }
    return "This store ignores '%s'. Its credentials are %s."
        .formatted(
            String.join("', '", ignored),
            isAzure(uri)
                ? "storage.account_name, with storage.account_key or storage.sas_token"
                : "storage.service_account, storage.service_account_key or"
                    + " storage.google_storage_token");
  }

  private static boolean isAzure(String uri) {
    return uri.startsWith("az:") || uri.startsWith("abfss:");
  }
}
