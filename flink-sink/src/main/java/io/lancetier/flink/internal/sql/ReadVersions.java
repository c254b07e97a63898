package io.lancetier.flink.internal.sql;

import io.lancetier.engine.table.LanceTable;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.read.VersionMark;
import java.util.Map;
import org.apache.flink.table.connector.RowLevelModificationScanContext;

/**
 * The version of each table that one DELETE or UPDATE reads, by its address. Row addresses mean
 * something only there.
 */
record ReadVersions(Map<String, VersionMark> versions) implements RowLevelModificationScanContext {
  VersionMark pin(TableOptions options) {
    return versions.computeIfAbsent(
        options.location().uri(), uri -> new LanceTable(options).withLatest(VersionMark::of));
  }
}
