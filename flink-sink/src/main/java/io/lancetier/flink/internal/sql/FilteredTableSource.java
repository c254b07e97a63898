package io.lancetier.flink.internal.sql;

import java.util.List;
import org.apache.flink.table.connector.source.abilities.SupportsFilterPushDown;
import org.apache.flink.table.expressions.ResolvedExpression;

/**
 * The source that takes filters, which is every one but a DELETE's or an UPDATE's: see {@link
 * TrimmedLists}.
 */
final class FilteredTableSource extends LanceTableSource implements SupportsFilterPushDown {
  FilteredTableSource(SqlTable table) {
    super(table);
  }

  @Override
  LanceTableSource fresh(SqlTable of) {
    return new FilteredTableSource(of);
  }

  @Override
  public Result applyFilters(List<ResolvedExpression> filters) {
    FilterPushDown.Split split = take(filters);
    return Result.of(split.accepted(), split.remaining());
  }
}
