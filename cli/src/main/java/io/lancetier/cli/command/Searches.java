package io.lancetier.cli.command;

import io.lancetier.cli.job.UsageException;
import io.lancetier.engine.Spelling;
import io.lancetier.engine.index.TextQuery;
import io.lancetier.engine.index.TextQuery.Hit;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.EmbedSpec;
import io.lancetier.lake.config.IndexSpec;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.model.Model;
import io.lancetier.lake.read.TextSearch;
import io.lancetier.lake.read.VectorSearch;
import io.lancetier.lake.schema.EmbeddedColumn;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;

/** The ways in which {@code scan} ranks rows, from the text of its flags. */
final class Searches {
  private Searches() {}

  /** Embeds the question with the model that has filled the column in this version. */
  static Consumer<Scan> byMeaning(Snapshot latest, TableOptions options, String query, int rows) {
    int equals = query.indexOf('=');
    if (equals < 1 || query.substring(equals + 1).isBlank()) {
      throw new UsageException("--similar takes COLUMN=TEXT, such as vector='a wine for fish'.");
    }
    String name = query.substring(0, equals);
    List<EmbeddedColumn> embedded = EmbeddedColumn.allOf(latest.schema());
    EmbeddedColumn column =
        EmbeddedColumn.named(latest.schema(), name)
            .orElseThrow(
                () ->
                    new UsageException(
                        "--similar needs a column that a model fills, and '%s' is none. %s"
                            .formatted(
                                name,
                                embedded.isEmpty()
                                    ? "Declare one with <column>.embed.from, or give a vector with"
                                        + " --nearest."
                                    : "Use '" + embedded.get(0).finalName() + "'.")));
    String model = column.source().model();
    EmbedSpec spec =
        options
            .reachableModel(name)
            .orElseThrow(
                () ->
                    new UsageException(
                        "--similar needs the model '%s', and a table does not store where that is. Add -o %s=URL."
                            .formatted(model, EmbedSpec.key(name, "endpoint"))));
    if (spec.model() != null && !model.equals(spec.model())) {
      throw new UsageException(
          "The column '%s' has vectors of the model '%s', and not of '%s'."
              .formatted(name, model, spec.model()));
    }
    float[] vector =
        new Model(spec, model, Searches.class.getClassLoader())
            .embed(query.substring(equals + 1), column.length());
    return scan -> VectorSearch.of(latest, name, options).nearest(scan, vector, rows);
  }

  static List<Hit> byWords(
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

  static void byVector(Snapshot latest, TableOptions options, String query, Scan scan, int rows) {
    int equals = query.lastIndexOf('=');
    if (equals < 1) {
      throw new UsageException("--nearest takes COLUMN=V1,V2,.., such as embedding=0.1,0.2,0.3.");
    }
    String column = query.substring(0, equals);
    Field field = field(latest.schema().getFields(), column, "--nearest");
    VectorSearch.of(latest, column, options)
        .nearest(scan, vector(query.substring(equals + 1), field), rows);
  }

  static Field field(List<Field> fields, String name, String flag) {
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
