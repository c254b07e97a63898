package io.lancetier.lake.maintenance;

import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.lake.maintenance.cycle.CycleListener;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.apache.commons.lang3.StringUtils;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Logs and tallies one cycle, and passes everything on. */
final class CycleLog implements CycleListener {
  private static final Logger LOG = LoggerFactory.getLogger(Maintainer.class);
  private static final int MOST_GROUPS_KEPT = 16;
  private static final int LONGEST_FAILURE_KEPT = 500;

  private final LanceTable table;
  private final CycleListener next;
  private final List<Compacted> groups = new ArrayList<>();
  private final List<String> failures = new ArrayList<>();
  private int conflicts;
  private boolean onlyLostRaces = true;

  CycleLog(LanceTable table, CycleListener next) {
    this.table = table;
    this.next = next;
  }

  @Override
  public void progress(String message) {
    LOG.info("{}: {}", table, message);
    next.progress(message);
  }

  @Override
  public void compacted(Compacted group) {
    groups.add(group);
    progress(group.describe());
    next.compacted(group);
  }

  @Override
  public void conflict() {
    conflicts++;
    progress("a rewritten group lost to another commit, and will be planned again");
    next.conflict();
  }

  @Override
  public void failed(String step, RuntimeException cause) {
    onlyLostRaces &=
        cause instanceof EngineException engine
            && (engine.kind() == EngineException.Kind.CONFLICT
                || engine.kind() == EngineException.Kind.NOT_FOUND);
    failures.add(step + ": " + Objects.toString(cause.getMessage(), cause.toString()));
    LOG.warn(
        "{}: maintenance failed to {}, and will try again in a later cycle", table, step, cause);
    next.failed(step, cause);
  }

  List<String> failures() {
    return List.copyOf(failures);
  }

  /** Whether each failure was a conflict, or a version or file that had just been removed. */
  boolean onlyLostRaces() {
    return onlyLostRaces;
  }

  boolean compactedAny() {
    return !groups.isEmpty();
  }

  MaintenanceStatus addTo(MaintenanceStatus earlier) {
    String failure = failures.isEmpty() ? "" : failures.get(0);
    return new MaintenanceStatus(
        failures.isEmpty() ? System.currentTimeMillis() : earlier.lastSuccess(),
        earlier.rowsRewritten() + groups.stream().mapToLong(Compacted::rows).sum(),
        earlier.bytesRewritten() + groups.stream().mapToLong(Compacted::bytes).sum(),
        earlier.conflicts() + conflicts,
        earlier.failures() + failures.size(),
        StringUtils.left(failure, LONGEST_FAILURE_KEPT),
        groups.isEmpty() ? earlier.lastGroups() : groups.stream().limit(MOST_GROUPS_KEPT).toList());
  }
}
