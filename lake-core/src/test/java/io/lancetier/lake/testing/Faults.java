package io.lancetier.lake.testing;

import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.store.FaultHook;
import io.lancetier.lake.config.TableOptions;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** Injects faults around the engine's calls on one table. */
public final class Faults implements FaultHook, AutoCloseable {
  /**
   * Stands for the death of the process: nothing catches it, and no later step of the dead process
   * happens.
   */
  public static final class Crash extends Error {
    private static final long serialVersionUID = 1L;
  }

  private record Rule(String step, boolean done, Runnable action) {}

  private final AutoCloseable installed;
  private final List<Rule> rules = new CopyOnWriteArrayList<>();
  private final List<String> steps = new CopyOnWriteArrayList<>();
  private volatile boolean dead;
  private volatile int pointsUntilCrash = -1;

  public Faults(TableOptions options) {
    installed = FaultHook.install(options.location().uri(), this);
  }

  public static void storeFails() {
    throw new EngineException(EngineException.Kind.STORE, "injected: the store did not answer");
  }

  /** Runs {@code action} once, just before the next such step. */
  public Faults before(String step, Runnable action) {
    rules.add(new Rule(step, false, action));
    return this;
  }

  /**
   * Runs {@code action} once, after the next such step has happened and before its caller knows.
   */
  public Faults after(String step, Runnable action) {
    rules.add(new Rule(step, true, action));
    return this;
  }

  public void crash() {
    dead = true;
    throw new Crash();
  }

  /** Crashes at the n-th point from now, counting the points before and after each step. */
  public void crashAt(int point) {
    pointsUntilCrash = point;
  }

  /** Runs {@code action} and says whether it crashed. Afterwards a new process can start. */
  public boolean crashes(Runnable action) {
    try {
      action.run();
      return false;
    } catch (Crash e) {
      return true;
    } finally {
      dead = false;
      pointsUntilCrash = -1;
    }
  }

  public long count(String step) {
    return steps.stream().filter(step::equals).count();
  }

  /** Forgets the faults that have not happened. */
  public void disarm() {
    rules.clear();
  }

  public boolean allFired() {
    return rules.isEmpty();
  }

  @Override
  public void at(String step, boolean done) {
    if (done) {
      steps.add(step);
    }
    if (dead || (pointsUntilCrash >= 0 && pointsUntilCrash-- == 0)) {
      crash();
    }
    rules.stream()
        .filter(rule -> rule.step.equals(step) && rule.done == done)
        .findFirst()
        .filter(rules::remove)
        .ifPresent(rule -> rule.action.run());
  }

  @Override
  public void close() {
    try {
      installed.close();
    } catch (Exception e) {
      throw new IllegalStateException(e);
    }
  }
}
