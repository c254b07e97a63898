package io.lancetier.engine.store;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.StoredJson;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.commons.lang3.math.NumberUtils;
import org.lance.namespace.LanceNamespace;
import org.lance.namespace.model.DescribeTableRequest;
import org.lance.namespace.model.DescribeTableResponse;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The credentials that a namespace hands out for one table, renewed once half of their time is
 * over.
 *
 * <p>Calls that take storage options get the present ones. An open version asks by itself, through
 * {@link #client}, so a long scan or build outlasts the credentials that it began with.
 */
public final class VendedCredentials {
  /** The storage option that says where to ask. It holds secrets, and its name marks it so. */
  public static final String KEY = "credentials_from";

  private static final Logger LOG = LoggerFactory.getLogger(VendedCredentials.class);
  private static final String EXPIRY = "expires_at_millis";
  private static final long LEAST_PAUSE_MILLIS = 500;
  private static final StoredJson<Origin> JSON =
      new StoredJson<>("source of credentials", Origin.class, 1);
  private static final Map<String, VendedCredentials> BY_ORIGIN = new ConcurrentHashMap<>();

  /** It travels in the job's graph, and is never stored. */
  record Origin(boolean rest, Map<String, String> namespace, List<String> id) {}

  private final Origin origin;
  private final String uri;
  private volatile Map<String, String> current = Map.of();
  private long due;

  private VendedCredentials(Origin origin, String uri) {
    this.origin = origin;
    this.uri = uri;
  }

  /** What stands for a table's handed-out options: themselves or, if they expire, where to ask. */
  static Map<String, String> optionsFor(Origin origin, Map<String, String> handedOut) {
    return handedOut.containsKey(EXPIRY) ? Map.of(KEY, JSON.write(origin)) : handedOut;
  }

  static Optional<VendedCredentials> of(String uri, Map<String, String> given) {
    return Optional.ofNullable(given.get(KEY))
        .map(
            origin ->
                BY_ORIGIN.computeIfAbsent(
                    origin + uri, same -> new VendedCredentials(JSON.read(origin), uri)));
  }

  /**
   * The present ones, with the user's own options on top. While they are valid, a namespace that
   * does not answer does no harm.
   */
  synchronized Map<String, String> beneath(Map<String, String> given) {
    long now = System.currentTimeMillis();
    if (now >= due) {
      try (Namespace namespace = new Namespace(origin.rest, origin.namespace)) {
        current = StorageKeys.forEngine(uri, namespace.storageOf(origin.id));
      } catch (LakeException e) {
        if (now >= expiry()) {
          throw new EngineException(
              EngineException.Kind.STORE,
              "Cannot get credentials for " + uri + ". " + e.getMessage());
        }
        LOG.warn("The credentials for {} are not renewed yet. {}", uri, e.getMessage());
      }
      due = now + Math.max(LEAST_PAUSE_MILLIS, (expiry() - now) / 2);
    }
    Map<String, String> all = new HashMap<>(current);
    all.values().removeIf(String::isEmpty);
    all.putAll(given);
    all.remove(KEY);
    return all;
  }

  private long expiry() {
    return NumberUtils.toLong(current.get(EXPIRY));
  }

  /** The last ones, which messages must not show. */
  Map<String, String> last() {
    return current;
  }

  /** A namespace of this one table, which answers from memory. */
  LanceNamespace client(Map<String, String> given) {
    return new LanceNamespace() {
      @Override
      public void initialize(Map<String, String> properties, BufferAllocator allocator) {}

      @Override
      public String namespaceId() {
        return uri;
      }

      @Override
      public DescribeTableResponse describeTable(DescribeTableRequest request) {
        return new DescribeTableResponse().location(uri).storageOptions(beneath(given));
      }
    };
  }
}
