package io.lancetier.lake.read;

import static java.util.stream.Collectors.toMap;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.change.OldVersions;
import io.lancetier.engine.schema.FileFormat;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * The versions that readers still need, which keep their files when the history thins out.
 *
 * <p>They are the metadata of an empty table inside the table's folder. So a reader adds no version
 * to the table that it reads, and an object store can list and remove them.
 */
public final class Pins {
  public static final StoredJson<Pin> JSON = new StoredJson<>("pin of a reader", Pin.class, 1);

  private static final Schema NO_ROWS =
      new Schema(List.of(Field.nullable("none", ArrowType.Bool.INSTANCE)));

  /** Enough that a racing change still finds the version that it began from. */
  private static final int VERSIONS_KEPT = 16;

  /** One version or, if the reader {@code follows} the changes, all from it on. */
  public record Pin(
      @JsonProperty("version") long version, @JsonProperty("follows") boolean follows) {
    public static final Pin ALL = new Pin(0, true);
  }

  private final LanceTable store;

  public Pins(LanceTable table) {
    this(table, "pins");
  }

  /** A list of another kind, under this name. */
  public Pins(LanceTable table, String name) {
    store = table.inside("_lance_tier/" + name);
  }

  /** By reader. One of a newer format counts as needing every version. */
  public Map<String, Pin> all() {
    try (Snapshot latest = store.retry(store::find).orElse(null)) {
      return latest == null
          ? Map.of()
          : latest.metadata().keySet().stream()
              .collect(
                  toMap(
                      reader -> reader,
                      reader -> JSON.findUnlessNewer(latest.metadata(), reader).orElse(Pin.ALL)));
    }
  }

  public void put(String reader, Pin pin) {
    store.openOrCreate(NO_ROWS, FileFormat.V2_0).close();
    change(Map.of(reader, JSON.write(pin)), Set.of());
  }

  public void remove(Set<String> readers) {
    if (!Collections.disjoint(all().keySet(), readers)) {
      change(Map.of(), readers);
    }
  }

  private void change(Map<String, String> values, Set<String> removals) {
    long version =
        store.withLatest(latest -> store.updateMetadata("pin", latest.version(), values, removals));
    if (version % VERSIONS_KEPT == 0) {
      store.withLatest(
          latest -> new OldVersions(latest).removeBefore(Math.max(1, version - VERSIONS_KEPT)));
    }
  }
}
