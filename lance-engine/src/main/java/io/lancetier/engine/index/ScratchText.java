package io.lancetier.engine.index;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import io.lancetier.engine.Allocators;
import io.lancetier.engine.Scratch;
import io.lancetier.engine.change.RowUpdate;
import io.lancetier.engine.file.FileAppender;
import io.lancetier.engine.index.TextQuery.Hit;
import io.lancetier.engine.schema.FileFormat;
import io.lancetier.engine.store.TableLocation;
import io.lancetier.engine.table.IndexKind;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.arrow.vector.LargeVarCharVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.jspecify.annotations.Nullable;

/**
 * Searches texts that no usable index holds, by indexing them in scratch tables. Only the engine
 * can cut a text into words as its indexes do.
 */
public final class ScratchText implements AutoCloseable {
  /** A larger build can deadlock where the engine has one compute thread. */
  private static final int TABLE_BYTES = 1 << 20;

  private static final long NO_ROW = -1;

  private final Scratch scratch;
  private final IndexRecipe recipe;
  private final TextQuery query;
  private final VectorSchemaRoot texts =
      VectorSchemaRoot.create(JoinedText.SCHEMA, Allocators.SHARED);
  private final List<Long> waiting = new ArrayList<>();
  private final List<Hit> found = new ArrayList<>();
  private long bytes;
  private int tables;

  /** {@code settings} are the engine's parameters of a full-text index. */
  public ScratchText(@Nullable String folder, JsonNode settings, TextQuery query) {
    this.scratch = new Scratch(folder);
    this.recipe =
        new IndexRecipe(
            "text_idx", JoinedText.COLUMN, IndexKind.INVERTED.label(), settings.toString(), null);
    this.query = query;
  }

  /** Takes a row's text, or array of texts. */
  public void add(long id, Object value) {
    append(id, value);
    if (bytes >= TABLE_BYTES) {
      search();
    }
  }

  /**
   * Takes a text that is not to be found, if the last table has room for it. A score depends on how
   * rare a word is, which a few rows by themselves would not tell.
   */
  public void weighIn(Object value) {
    if (!waiting.isEmpty() && bytes < TABLE_BYTES) {
      append(NO_ROW, value);
    }
  }

  private void append(long id, Object value) {
    byte[] text = JoinedText.of(value).getBytes(UTF_8);
    ((LargeVarCharVector) texts.getVector(0)).setSafe(waiting.size(), text);
    waiting.add(id);
    bytes += text.length + Long.BYTES;
  }

  /** The rows that match, in no order. */
  public List<Hit> finish() {
    if (!waiting.isEmpty()) {
      search();
    }
    return found.stream().filter(hit -> hit.id() != NO_ROW).toList();
  }

  private void search() {
    Path folder = scratch.path().resolve(tables++ + ".lance");
    LanceTable table = new LanceTable(TableLocation.local(folder), Duration.ZERO);
    write(table, FileFormat.V2_1);
    table.withLatest(latest -> new IndexBuilds(latest).buildAndCommit(recipe));
    // The table has one fragment, so an id is the row's number.
    table
        .withLatest(latest -> query.hits(latest, JoinedText.COLUMN, new Scan()))
        .forEach(hit -> found.add(new Hit(waiting.get((int) hit.id()), hit.score())));
    Scratch.deleteTree(folder);
    texts.clear();
    waiting.clear();
    bytes = 0;
  }

  private void write(LanceTable table, FileFormat format) {
    FileAppender file = new FileAppender(table, format, Allocators.SHARED);
    try (Snapshot empty = table.openOrCreate(JoinedText.SCHEMA, format)) {
      texts.setRowCount(waiting.size());
      file.append(texts, bytes);
      RowUpdate update = new RowUpdate(empty);
      update.add(file.finish());
      update.commit(Map.of());
    } finally {
      file.abandon();
    }
  }

  @Override
  public void close() {
    try (scratch) {
      texts.close();
    }
  }
}
