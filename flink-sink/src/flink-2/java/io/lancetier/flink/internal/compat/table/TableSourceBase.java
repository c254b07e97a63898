package io.lancetier.flink.internal.compat.table;

import io.lancetier.flink.internal.query.NearestRows;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import org.apache.flink.table.api.config.VectorSearchRuntimeConfigOptions;
import org.apache.flink.table.connector.source.VectorSearchTableSource;
import org.apache.flink.table.connector.source.search.VectorSearchFunctionProvider;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.functions.VectorSearchFunction;

/** A SQL source that VECTOR_SEARCH can run on. */
public interface TableSourceBase extends VectorSearchTableSource {
  /** A search of the column at this position, with the call's options. */
  NearestRows nearestRows(int position, Map<String, String> options);

  @Override
  default VectorSearchRuntimeProvider getSearchRuntimeProvider(VectorSearchContext context) {
    Map<String, String> options = new HashMap<>(context.runtimeConfig().toMap());
    VectorSearchRuntimeConfigOptions.getSupportedOptions()
        .forEach(own -> options.remove(own.key()));
    return VectorSearchFunctionProvider.of(
        new Search(nearestRows(context.getSearchColumns()[0][0], options)));
  }

  /** What Flink calls for each input row. */
  final class Search extends VectorSearchFunction {
    private static final long serialVersionUID = 1L;
    private final NearestRows rows;

    Search(NearestRows rows) {
      this.rows = rows;
    }

    @Override
    public Collection<RowData> vectorSearch(int count, RowData query) {
      return rows.search(count, query.getArray(0));
    }

    @Override
    public void close() {
      rows.close();
    }
  }
}
