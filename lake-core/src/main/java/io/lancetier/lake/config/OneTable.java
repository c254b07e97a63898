package io.lancetier.lake.config;

import java.util.List;
import java.util.stream.Stream;

/** The tables of a sink with a path: that table, and its dead letters if it has any. */
public record OneTable(TableOptions shared) implements SinkTables {
  @Override
  public String uri() {
    return shared.location().uri();
  }

  @Override
  public List<String> declared() {
    return Stream.concat(
            Stream.of(OWN), shared.deadLetters().map(SinkTables::idOfDeadLetters).stream())
        .toList();
  }

  @Override
  public TableOptions ofRows(String id) {
    return shared;
  }

  @Override
  public TableOptions forMaintenance(String id) {
    return byId(id);
  }

  @Override
  public List<TableOptions> variants() {
    return List.of(shared);
  }

  @Override
  public boolean maintainsAny() {
    return shared.needsUpkeep();
  }
}
