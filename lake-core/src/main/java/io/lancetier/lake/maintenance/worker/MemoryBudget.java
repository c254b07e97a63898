package io.lancetier.lake.maintenance.worker;

import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** The memory that some child processes may take together. */
final class MemoryBudget {
  /**
   * For all children of this JVM that have no limit of their own. The other half of the machine or
   * container is left to the JVM itself.
   */
  static final MemoryBudget SHARED = new MemoryBudget(ChildJvm.machineBytes() / 2);

  private final long bytes;

  /** Each child, and whether it has a task. */
  private final Map<Process, Boolean> children = new HashMap<>();

  MemoryBudget(long bytes) {
    this.bytes = bytes;
  }

  long bytes() {
    return bytes;
  }

  synchronized void setBusy(Process child, boolean busy) {
    children.keySet().removeIf(other -> !other.isAlive());
    children.put(child, busy);
  }

  /** Whether {@code child} must end: idle children go first, and then the largest. */
  synchronized boolean isExceededBy(Process child) {
    Map<Process, Long> sizes =
        children.keySet().stream().collect(Collectors.toMap(each -> each, ChildJvm::residentBytes));
    if (sizes.values().stream().mapToLong(size -> size).sum() <= bytes) {
      return false;
    }
    List<Process> idle =
        sizes.keySet().stream().filter(each -> !children.getOrDefault(each, true)).toList();
    for (Process each : idle) {
      each.destroyForcibly().onExit().join();
      children.remove(each);
    }
    return idle.isEmpty() && Collections.max(sizes.values()).equals(sizes.get(child));
  }
}
