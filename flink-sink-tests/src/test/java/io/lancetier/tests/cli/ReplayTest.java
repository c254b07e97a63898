package io.lancetier.tests.cli;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.lancetier.cli.Cli;
import io.lancetier.engine.LakeException;
import io.lancetier.engine.StoredJson;
import io.lancetier.lake.catalog.Alterations;
import io.lancetier.lake.testing.Faults;
import io.lancetier.lake.testing.Outside;
import io.lancetier.lake.testing.Tables;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.FloatingPointPrecision;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ReplayTest extends Loads {
  private static final String NARROW = "{id: BIGINT, n: TINYINT, note: STRING}";
  private static final String WIDE = "{id: BIGINT, n: INT, note: STRING}";

  private String format = "json";

  private Path job(String columns, String... more) throws IOException {
    return Files.writeString(
        dir.resolve("job.yaml"),
        """
        tables:
          - source: {connector: filesystem, path: in, format: %s}
            columns: %s
            sink: {path: t.lance, on_bad_row: dead_letter, dead_letter_path: dead.lance, maintenance.enabled: false}
        """
                .formatted(format, columns)
            + Stream.of(more).map(line -> "    " + line + "\n").collect(joining()));
  }

  /** Runs the job on these lines alone. */
  private void run(Path job, String... lines) throws IOException {
    file("in/rows." + format.replace("debezium-", ""), lines);
    Cli.run("run", job).ok();
  }

  private void widen() {
    new Alterations(table()).change(Field.nullable("n", new ArrowType.Int(32, true)));
  }

  private List<String> letters() {
    return Tables.rows(Tables.options(dir.resolve("dead.lance"))).stream()
        .map(row -> row.get("row").asText().replace('"', '\''))
        .toList();
  }

  private String replay(Path job, String... flags) throws IOException {
    JsonNode done =
        StoredJson.MAPPER
            .readTree(
                Cli.run(
                        Stream.concat(Stream.of("replay", job, "--json"), Stream.of(flags))
                            .toArray())
                    .ok()
                    .out())
            .at("/tables/0");
    return "%s landed, %s superseded, %s staying"
        .formatted(done.get("landed"), done.get("superseded"), done.get("staying"));
  }

  @Test
  void lettersThatPassLandOnceWhereverTheReplayDies() throws IOException {
    run(
        job(NARROW),
        "{'id':1,'n':1}",
        "{'id':2,'n':300}",
        "{'id':2,'n':300}",
        "{'id':3,'n':'many'}");
    assertThat(replay(job(NARROW))).isEqualTo("0 landed, 0 superseded, 3 staying");
    widen();
    Path job = job(WIDE);
    long version = Tables.version(table());
    assertThat(replay(job, "--dry-run")).isEqualTo("2 landed, 0 superseded, 1 staying");
    assertThat(Tables.version(table())).isEqualTo(version);

    try (Faults faults = new Faults(table())) {
      Runnable refuse =
          () -> {
            throw new LakeException("injected");
          };
      faults.before("commit rows", refuse).after("commit rows", refuse);
      assertThat(Cli.run("replay", job).err()).contains("injected");
      assertThat(rows()).hasSize(1);
      assertThat(Cli.run("replay", job).err()).contains("injected");
      assertThat(letters()).hasSize(3);
    }
    assertThat(replay(job)).isEqualTo("0 landed, 0 superseded, 1 staying");
    assertThat(rows())
        .containsExactly(
            "{'id':1,'n':1,'note':null}",
            "{'id':2,'n':300,'note':null}",
            "{'id':2,'n':300,'note':null}");
    assertThat(letters()).containsExactly("{'id':3,'n':'many'}");
  }

  @Test
  void aLetterReplacesAnOlderRowAndNeverANewerOne() throws IOException {
    Path job = job(NARROW, "primary_key: [id]");
    run(
        job,
        "{'id':1,'n':1}",
        "{'id':2,'n':1}",
        "{'id':3,'n':1}",
        "{'id':4,'n':1}",
        "{'id':6,'n':1}");
    run(
        job,
        IntStream.rangeClosed(1, 7)
            .mapToObj(id -> id == 7 ? "{'id':4,'n':2}" : "{'id':" + id + ",'n':300}")
            .toArray(String[]::new));
    run(job, "{'id':2,'n':3}", "{'id':6,'n':1}", "{'id':1,'n':301}");
    new Outside(table()).delete("id = 3");
    widen();
    assertThat(replay(job(WIDE, "primary_key: [id]")))
        .isEqualTo("3 landed, 3 superseded, 1 staying");
    assertThat(rows())
        .containsExactly(
            "{'id':1,'n':301,'note':null}",
            "{'id':2,'n':3,'note':null}",
            "{'id':4,'n':2,'note':null}",
            "{'id':5,'n':300,'note':null}",
            "{'id':6,'n':1,'note':null}");
    assertThat(letters()).containsExactly("{'id':4,'n':300}");
    assertThat(replay(job, "--force")).isEqualTo("1 landed, 0 superseded, 0 staying");
  }

  @Test
  void aRowThatLandsDuringTheReplayWins() throws IOException {
    run(job(NARROW, "primary_key: [id]"), "{'id':1,'n':300}", "{'id':2,'n':1}");
    widen();
    Path job = job(WIDE, "primary_key: [id]");
    file("newer.jsonl", "{'id':1,'note':'newer'}");
    try (Faults faults = new Faults(table())) {
      faults.before("commit rows", () -> load("newer.jsonl").ok());
      assertThat(replay(job)).isEqualTo("0 landed, 1 superseded, 0 staying");
    }
    assertThat(rows()).contains("{'id':1,'n':null,'note':'newer'}");
  }

  @Test
  void aCsvLetterIsReadByItsFilesHeader() throws IOException {
    format = "csv";
    run(job(NARROW), "note,n,id", "a,1,1", "b,300,2");
    widen();
    Files.move(dir.resolve("in/rows.csv"), dir.resolve("away"));
    assertThat(Cli.run("replay", job(WIDE)).out()).contains("whose header tells");
    Files.move(dir.resolve("away"), dir.resolve("in/rows.csv"));
    assertThat(replay(job(WIDE))).isEqualTo("1 landed, 0 superseded, 0 staying");
    assertThat(rows()).contains("{'id':2,'n':300,'note':'b'}");
  }

  @Test
  void aRecordGoesThroughTheQueryThatTheJobHasNow() throws IOException {
    run(
        job(NARROW, "primary_key: [id]"),
        "{'id':1,'n':1}",
        "{'id':2,'n':'many'}",
        "{'id':3,'n':'drop'}");
    String text = "{id: BIGINT, n: STRING, note: STRING}";
    assertThat(
            Cli.run(
                    "replay",
                    job(
                        text,
                        "primary_key: [id]",
                        "query: SELECT id, CAST(COUNT(*) AS TINYINT) AS n FROM source GROUP BY id"))
                .out())
        .contains("combines rows");
    assertThat(
            replay(
                job(
                    text,
                    "primary_key: [id]",
                    "query: SELECT id, TRY_CAST(n AS TINYINT) AS n, n AS note FROM source WHERE n"
                        + " <> 'drop'")))
        .isEqualTo("1 landed, 0 superseded, 0 staying");
    assertThat(rows())
        .containsExactly("{'id':1,'n':1,'note':null}", "{'id':2,'n':null,'note':'many'}");
    assertThat(letters()).isEmpty();
  }

  @Test
  void changeEventsAndRowsThatTheSinkRefusedLand() throws IOException {
    format = "debezium-json";
    Path job = job("{id: BIGINT, n: TINYINT, note: STRING NOT NULL}", "primary_key: [id]");
    run(
        job,
        "{'op':'c','after':{'id':1,'n':300,'note':'a'}}",
        "{'op':'c','after':{'id':2,'n':1,'note':null}}",
        "{'op':'c','after':{'id':3,'n':1,'note':'c'}}");
    widen();
    new Alterations(table()).change(Field.nullable("note", ArrowType.Utf8.INSTANCE));
    assertThat(replay(job(WIDE, "primary_key: [id]")))
        .isEqualTo("2 landed, 0 superseded, 0 staying");
    assertThat(rows())
        .containsExactly(
            "{'id':1,'n':300,'note':'a'}",
            "{'id':2,'n':1,'note':null}",
            "{'id':3,'n':1,'note':'c'}");
  }

  @Test
  void aMirrorsEventLandsOnceItsTableHasTheColumn() throws IOException {
    String source = "'source':{'db':'shop','table':'items','connector':'mysql'}";
    Path job =
        Files.writeString(
            dir.resolve("job.yaml"),
            """
            mirrors:
              - source: {connector: filesystem, path: in, format: debezium-json}
                primary_keys: {shop.items: [id]}
                sink: {warehouse: out, on_bad_row: dead_letter, dead_letter_path: dead.lance, maintenance.enabled: false}
            """);
    Cli.run(
            "sql",
            dir.resolve("out"),
            "CREATE DATABASE shop; CREATE TABLE shop.items (id BIGINT, PRIMARY KEY (id) NOT"
                + " ENFORCED)")
        .ok();
    run(
        job,
        "{'op':'c'," + source + ",'after':{'id':1}}",
        "{'op':'c'," + source + ",'after':{'id':2,'size':'xl'}}");
    Cli.run("sql", dir.resolve("out"), "ALTER TABLE shop.items ADD size STRING").ok();
    assertThat(Cli.run("sql", dir.resolve("out"), "CALL sys.replay('" + job + "')").ok().out())
        .contains("1 letter landed");
    assertThat(rows(Tables.options(dir.resolve("out/shop/items.lance"))))
        .containsExactly("{'id':1,'size':null}", "{'id':2,'size':'xl'}");
  }

  @ParameterizedTest
  @ValueSource(strings = {"DOUBLE", "DECIMAL(20, 2)"})
  void aWiderColumnIsNoChangeOfItsRows(String type) throws IOException {
    Path job = job(NARROW, "primary_key: [id]");
    run(job, "{'id':1,'n':20}");
    run(job, "{'id':1,'n':300}");
    long before = Tables.version(table());
    new Alterations(table())
        .change(
            Field.nullable(
                "n",
                type.equals("DOUBLE")
                    ? new ArrowType.FloatingPoint(FloatingPointPrecision.DOUBLE)
                    : new ArrowType.Decimal(20, 2, 128)));
    assertThat(Cli.run("changes", table().location(), "--from", before).ok().out()).isEmpty();
    assertThat(replay(job("{id: BIGINT, n: '" + type + "', note: STRING}", "primary_key: [id]")))
        .isEqualTo("1 landed, 0 superseded, 0 staying");
  }

  @Test
  void inferredColumnsOfCsvFollowTheTablesWiderType() throws IOException {
    Path job =
        Files.writeString(
            dir.resolve("job.yaml"),
            """
            tables:
              - source: {connector: filesystem, path: in, format: csv}
                sink: {path: t.lance, on_bad_row: dead_letter, dead_letter_path: dead.lance, maintenance.enabled: false}
            """);
    format = "csv";
    run(job, "id,n", "1,1");
    run(job, "id,n", "2,1.5");
    new Alterations(table())
        .change(Field.nullable("n", new ArrowType.FloatingPoint(FloatingPointPrecision.DOUBLE)));
    assertThat(replay(job)).isEqualTo("1 landed, 0 superseded, 0 staying");
    assertThat(rows()).containsExactly("{'id':1,'n':1}", "{'id':2,'n':1.5}");
  }

  @Test
  void aMendedLetterOfInferredJsonAddsItsNewField() throws IOException {
    Path job =
        Files.writeString(
            dir.resolve("job.yaml"),
            """
            tables:
              - source: {connector: filesystem, path: in, format: json}
                sink: {path: t.lance, on_bad_row: dead_letter, dead_letter_path: db/dead.lance, maintenance.enabled: false}
            """);
    run(job, "{'id':1,'n':1}");
    run(job, "{'id':2,'n':'many'}");
    Cli.run("sql", dir, "UPDATE db.dead SET `row` = '{\"id\":2,\"n\":2,\"extra\":\"hi\"}'").ok();
    assertThat(replay(job)).isEqualTo("1 landed, 0 superseded, 0 staying");
    assertThat(rows())
        .containsExactly("{'id':1,'n':1,'extra':null}", "{'id':2,'n':2,'extra':'hi'}");
  }
}
