package io.lancetier.cli.command;

import io.lancetier.cli.job.UsageException;
import io.lancetier.engine.Spelling;
import io.lancetier.engine.filter.FilterSql;
import io.lancetier.engine.index.TextQuery;
import io.lancetier.engine.index.TextQuery.Hit;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.IndexSpec;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.read.TextSearch;
import io.lancetier.lake.read.VectorSearch;
import io.lancetier.lake.read.Versions;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.ArrowType;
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
      names = "--search",
      paramLabel = "COLUMN=WORDS",
      description =
          "Search the column's full-text index, best first, and add _score. Words in double quotes"
              + " are a phrase.")
  private @Nullable String search;

  @Option(
      names = "--version",
      paramLabel = "N",
      description = "Read this version of the table. The default is the latest.")
  private @Nullable Long version;

  // With a --version of its own, this command inherits none of the standard options.
  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      description = "Show this help message and exit.")
  @SuppressWarnings("UnusedVariable")
  private boolean help;

  @Option(names = "-V", versionHelp = true, description = "Print version information and exit.")
  @SuppressWarnings("UnusedVariable")
  private boolean release;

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
        && Stream.of(
                Property.VECTOR_METRIC,
                Property.VECTOR_PROBES,
                Property.VECTOR_REFINE,
                Property.VECTOR_EF)
            .anyMatch(given::isSet)) {
      throw new UsageException("The vector.* properties apply only with --nearest.");
    }
    if (!columns.isEmpty() && given.isSet(Property.READ_COLUMNS)) {
      throw new UsageException("Give --columns or 'read.columns', not both.");
    }
    if (version != null && Versions.isPinned(given)) {
      throw new UsageException("Give --version or a read.* property that names one, not both.");
    }
    return version == null
        ? given
        : given.with(Map.of(Property.READ_VERSION.key(), version.toString()));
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
    if (search != null) {
      List<Hit> hits = search(latest, options, search, () -> filtered.apply(new Scan()), rows);
      printer.print(latest, hits, projected, batchRows);
      return;
    }
    // The engine takes a limit of 0 for none.
    long fetched = Math.max(1, rows);
    Scan scan = filtered.apply(projected.get()).limit(fetched);
    if (nearest != null) {
      nearest(latest, options, nearest, scan, (int) Math.min(fetched, Integer.MAX_VALUE / 16));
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
                    .peek(name -> field(fields, name, origin))
                    .toList());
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

  private static List<Hit> search(
      Snapshot latest, TableOptions options, String query, Supplier<Scan> scans, long rows) {
    int equals = query.indexOf('=');
    String words = query.substring(equals + 1).strip();
    if (equals < 1 || words.isEmpty()) {
      throw new UsageException("--search takes COLUMN=WORDS, such as text='red wine'.");
    }
    String column = query.substring(0, equals);
    field(latest.schema().getFields(), column, "--search");
    if (rows == 0) {
      return List.of();
    }
    String cure =
        "Build it with: lance-tier maintain %s -o %s=inverted"
            .formatted(latest.table(), IndexSpec.key(column, "type"));
    TextSearch index =
        TextSearch.of(latest, column, options)
            .orElseThrow(
                () ->
                    new UsageException(
                        "--search needs a full-text index on '" + column + "'. " + cure));
    boolean phrase = words.matches("\"[^\"]+\"");
    if (phrase && !index.findsPhrases()) {
      throw new UsageException(
          "A phrase needs an index with positions. %s -o %s=true"
              .formatted(cure, IndexSpec.key(column, "with_position")));
    }
    return index.find(
        new TextQuery(phrase ? words.substring(1, words.length() - 1) : words, phrase),
        scans,
        rows);
  }

  private static void nearest(
      Snapshot latest, TableOptions options, String query, Scan scan, int rows) {
    int equals = query.lastIndexOf('=');
    if (equals < 1) {
      throw new UsageException("--nearest takes COLUMN=V1,V2,.., such as embedding=0.1,0.2,0.3.");
    }
    String column = query.substring(0, equals);
    Field field = field(latest.schema().getFields(), column, "--nearest");
    VectorSearch.of(latest, column, options)
        .nearest(scan, vector(query.substring(equals + 1), field), rows);
  }

  private static Field field(List<Field> fields, String name, String flag) {
    return Fields.atPath(fields, name)
        .orElseThrow(
            () ->
                new UsageException(
                    flag
                        + " names '"
                        + name
                        + "', which is not a column."
                        + Spelling.suggest(name, Fields.names(fields))));
  }

  private static float[] vector(String text, Field field) {
    if (!(field.getType() instanceof ArrowType.FixedSizeList type)
        || !(Fields.element(field).getType() instanceof ArrowType.FloatingPoint)) {
      throw new UsageException(
          "--nearest needs a vector of floats, but column '"
              + field.getName()
              + "' is "
              + Fields.describe(field)
              + ".");
    }
    String[] parts = text.strip().replaceAll("^\\[|]$", "").split(",", -1);
    if (parts.length != type.getListSize()) {
      throw new UsageException(
          "--nearest has "
              + parts.length
              + " values, but column '"
              + field.getName()
              + "' has "
              + type.getListSize()
              + ".");
    }
    float[] vector = new float[parts.length];
    for (int i = 0; i < parts.length; i++) {
      vector[i] = org.apache.commons.lang3.math.NumberUtils.toFloat(parts[i], Float.NaN);
      if (!Float.isFinite(vector[i])) {
        throw new UsageException("--nearest has '" + parts[i] + "', which is not a finite number.");
      }
    }
    return vector;
  }
}
