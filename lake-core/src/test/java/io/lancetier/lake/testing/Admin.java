package io.lancetier.lake.testing;

import io.lancetier.lake.admin.AdminContext;
import io.lancetier.lake.admin.Changes;
import io.lancetier.lake.admin.Restore;
import io.lancetier.lake.admin.erase.Eraser;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.maintenance.cycle.Workers;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** The operator's commands, with their heavy work in this JVM. */
public final class Admin {
  private Admin() {}

  public static AdminContext of(TableOptions options) {
    return new AdminContext(options, Workers.INLINE, step -> {});
  }

  public static Restore restore(TableOptions options, Object version) {
    return Restore.run(of(options), version.toString(), false);
  }

  /** It waits for nobody. */
  public static Eraser eraser(TableOptions options, String filter) {
    return new Eraser(of(options), filter, false, Duration.ZERO);
  }

  public static List<String> changes(TableOptions options, Object from) {
    List<String> lines = new ArrayList<>();
    Changes.forEach(options, from.toString(), null, lines::add);
    return lines;
  }
}
