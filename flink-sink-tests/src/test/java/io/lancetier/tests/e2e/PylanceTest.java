package io.lancetier.tests.e2e;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lancetier.cli.Cli;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.maintenance.Maintainer;
import io.lancetier.lake.testing.Outside;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.testing.TestSink;
import io.lancetier.tests.sql.Sql;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.flink.table.api.TableEnvironment;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Tables shared with Lance's Python package. */
@Tag("e2e")
class PylanceTest {
  @TempDir Path dir;

  @Test
  void filtersAreRightBeforeAndAfterCatchUp() throws Exception {
    TableOptions table =
        Tables.options(
            dir.resolve("t"),
            "file_format_version",
            "2.1",
            "index.id.type",
            "btree",
            "index.tag.type",
            "bitmap",
            "compaction.max_reuse_entries",
            "4");
    Tables.appendFragments(table, 0, 7, 100);
    Tables.maintain(table);
    new Outside(table).delete("id % 4 = 0");
    for (int entries : List.of(1, 0)) {
      assertThat(Tables.maintainer(table).runCycle(entries == 0))
          .isEqualTo(Maintainer.Outcome.DONE);
      assertThat(Tables.report(table).reuseIndexEntries()).isEqualTo(entries);
      assertThat(Tools.idsByPylance(dir, table, "id >= 150 AND tag = 't1'"))
          .isEqualTo(
              Tables.range(150, 700).stream().filter(id -> id % 5 == 1 && id % 4 != 0).toList());
    }
    assertThat(
            Tools.python(
                dir,
                "print('ScalarIndexQuery' in lance.dataset(sys.argv[1]).scanner(filter='id ="
                    + " 7').explain_plan())",
                table.location()))
        .isEqualTo("True");
  }

  @Test
  void aTableWithADictionaryIsMaintainedAndScannedButNotWritten() throws Exception {
    Tools.python(
        dir,
        """
        for i in range(8):
            table = lance.write_dataset(pa.table({"kind": pa.array(["k%d" % i]).dictionary_encode(), "id": [i]}), "t.lance", mode="append")
        table.create_scalar_index("id", "BTREE")
        """);
    TableOptions table = Tables.options(dir.resolve("t.lance"));
    assertThat(Cli.run("maintain", table.location()).ok().out()).contains("1 fragment, 1 index");
    assertThat(Cli.run("scan", table.location(), "--filter", "id = 3").ok().out())
        .isEqualTo("{\"kind\":\"k3\",\"id\":3}\n");
    assertThat(Tools.idsByPylance(dir, table, "id > 5")).containsExactly(6L, 7L);
    assertThatThrownBy(() -> TestSink.start(table)).hasMessageContaining("dictionary column");
  }

  @Test
  void aCatalogReadsForeignTypesAsTheNearestOfFlinks() throws Exception {
    Tools.python(
        dir,
        """
        import numpy as np, decimal
        columns = {name: pa.array([2 ** bits - 1, None], getattr(pa, "uint%d" % bits)()) for name, bits in [("u8", 8), ("u16", 16), ("u32", 32), ("u64", 64)]}
        columns["half"] = pa.array(np.array([1.5, -2], np.float16))
        columns["kind"] = pa.array(["b", None]).dictionary_encode()
        columns["halves"] = pa.FixedSizeListArray.from_arrays(pa.array(np.array([1, 2, 3, 4], np.float16)), 2)
        columns["texts"] = pa.array([["x", None], None], pa.large_list(pa.large_string()))
        columns["huge"] = pa.array([decimal.Decimal(1), None], pa.decimal256(50, 0))
        lance.write_dataset(pa.table(columns), "db/t.lance", enable_stable_row_ids=True)
        """);
    TableEnvironment sql = Sql.batch();
    sql.executeSql("CREATE CATALOG lake WITH ('type' = 'lance', 'warehouse' = '" + dir + "')");
    assertThat(Sql.run(sql, "SELECT * FROM lake.db.t"))
        .containsExactly(
            "255, 65535, 4294967295, 18446744073709551615, 1.5, b, [1.0, 2.0], [x, null]",
            "null, null, null, null, -2.0, null, [3.0, 4.0], null");
    assertThat(Sql.run(sql, "SELECT u8 FROM lake.db.t WHERE u32 > -1 AND u64 > 5 AND kind = 'b'"))
        .containsExactly("255");
  }

  @Test
  void aPythonTableTakesRowsAndMaintenance() throws Exception {
    Tools.python(
        dir,
        """
        schema = pa.schema([("vector", pa.list_(pa.float32(), 2)), ("kind", pa.string()), ("text", pa.large_string()),
                            ("at", pa.timestamp("ns", "Europe/Oslo")), ("words", pa.list_(pa.field("element", pa.string()))), ("id", pa.int64())])
        for i in range(8):
            row = {"vector": [i, 0.5], "kind": "python", "text": "old", "at": 0, "words": [], "id": i}
            table = lance.write_dataset(pa.Table.from_pylist([row], schema), "t.lance", mode="append")
        table.create_scalar_index("id", "BTREE")
        """);
    Files.writeString(
        dir.resolve("in.jsonl"),
        "{\"id\": 8, \"text\": \"new\", \"at\": \"2026-01-01T12:00:00.123Z\", \"words\": [\"a\","
            + " null], \"vector\": [1.5, 2.5]}");
    Cli.run(
            "run",
            Files.writeString(
                dir.resolve("job.yaml"),
                """
                tables:
                  - source: {connector: filesystem, path: in.jsonl, format: json}
                    columns: {id: BIGINT, text: STRING, at: TIMESTAMP_LTZ(3), words: ARRAY<STRING>, vector: ARRAY<FLOAT>}
                    sink: {path: t.lance}
                """))
        .ok();
    TableOptions table = Tables.options(dir.resolve("t.lance"));
    assertThat(Tables.report(table).fragments()).isEqualTo(2);
    assertThat(Tools.idsByPylance(dir, table, "id > 5")).containsExactly(6L, 7L, 8L);
    assertThat(
            Tools.python(
                dir,
                "row = lance.dataset('t.lance').to_table(filter='id = 8').to_pylist()[0];"
                    + " print(*row.values())"))
        .isEqualTo("[1.5, 2.5] None new 2026-01-01 13:00:00.123000+01:00 ['a', None] 8");
    assertThat(Cli.run("scan", table.location(), "--filter", "id = 1").ok().out())
        .contains("\"kind\":\"python\"");
  }
}
