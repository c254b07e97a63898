package io.lancetier.tests.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.cli.Cli;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Loads what pyarrow writes, and has pylance compare the table with it. */
@Tag("e2e")
class ParquetTest {
  private static final String TABLE =
      """
      import datetime as dt, decimal as d, pyarrow.parquet as pq
      table = pa.table({
        "id": pa.array([1, 2, 3]), "tiny": pa.array([-128, None, 1], pa.int8()), "u32": pa.array([2**32 - 1, 0, None], pa.uint32()),
        "u64": pa.array([2**64 - 1, 0, None], pa.uint64()), "f": pa.array([0.5, None, -1], pa.float32()), "x": [1e300, None, 0.1],
        "flag": [True, None, False], "text": ["é😀", "", None], "kind": pa.array(["a", "b", "a"]).dictionary_encode(), "raw": [b"\\xff", b"", None],
        "price": pa.array([d.Decimal("-1.25"), None, d.Decimal("10")], pa.decimal128(30, 2)), "day": [dt.date(1, 1, 1), dt.date(9999, 12, 31), None],
        "at": [dt.datetime(1969, 12, 31, 23, 59, 59, 999999), None, dt.datetime(2026, 1, 1)],
        "utc": pa.array([0, -1, None], pa.timestamp("ms", "UTC")), "v": pa.array([[1, 2], [3, 4], None], pa.list_(pa.float32())),
        "tags": [["a", None], [], None], "deep": [{"a": [{"b": 1}], "c": "x"}, {"a": [], "c": None}, None]})
      """;

  @TempDir Path dir;

  @Test
  void everyTypeInEveryCodec() throws Exception {
    Tools.python(
        dir,
        TABLE
            + """
            import gzip, os
            os.mkdir(sys.argv[1])
            for codec in ["none", "snappy", "gzip", "zstd", "lz4", "brotli"]:
                pq.write_table(table, f"{sys.argv[1]}/{codec}.parquet", compression=codec, row_group_size=2, data_page_version="2.0" if codec == "zstd" else "1.0")
            open(f"{sys.argv[1]}/z.parquet.gz", "wb").write(gzip.compress(open(f"{sys.argv[1]}/none.parquet", "rb").read()))
            """,
        dir.resolve("in"));
    assertThat(
            Cli.run("load", dir.resolve("in"), dir.resolve("t"), "-o", "file_format_version=2.1")
                .ok()
                .err())
        .contains("v.arrow.fixed-size-list.size: 2", "u64: DECIMAL(20, 0)");
    assertThat(
            Tools.python(
                dir,
                TABLE
                    + """
                    rows = lance.dataset(sys.argv[1]).to_table().to_pylist()
                    print([row for row, wanted in zip(rows, table.to_pylist() * 7) if row != wanted], len(rows))
                    """,
                dir.resolve("t")))
        .isEqualTo("[] 21");
  }

  @Test
  void declaredColumnsAreCastStrictly() throws Exception {
    Tools.python(
        dir,
        """
        import datetime as dt, pyarrow.parquet as pq
        pq.write_table(pa.table({"n": [1, 300], "other": [1, 2], "a.b": [dt.time(1, 2, 3, 4)] * 2, "at": [dt.datetime(2001, 2, 3, 4, 5)] * 2,
          "m": pa.array([[("k", 1)], []], pa.map_(pa.string(), pa.int64()))}), sys.argv[1], use_deprecated_int96_timestamps=True)
        """,
        dir.resolve("in.parquet"));
    Cli.run(
            "run",
            Files.writeString(
                dir.resolve("job.yaml"),
                """
                tables:
                  - source: {connector: filesystem, path: in.parquet, format: parquet}
                    columns: {n: TINYINT, a_b: STRING, at: TIMESTAMP(3), m: 'MAP<STRING, STRING>'}
                    sink: {path: t, on_bad_row: dead_letter, dead_letter_path: dead}
                """))
        .ok();
    assertThat(Cli.run("scan", dir.resolve("t")).ok().out().replace("\"", ""))
        .contains("{n:1,a_b:01:02:03.000004,at:2001-02-03T04:05:00,m:", "k")
        .hasLineCount(1);
    assertThat(Cli.run("scan", dir.resolve("dead")).ok().out())
        .contains("'300' overflows", "in.parquet, row 2");
  }

  @Test
  void aHiveFolderWithFarDatesAndChangingSchemasIsOneTable() throws Exception {
    Tools.python(
        dir,
        """
        import datetime as dt, os, pyarrow.parquet as pq
        def write(folder, columns, **how):
            os.makedirs(f"in/{folder}")
            pq.write_table(pa.table(columns), f"in/{folder}/part-0.parquet", use_deprecated_int96_timestamps=True, store_schema=False, **how)
        write("day=2026-01-01", {"n": pa.array([1], pa.int32()), "at": [dt.datetime(9999, 12, 31, 23, 59, 59, 999999)], "l": [[1, None]]}, use_compliant_nested_type=False)
        write("day=2026-01-02", {"more": ["x"], "n": [2**40], "at": [dt.datetime(1, 1, 1)], "l": [[2]]})
        """);
    Cli.run("load", dir.resolve("in"), dir.resolve("t")).ok();
    assertThat(Cli.run("scan", dir.resolve("t")).ok().out().replace("\"", "").lines())
        .containsExactlyInAnyOrder(
            "{n:1,at:9999-12-31T23:59:59.999999,l:[1,null],more:null,day:2026-01-01}",
            "{n:1099511627776,at:0001-01-01T00:00:00,l:[2],more:x,day:2026-01-02}");
  }
}
