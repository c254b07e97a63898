package io.lancetier.flink.internal.write;

import io.lancetier.flink.internal.SinkSpec;
import io.lancetier.flink.internal.route.TableRow;
import io.lancetier.lake.config.SinkTables;
import io.lancetier.lake.evolve.SchemaEvolution;
import io.lancetier.lake.write.BadRowException;
import io.lancetier.lake.write.TableTarget;
import java.io.Serializable;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.jspecify.annotations.Nullable;

/** For a sink with a path, whose rows can have more or wider columns than it was built with. */
public final class GrowingDispatcher<T> implements Dispatcher<T> {
  /** See {@code GrowingRowMapper}. */
  public interface Mapper<T> extends Serializable {
    @Nullable TableRow map(T element, Consumer<TableRow> admit);
  }

  private final Mapper<T> mapper;
  private final SubtaskTables writers;
  private final EvolvingTable table;
  private final Consumer<TableRow> admit;

  public GrowingDispatcher(
      SinkSpec spec, Mapper<T> mapper, SubtaskTables writers, WriterInitContext context) {
    Schema first = new SchemaEvolution(spec.options()).asGrown(spec.schema());
    // A restored job must not make its table anew.
    if (context.getRestoredCheckpointId().isPresent()) {
      TableTarget.awaitOpen(spec.options(), first);
    } else {
      TableTarget.open(spec.options(), first, true);
    }
    this.mapper = mapper;
    this.writers = writers;
    this.table =
        new EvolvingTable(
            new TableSchemas(
                SinkTables.OWN,
                spec.options(),
                Set.of(),
                writers.metricsOf(SinkTables.OWN).warnings()),
            writers);
    this.admit = row -> table.admit(row.table(), row.row());
  }

  @Override
  public void write(T element) {
    TableRow row;
    try {
      row = mapper.map(element, admit);
    } catch (BadRowException e) {
      writers.reject(e);
      return;
    }
    if (row != null) {
      table.write(row.table(), row.row());
    }
  }

  @Override
  public void afterBarrier() {
    table.afterBarrier(true);
  }
}
