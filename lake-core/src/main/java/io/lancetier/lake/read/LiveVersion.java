package io.lancetier.lake.read;

import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.Property;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiFunction;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/**
 * Answers small queries from a version that is at most {@code read.poll_interval} behind. It is for
 * one thread.
 *
 * <p>Each version is opened from the one before, whose cached indexes it then shares.
 */
public final class LiveVersion implements AutoCloseable {
  private final Selection selection;
  private @Nullable Snapshot snapshot;
  private Schema schema = new Schema(List.of());
  private long checkedNanos;

  public LiveVersion(Selection selection) {
    this.selection = selection;
  }

  /** The rows of the scan that {@code scans} makes for the version and its schema. */
  public <R> List<R> query(BiFunction<Snapshot, Schema, Scan> scans, RowStream.Decoder<R> decoder) {
    return selection
        .table()
        .retry(
            this::close,
            () -> {
              List<R> rows = new ArrayList<>();
              Snapshot version = current();
              try (Batches batches = version.scan(scans.apply(version, schema))) {
                while (batches.next()) {
                  rows.addAll(decoder.rows(batches));
                }
              }
              return rows;
            });
  }

  private Snapshot current() {
    long now = System.nanoTime();
    if (snapshot != null
        && (Versions.isPinned(selection.options())
            || now - checkedNanos < selection.options().get(Property.POLL_INTERVAL).toNanos())) {
      return snapshot;
    }
    checkedNanos = now;
    long latest = snapshot == null ? 0 : snapshot.latestVersion();
    if (snapshot == null || latest != snapshot.version()) {
      Snapshot next =
          snapshot == null || latest < snapshot.version() ? null : snapshot.at(latest).orElse(null);
      close();
      snapshot = next != null ? next : Versions.open(selection.options());
      schema = snapshot.schema();
    }
    return snapshot;
  }

  @Override
  public void close() {
    if (snapshot != null) {
      snapshot.close();
      snapshot = null;
    }
  }
}
