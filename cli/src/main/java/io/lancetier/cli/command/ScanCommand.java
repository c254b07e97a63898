package io.lancetier.cli.command;

import io.lancetier.cli.job.UsageException;
import io.lancetier.engine.filter.FilterSql;
import io.lancetier.engine.index.TextQuery.Hit;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.read.RankFusion;
import io.lancetier.lake.read.Versions;
import io.lancetier.lake.schema.EmbeddedColumn;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Field;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParentCommand;

/** Prints rows. */
@Command(name = "scan", description = "Print a table's rows as JSON Lines.")
public final class ScanCommand implements Callable<Integer> {
  private static final int MOST_BATCH_ROWS = 1024;
  private static final int BATCH_BYTES = 8 << 20;
  private static final int SAMPLED_ROWS = 8;

  @SuppressWarnings("NullAway.Init") // picocli sets it.
  @ParentCommand
  private Invocation main;

  @Mixin private TableArguments table = new TableArguments();

  @Option(
      names = "--filter",
      paramLabel = "SQL",
      description = "A condition, such as \"id > 10 AND lang = 'en'\".")
  private @Nullable String filter;

  @Option(
      names = "--columns",
      paramLabel = "NAME",
      split = ",",
      description = "The columns to print. The default is all.")
  private List<String> columns = new ArrayList<>();

  @Option(
      names = "--limit",
      paramLabel = "N",
      description = "Print at most this many rows. The default is all.")
  private @Nullable Long limit;

  @Option(
      names = "--nearest",
      paramLabel = "COLUMN=V1,V2,..",
      description = "Order by distance from this vector, and add _distance.")
  private @Nullable String nearest;

  @Option(
      names = "--similar",
      paramLabel = "COLUMN=TEXT",
      description =
          "Order by distance from this text's vector, and add _distance. With --search, fuse both"
              + " rankings.")
  private @Nullable String similar;

  @Option(
      names = "--search",
      paramLabel = "COLUMN=WORDS",
      description =
          "Search the column's full-text index, best first, and add _score. Words in double quotes"
              + " are a phrase.")
  private @Nullable String search;

  @Option(
      names = "--version",
      paramLabel = "V",
      description = "Read this version: a number, a tag or a time. The default is the latest.")
  private @Nullable String version;

  @Mixin
  @SuppressWarnings("UnusedVariable")
  private HelpOptions help = new HelpOptions();

  @Option(names = "--no-index", description = "Use no index.")
  private boolean noIndex;

  @Override
  public Integer call() throws IOException {
    if (limit != null && limit < 0) {
      throw new UsageException("--limit must be 0 or more.");
    }
    if (search != null && (nearest != null || noIndex)) {
      throw new UsageException("--search goes with neither --nearest nor --no-index.");
    }
    if (similar != null && nearest != null) {
      throw new UsageException("Give --similar or --nearest, not both.");
    }
    TableOptions options = options();
    try (Snapshot latest = TableArguments.open(options)) {
      long rows =
          Stream.concat(Stream.ofNullable(limit), options.find(Property.READ_LIMIT).stream())
              .mapToLong(Number::longValue)
              .reduce(latest.countRows(), Math::min);
      print(latest, options, rows);
    }
    return 0;
  }

  private TableOptions options() {
    TableOptions given = table.options(main.console());
    if (given.followsChanges()) {
      throw new UsageException(
          "scan prints one version, so 'read.mode' must be snapshot. Flink SQL and LanceSource"
              + " follow a table's changes.");
    }
    if (nearest == null
        && similar == null
        && Stream.of(
                Property.VECTOR_METRIC,
                Property.VECTOR_PROBES,
                Property.VECTOR_REFINE,
                Property.VECTOR_EF)
            .anyMatch(given::isSet)) {
      throw new UsageException("The vector.* properties apply only with --nearest or --similar.");
    }
    if (!columns.isEmpty() && given.isSet(Property.READ_COLUMNS)) {
      throw new UsageException("Give --columns or 'read.columns', not both.");
    }
    if (version != null && Versions.isPinned(given)) {
      throw new UsageException("Give --version or a read.* property that names one, not both.");
    }
    if (version == null) {
      return given;
    }
    try (Snapshot named = Versions.open(table.existing(main.console()), version)) {
      return given.with(Map.of(Property.READ_VERSION.key(), Long.toString(named.version())));
    }
  }

  private void print(Snapshot latest, TableOptions options, long rows) throws IOException {
    int batchRows =
        Batches.rowsWithin(
            BATCH_BYTES,
            latest.rowBytes(new Scan(), SAMPLED_ROWS),
            Math.min(MOST_BATCH_ROWS, options.get(Property.READ_BATCH_SIZE)));
    Optional<List<String>> names = columns(latest, options);
    Supplier<Scan> projected =
        () -> names.map(new Scan()::columns).orElseGet(Scan::new).batchRows(batchRows);
    Optional<String> condition = condition(latest, options);
    UnaryOperator<Scan> filtered = scan -> condition.map(scan::filter).orElse(scan);
    RowPrinter printer = new RowPrinter(main.console().out());
    long wanted = search != null && similar != null ? RankFusion.depth(rows) : rows;
    // The engine takes a limit of 0 for none.
    int fetched = (int) Math.min(Math.max(1, wanted), Integer.MAX_VALUE / 16);
    Optional<Consumer<Scan>> byMeaning =
        Optional.ofNullable(similar)
            .map(query -> Searches.byMeaning(latest, options, query, fetched));
    if (search != null) {
      List<Hit> hits =
          Searches.byWords(latest, options, search, () -> filtered.apply(new Scan()), wanted);
      if (byMeaning.isPresent()) {
        Scan near = filtered.apply(new Scan()).limit(fetched);
        byMeaning.get().accept(near);
        hits =
            RankFusion.fuse(
                List.of(RankFusion.ranking(latest, near), hits.stream().map(Hit::id).toList()),
                rows);
      }
      printer.print(latest, hits, projected, batchRows);
      return;
    }
    Scan scan = filtered.apply(projected.get()).limit(Math.max(1, rows));
    byMeaning.ifPresent(ranking -> ranking.accept(scan));
    if (nearest != null) {
      Searches.byVector(latest, options, nearest, scan, fetched);
    }
    try (Batches batches = latest.scan(noIndex ? scan.withoutIndexes() : scan)) {
      if (rows > 0) {
        printer.print(batches);
      }
    }
  }

  private Optional<List<String>> columns(Snapshot latest, TableOptions options) {
    List<Field> fields = latest.schema().getFields();
    String origin = columns.isEmpty() ? "'read.columns'" : "--columns";
    return (columns.isEmpty() ? options.readColumns() : Optional.of(columns))
        .map(
            names ->
                names.stream()
                    .map(String::strip)
                    .distinct()
                    .filter(name -> search == null || !name.equals(Scan.SCORE))
                    .peek(name -> Searches.field(fields, name, origin))
                    .toList())
        .or(
            () ->
                Optional.of(
                        fields.stream()
                            .filter(field -> !EmbeddedColumn.isHidden(field))
                            .map(Field::getName)
                            .toList())
                    .filter(shown -> shown.size() < fields.size()));
  }

  /** Both {@code --filter} and {@code read.filter} must hold. */
  private Optional<String> condition(Snapshot latest, TableOptions options) {
    Optional<String> condition =
        Stream.concat(Stream.ofNullable(filter), options.find(Property.READ_FILTER).stream())
            .filter(sql -> !sql.isBlank())
            .map(sql -> FilterSql.of(sql, latest.schema()))
            .reduce((one, other) -> one + " AND " + other);
    try {
      condition.ifPresent(
          sql -> latest.scan(new Scan().filter(sql).withoutIndexes().limit(1)).close());
    } catch (EngineException e) {
      if (e.kind() == EngineException.Kind.DENIED) {
        throw e;
      }
      throw new UsageException(
          "%s\n  Check %s: text goes in 'single quotes', and names with capitals or spaces in `backticks`."
              .formatted(e.getMessage(), filter != null ? "--filter" : "read.filter"));
    }
    return condition;
  }
}
