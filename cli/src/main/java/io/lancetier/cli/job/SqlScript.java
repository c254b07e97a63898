package io.lancetier.cli.job;

import io.lancetier.engine.store.TableLocation;
import io.lancetier.flink.SinkRows;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.ResultKind;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.internal.TableEnvironmentInternal;
import org.apache.flink.table.api.internal.TableResultInternal;
import org.apache.flink.table.catalog.CatalogDescriptor;
import org.apache.flink.table.catalog.exceptions.CatalogException;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.operations.ModifyOperation;
import org.apache.flink.table.operations.Operation;
import org.apache.flink.table.operations.QueryOperation;
import org.apache.flink.table.operations.command.SetOperation;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.util.CloseableIterator;

/** The statements of the command {@code sql}. */
public record SqlScript(List<SqlText> statements) {
  /** A comment, a quoted text or name, or any other character. */
  private static final Pattern TOKEN =
      Pattern.compile(
          "(?s)(?<comment>--[^\\n"
              + "]*+|/\\*(?!\\+).*?\\*/)|'[^']*+'|`[^`]*+`|\"[^\"]*+\"|[^-/;'`\"]++|.");

  public static SqlScript of(String text) {
    List<SqlText> statements = new ArrayList<>();
    StringBuilder next = new StringBuilder();
    for (Matcher token = TOKEN.matcher(text + "\n;"); token.find(); ) {
      if (!token.group().equals(";")) {
        next.append(token.group("comment") == null ? token.group() : " ");
      } else if (!next.toString().isBlank()) {
        statements.add(
            new SqlText(next.toString().strip(), "statement " + (statements.size() + 1)));
        next.setLength(0);
      }
    }
    if (statements.isEmpty()) {
      throw new UsageException("Give a statement, as an argument or on standard input.");
    }
    return new SqlScript(statements);
  }

  public String hideSecrets(String text) {
    String hidden = text;
    for (SqlText statement : statements) {
      hidden = TableLocation.hideSecrets(hidden, statement.options().values());
    }
    return hidden;
  }

  /** Runs them in a catalog with these options, until one fails. */
  public void run(
      TableEnvironment session, String catalog, Map<String, String> options, PrintStream out)
      throws Exception {
    explained(
        new JobFile.Section(options, Map.of(), "the warehouse"),
        () -> {
          session.createCatalog(
              catalog, CatalogDescriptor.of(catalog, Configuration.fromMap(options)));
          session.useCatalog(catalog);
          return true;
        });
    for (SqlText statement : statements) {
      Operation operation = explained(statement.options(), () -> statement.parse(session));
      if (operation instanceof SetOperation set && set.getKey().isPresent()) {
        session.getConfig().set(set.getKey().get(), set.getValue().orElse(""));
      } else {
        print(
            explained(
                statement.options(),
                () -> ((TableEnvironmentInternal) session).executeInternal(operation)),
            operation,
            out);
      }
    }
  }

  /** Flink wraps a catalog's or a procedure's refusal in words that say nothing. */
  private static <T> T explained(JobFile.Section place, Supplier<T> step) {
    return Refusals.blame(
        place,
        () -> {
          try {
            return step.get();
          } catch (RuntimeException e) {
            for (Throwable cause : ExceptionUtils.getThrowableList(e)) {
              if (cause instanceof RuntimeException own
                  && own.getClass().getName().startsWith("io.lancetier.")) {
                throw own;
              }
            }
            Throwable root = ExceptionUtils.getRootCause(e);
            if (root instanceof CatalogException
                || root instanceof IllegalArgumentException
                || root.getClass().getSimpleName().endsWith("ExistException")) {
              throw place.error(String.valueOf(root.getMessage()));
            }
            throw e;
          }
        });
  }

  /**
   * What is no query and has one column, such as a procedure's report, is printed as plain lines.
   */
  private static void print(TableResultInternal result, Operation operation, PrintStream out)
      throws Exception {
    if (result.getResultKind() == ResultKind.SUCCESS
        || (operation instanceof ModifyOperation && result.getJobClient().isPresent())) {
      out.println("OK");
      return;
    }
    RowType type = (RowType) result.getResolvedSchema().toSourceRowDataType().getLogicalType();
    boolean plain =
        !(operation instanceof QueryOperation)
            && type.getFieldCount() == 1
            && type.getTypeAt(0).is(LogicalTypeFamily.CHARACTER_STRING);
    try (CloseableIterator<RowData> rows = result.collectInternal()) {
      while (!out.checkError() && rows.hasNext()) {
        RowData row = rows.next();
        out.println(
            plain && !row.isNullAt(0) ? row.getString(0).toString() : SinkRows.toJson(row, type));
      }
    }
  }
}
