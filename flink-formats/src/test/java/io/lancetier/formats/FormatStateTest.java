package io.lancetier.formats;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.engine.StoredJson;
import io.lancetier.formats.database.LogPosition;
import io.lancetier.formats.grow.FedColumns;
import io.lancetier.lake.schema.SourceNotes;
import io.lancetier.lake.testing.Checkout;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class FormatStateTest {
  private static <T> void check(String name, StoredJson<T> form, T value) throws IOException {
    Path file = Checkout.golden("flink-formats").resolve(name + "-1.json");
    if (Boolean.getBoolean("golden.write") && !Files.exists(file)) {
      Files.writeString(file, form.write(value));
    }
    assertThat(form.read(Files.readString(file))).isEqualTo(value);
  }

  @Test
  void theFirstFormatsAreReadUnchanged() throws IOException {
    check("fed-columns", FedColumns.JSON, new FedColumns(List.of("later")));
    LogPosition.Table table =
        new LogPosition.Table(
            16384,
            Map.of(1, "id", 3, "heading"),
            List.of(1),
            List.of(new SourceNotes.Rename("title", "heading")),
            7);
    check(
        "log-position",
        LogPosition.JSON,
        new LogPosition(
            "lance_tier_1",
            "epoch-1",
            "all",
            Map.of("lsn", 1L << 40),
            Map.of("public.docs", 2L),
            Map.of("public.docs", table),
            List.of("{}")));
  }
}
