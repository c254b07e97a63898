package io.lancetier.lake.lease;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.Parallel;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.store.Retry;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CancellationException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The right to maintain a table, held by one attempt and renewed in the background.
 *
 * <p>Two writes of the lease's key conflict, which makes each write a compare-and-set. The engine
 * does not enforce the lease, so its holder calls {@link #check} on the handle of each commit.
 */
public final class Lease implements AutoCloseable {
  public static final Duration TERM = Duration.ofSeconds(90);

  private static final Duration RELEASE_WAIT = Duration.ofSeconds(10);
  private static final Logger LOG = LoggerFactory.getLogger(Lease.class);

  /** Work that needs the lease cannot start yet, as another maintainer holds it. */
  public static final class BusyException extends LakeException {
    private static final long serialVersionUID = 1L;

    public BusyException(String message) {
      super(message);
    }
  }

  /** The lease has passed to another attempt. */
  public static final class LostException extends LakeException {
    private static final long serialVersionUID = 1L;

    LostException(LanceTable table) {
      super("The maintenance lease of " + table + " has expired or passed to another maintainer.");
    }
  }

  private final LanceTable table;
  private final String owner;
  private final String attempt = UUID.randomUUID().toString();
  private final Thread renewer = new Thread(this::renewUntilClosed, "lance-tier-lease");
  private final Map<String, String> onRelease = new HashMap<>();
  private long pauseUntil;

  private Lease(LanceTable table, String owner) {
    this.table = table;
    this.owner = owner;
  }

  /**
   * Takes the lease unless another owner holds it. An earlier attempt of the same owner loses it at
   * once.
   */
  public static Optional<Lease> acquire(LanceTable table, String owner) {
    Lease lease = new Lease(table, owner);
    boolean taken;
    try {
      taken =
          table.withLatest(
              latest -> {
                if (LeaseRecord.of(latest)
                    .filter(held -> held.inForce() && !held.owner().equals(owner))
                    .isPresent()) {
                  return false;
                }
                lease.write("take lease", latest, Map.of(), Set.of());
                return true;
              });
    } catch (CancellationException e) {
      // The commit may have landed, and would keep the next job waiting for a whole term.
      lease.close();
      throw e;
    }
    if (!taken) {
      return Optional.empty();
    }
    lease.renewer.setDaemon(true);
    lease.renewer.start();
    return Optional.of(lease);
  }

  /** Fails unless {@code fresh} shows this attempt as the holder. */
  public void check(Snapshot fresh) {
    if (Thread.currentThread().isInterrupted()) {
      throw new CancellationException("Interrupted");
    }
    if (LeaseRecord.of(fresh)
        .filter(held -> held.attempt().equals(attempt) && held.inForce())
        .isEmpty()) {
      throw new LostException(table);
    }
  }

  /**
   * Changes table metadata in the same commit as a renewal, on top of exactly {@code fresh}'s
   * values of those keys.
   */
  public synchronized void write(
      String step, Snapshot fresh, Map<String, String> updates, Set<String> removals) {
    Map<String, String> all = new HashMap<>(updates);
    all.put(
        LeaseRecord.KEY,
        LeaseRecord.JSON.write(
            new LeaseRecord(
                owner,
                attempt,
                System.currentTimeMillis() + TERM.toMillis(),
                pauseUntil,
                LeaseRecord.THIS_MACHINE,
                ProcessHandle.current().pid())));
    table.updateMetadata(step, fresh.version(), all, removals);
    onRelease.keySet().removeAll(updates.keySet());
  }

  /** Changes table metadata now, if this attempt still holds the lease. */
  public synchronized void store(String step, Map<String, String> updates, Set<String> removals) {
    table.withLatest(
        latest -> {
          check(latest);
          write(step, latest, updates, removals);
          return true;
        });
  }

  /** Sets a key of the table metadata in the commit that releases the lease. */
  public synchronized void storeOnRelease(String key, String value) {
    onRelease.put(key, value);
  }

  /** Asks upserts to hold their commits back for {@code duration}; zero lets them go on. */
  public synchronized void pauseUpserts(Duration duration) {
    pauseUntil = duration.isZero() ? 0 : System.currentTimeMillis() + duration.toMillis();
    store(duration.isZero() ? "resume upserts" : "pause upserts", Map.of(), Set.of());
  }

  private void renewUntilClosed() {
    try {
      while (true) {
        Retry.pause(TERM.dividedBy(3));
        store("renew lease", Map.of(), Set.of());
      }
    } catch (CancellationException e) {
      LOG.trace("The lease of {} is closed", table);
    } catch (RuntimeException e) {
      LOG.warn("Could not renew the maintenance lease of {}", table, e);
    }
  }

  /**
   * Releases the lease if this attempt still holds it, also for a caller that has been interrupted.
   * If that fails, it expires.
   */
  @Override
  public void close() {
    renewer.interrupt();
    try {
      Parallel.uninterrupted(this::release, RELEASE_WAIT);
    } catch (EngineException | LakeException | CancellationException e) {
      LOG.warn("Could not release the maintenance lease of {}", table, e);
    }
  }

  private synchronized void release() {
    table.withLatest(
        latest ->
            LeaseRecord.of(latest)
                .filter(held -> held.attempt().equals(attempt))
                .map(
                    held ->
                        table.updateMetadata(
                            "release lease",
                            latest.version(),
                            onRelease,
                            Set.of(LeaseRecord.KEY))));
  }
}
