package io.lancetier.cli.command;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.core.JsonGenerator;
import io.lancetier.engine.index.TextQuery.Hit;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.schema.ArrowJson;
import io.lancetier.lake.schema.JsonOutput;
import java.io.BufferedWriter;
import java.io.IOException;
import java.io.OutputStreamWriter;
import java.io.PrintStream;
import java.io.StringWriter;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.UInt8Vector;

/** Prints rows as JSON Lines. After an error on the stream, it reads no further. */
record RowPrinter(PrintStream out) {
  void print(Batches batches) throws IOException {
    try (JsonGenerator json =
        JsonOutput.generator(new BufferedWriter(new OutputStreamWriter(out, UTF_8)))) {
      ArrowJson values = new ArrowJson(json, batches.dictionaries());
      while (!out.checkError() && batches.next()) {
        for (int row = 0; row < batches.batch().getRowCount(); row++) {
          values.writeObject(batches.batch().getFieldVectors(), row);
          json.writeRaw('\n');
        }
      }
    }
  }

  /** Prints the columns of {@code scans} for each hit, in their order and with their scores. */
  void print(Snapshot snapshot, List<Hit> hits, Supplier<Scan> scans, int pageRows)
      throws IOException {
    for (int from = 0; from < hits.size() && !out.checkError(); from += pageRows) {
      List<Hit> page = hits.subList(from, Math.min(hits.size(), from + pageRows));
      Map<Long, String> rows = fetch(snapshot, page, scans.get());
      StringBuilder lines = new StringBuilder();
      for (Hit hit : page) {
        String row = requireNonNull(rows.get(hit.id()));
        lines
            .append(row, 0, row.length() - 1)
            .append(row.equals("{}") ? "" : ",")
            .append("\"" + Scan.SCORE + "\":" + hit.score() + "}\n");
      }
      out.print(lines);
    }
  }

  private static Map<Long, String> fetch(Snapshot snapshot, List<Hit> page, Scan scan)
      throws IOException {
    Map<Long, String> rows = new HashMap<>();
    try (Batches batches = snapshot.scan(scan.rows(page.stream().map(Hit::id).toList()))) {
      while (batches.next()) {
        UInt8Vector ids = (UInt8Vector) batches.batch().getVector(Scan.ID);
        List<FieldVector> columns =
            batches.batch().getFieldVectors().stream()
                .filter(column -> !column.getName().equals(Scan.ID))
                .toList();
        for (int row = 0; row < batches.batch().getRowCount(); row++) {
          StringWriter text = new StringWriter();
          try (JsonGenerator json = JsonOutput.generator(text)) {
            new ArrowJson(json, batches.dictionaries()).writeObject(columns, row);
          }
          rows.put(ids.get(row), text.toString());
        }
      }
    }
    return rows;
  }
}
