package io.lancetier.fluss.table;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.table.Snapshot;
import java.util.Locale;
import java.util.Set;
import org.apache.fluss.metadata.TableInfo;

/**
 * The Fluss table's merge engine, as the Lance table keeps it.
 *
 * <p>A write that the engine discards takes an offset and leaves no record. Fluss's batch read
 * waits for the record at the last offset, and so never ends after such a write.
 */
public final class MergeEngine {
  /** The key of the table metadata, whose value is a plain name. */
  public static final String KEY = "lance_tier.fluss_merge_engine";

  private static final Set<String> DISCARDING = Set.of("first_row", "versioned");

  private MergeEngine() {}

  public static String of(TableInfo table) {
    return table
        .getTableConfig()
        .getMergeEngineType()
        .map(type -> type.name().toLowerCase(Locale.ROOT))
        .orElse("default");
  }

  /** For a batch read that is about to merge a bucket with its log. */
  public static void refuseMerge(Snapshot latest) {
    String engine = latest.metadata().getOrDefault(KEY, "");
    if (DISCARDING.contains(engine)) {
      throw new LakeException(
          "Fluss's batch read of a table with 'table.merge-engine' = %s never ends once a write has been discarded. Read the table in streaming mode, or read its tiered rows from %s with 'connector' = 'lance'."
              .formatted(engine, latest.table()));
    }
  }
}
