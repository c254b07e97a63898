package io.lancetier.lake.commit;

import static java.util.Objects.requireNonNull;

import io.lancetier.engine.schema.Fields;
import io.lancetier.lake.config.OneTable;
import io.lancetier.lake.config.SinkTables;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.evolve.FileAlignment;
import io.lancetier.lake.evolve.SchemaEvolution;
import io.lancetier.lake.evolve.TableRules;
import io.lancetier.lake.ingest.DeadLetterWriter;
import io.lancetier.lake.schema.DeclarationChecks;
import io.lancetier.lake.write.TableTarget;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.commons.lang3.Validate;

/**
 * Opens a sink's one table and its dead letters at the start, where a stream that does not fit is
 * refused. They recover together, and a commit that fails ends the job.
 */
final class DeclaredTables extends TableOpener {
  private final OneTable tables;
  private final TableOptions options;
  private final Schema schema;
  private final List<String> key;

  private final boolean grows;

  /**
   * With {@code grows}, the stream's columns are only its first, and the table's follow its files.
   */
  DeclaredTables(OneTable tables, Schema schema, List<String> key, boolean grows) {
    this.grows = grows;
    this.tables = tables;
    this.options = tables.shared();
    this.schema = schema;
    this.key = key;
  }

  @Override
  public SinkTables tables() {
    return tables;
  }

  @Override
  int width() {
    return 1;
  }

  @Override
  public int threads() {
    return 1;
  }

  @Override
  void start(SinkCommits commits, List<SinkState.Entry> saved) {
    // A stream that no longer fits must be refused before a rollback removes anything.
    DeclarationChecks.checkKeyInForce(
        options,
        TableTarget.open(options, columns(), saved.isEmpty())
            .table()
            .withLatest(
                latest ->
                    SchemaEvolution.check(latest, options, Fields.names(schema.getFields()), key)));
    Map<String, TableCommits> restored = saved.isEmpty() ? Map.of() : restore(commits, saved);
    for (String id : tables.declared()) {
      TableOptions own = tables.byId(id);
      Schema columns = SinkTables.isDeadLetters(id) ? DeadLetterWriter.SCHEMA : columns();
      TableCommits table =
          restored.containsKey(id)
              ? requireNonNull(restored.get(id))
              : open(commits, id, begin(commits, own, columns));
      new SchemaEvolution(own).admit(columns, keyOf(id));
      TableRules.store(own, true);
      commits.add(id, table);
    }
  }

  /**
   * Also lands the appends that were pending. Upserts can take long, and are left to their thread.
   */
  private Map<String, TableCommits> restore(SinkCommits commits, List<SinkState.Entry> saved) {
    List<SinkState.Entry> entries =
        saved.stream()
            .filter(
                entry ->
                    tables.declared().contains(entry.table()) || !entry.state().pending().isEmpty())
            .toList();
    TableState own = entries.get(0).state();
    Overwrites.checkRestore(options, own);
    List<TableState> recovered =
        Recovery.run(
            entries.stream()
                .map(entry -> new Recovery.Part(tables.byId(entry.table()), entry.state()))
                .toList());
    Overwrites.checkRecovery(options, own, recovered.get(0));
    Map<String, TableCommits> restored = new HashMap<>();
    for (int i = 0; i < entries.size(); i++) {
      String id = entries.get(i).table();
      TableCommits table = open(commits, id, recovered.get(i));
      // The table is about to adopt the new key, which would refuse commits by another.
      if (keyOf(id).isEmpty()
          || recovered.get(i).pending().stream().anyMatch(commit -> !commit.key().equals(key))) {
        table.commitThrough(Long.MIN_VALUE, true);
      }
      restored.put(id, table);
    }
    return restored;
  }

  /** Every checkpoint has these tables, so no attempt needs to find another's sink id again. */
  private static TableState begin(SinkCommits commits, TableOptions table, Schema columns) {
    return TableTarget.open(table, columns, true)
        .table()
        .withLatest(
            latest ->
                commits.isCheckpointed()
                    ? TableState.empty(UUID.randomUUID().toString(), latest.version())
                    : SinkCommits.stateBefore(commits.root(), latest));
  }

  private TableCommits open(SinkCommits commits, String id, TableState state) {
    return commits.open(
        new SinkState.Entry(id, keyOf(id), state, 0),
        grows && !SinkTables.isDeadLetters(id)
            ? FileAlignment.evolving(options)
            : FileAlignment.following(options),
        false);
  }

  private Schema columns() {
    return grows ? new SchemaEvolution(options).asGrown(schema) : schema;
  }

  private List<String> keyOf(String id) {
    return SinkTables.isDeadLetters(id) ? List.of() : key;
  }

  @Override
  void discover(SinkCommits commits, List<String> ids) {
    Validate.validState(ids.isEmpty(), "The sink for %s has results for %s", tables.uri(), ids);
  }
}
