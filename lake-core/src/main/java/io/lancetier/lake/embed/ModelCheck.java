package io.lancetier.lake.embed;

import io.lancetier.engine.ConfigException;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.EmbedSpec;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.evolve.VectorColumns;
import io.lancetier.lake.metadata.EmbedRules;
import io.lancetier.lake.model.Model;
import io.lancetier.lake.model.ModelException;
import io.lancetier.lake.schema.EmbeddedColumn;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Calls each model once as a job or a command starts, so that a wrong setting fails at once. */
public final class ModelCheck {
  private static final Logger LOG = LoggerFactory.getLogger(ModelCheck.class);

  /** A model that is slower does not hold up the rows. */
  private static final String TIMEOUT = "10s";

  private ModelCheck() {}

  /**
   * A model that is absent or busy passes.
   *
   * @param oneTable false for the properties of many tables, whose location means nothing
   * @throws ConfigException if a key, a model or a length is wrong
   */
  public static void run(TableOptions options, boolean oneTable) {
    if (options.embeddings().isEmpty()) {
      return;
    }
    LanceTable table = new LanceTable(options);
    try (Snapshot latest = oneTable ? table.retry(table::find).orElse(null) : null) {
      for (EmbedSpec spec : options.embeddings()) {
        Optional<EmbeddedColumn.Source> source = EmbedRules.with(latest, spec);
        if (source.isEmpty() && oneTable && !spec.withdraws()) {
          throw EmbedRules.incomplete(spec);
        }
        if (source.isPresent() && spec.reachesModel()) {
          check(
              options
                  .with(Map.of(spec.key("timeout"), TIMEOUT))
                  .embedding(spec.column())
                  .orElseThrow(),
              source.get(),
              latest);
        }
      }
    }
  }

  private static void check(
      EmbedSpec spec, EmbeddedColumn.Source source, @Nullable Snapshot table) {
    Model model = new Model(spec, source.model(), Thread.currentThread().getContextClassLoader());
    try {
      requireLength(model, source, table == null ? new Schema(List.of()) : table.schema());
    } catch (ModelException e) {
      if (e.kind() == ModelException.Kind.WRONG) {
        throw new ConfigException(
            spec.key("model"),
            model.describe(e)
                + Optional.ofNullable(table)
                    .flatMap(latest -> EmbeddedColumn.named(latest.schema(), spec.column()))
                    .map(column -> column.source().model())
                    .filter(current -> spec.model() == null && !current.equals(source.model()))
                    .map(
                        current ->
                            " The table is switching to that model; to stay with '"
                                + current
                                + "', name it again.")
                    .orElse(""));
      }
      LOG.warn("{} Rows wait for their vectors until it does.", model.describe(e));
    }
  }

  /** Returns the model's length, if that suits the properties and the columns that are there. */
  static int requireLength(Model model, EmbeddedColumn.Source source, Schema table) {
    int length = model.length();
    String name = model.spec().column();
    Stream.of(
            Stream.ofNullable(model.spec().length()),
            VectorColumns.of(table, name).stream()
                .filter(column -> column.source().model().equals(source.model()))
                .map(EmbeddedColumn::length),
            Fields.named(table.getFields(), name).stream()
                .filter(
                    field ->
                        !EmbeddedColumn.isDerived(field)
                            && field.getType() instanceof ArrowType.FixedSizeList)
                .map(field -> ((ArrowType.FixedSizeList) field.getType()).getListSize()))
        .flatMap(lengths -> lengths)
        .forEach(wanted -> Model.requireLength(length, wanted));
    return length;
  }
}
