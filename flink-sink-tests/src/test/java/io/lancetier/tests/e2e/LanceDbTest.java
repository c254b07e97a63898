package io.lancetier.tests.e2e;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.cli.Cli;
import io.lancetier.lake.maintenance.TableReport;
import io.lancetier.lake.testing.Tables;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A current LanceDB as the reader and the indexer of a sink's table. */
@Tag("e2e")
class LanceDbTest extends WithLanceDb {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          id           | btree()                          |
          tag          | bitmap()                         |
          labels       | labelList()                      |
          text words   | fts()                            |
          text words   | fts({withPosition: true, baseTokenizer: 'whitespace'}) |
          labels words | fts()                            |
          vector       | ivfFlat()                        |
          vector       | ivfPq({numSubVectors: 8})        |
          vector       | hnswPq({numSubVectors: 8})       |
          vector       | hnswSq()                         |
          vector       | ivfRq()                          | RaBitQ
          text         | fm()                             | does not know its type
          text words   | fts({baseTokenizer: 'icu'})      | icu
          """)
  void anIndexOfLanceDbIsMaintainedOrLeftAloneAndStaysRight(
      String queries, String index, String reason) throws Exception {
    start();
    lanceDb("table.createIndex('%s', {config: Index.%s})".formatted(queries.split(" ")[0], index));
    for (int round = 1; round <= 2; round++) {
      long step = round;
      change(
          Tables.range(0, 800).stream().filter(id -> id % 4 == step + 1).toList(),
          round == 1 ? 1 : -1);
      change(Tables.range(700 + 100 * round, 800 + 100 * round), 0);
      maintainer().runToCompletion();
    }
    TableReport report = Tables.report(table);
    TableReport.Index found = report.indexes().get(0);
    if (reason == null) {
      assertThat(found.reason()).isNull();
      assertThat(found.indexedRows()).isEqualTo(model.size());
      assertThat(report.deletedRows()).isZero();
    } else {
      assertThat(found.reason()).contains(reason);
      assertThat(found.indexedRows()).isEqualTo(400);
    }
    checkQueriesOn(queries);
    assertThat(
            lanceDb(
                "table.indexStats('%s').then(stats => stats.numIndexedRows)"
                    .formatted(found.name())))
        .isEqualTo("" + found.indexedRows());
  }

  @Test
  void anIndexThatTheSdkHidesIsCarriedThroughCommitsAndMaintenance() throws Exception {
    start("index.id.type", "btree");
    lanceDb("table.createIndex('text', {config: Index.fts({blockSize: 256})})");
    for (long id = 795; id < 900; id += 10) {
      change(Tables.range(id, id + 10), 1);
    }
    Cli.run("maintain", table.location()).ok();
    assertThat(Cli.run("inspect", table.location()).ok().out())
        .contains("text_idx", "not maintained");
    assertThat(lanceDb("table.indexStats('text_idx').then(stats => stats.numIndexedRows)"))
        .isEqualTo("795");
    checkQueriesOn("text words");

    lanceDb("table.optimize({cleanupOlderThan: new Date()})");
    change(List.of(3L), -1);
    checkQueriesOn("text words");
    checkQueriesOn("id");
  }

  @Test
  void itsTablesWithBlobsAndWithJsonAreCompacted() throws Exception {
    Tools.node(
        dir,
        "lancedb",
        """
        const {Schema, Field, Int32} = require('apache-arrow'), db = await lancedb.connect('.');
        const create = (name, column) => db.createEmptyTable(name, new Schema([new Field('id', new Int32()), column]));
        const blobs = await create('t', lancedb.blob('v')), json = await create('j', lancedb.makeJsonField('v'));
        for (let id = 0; id < 9; id++) {
          await blobs.add([{id, v: Buffer.alloc(id === 1 ? 0 : 100000 * id + 1, id)}]);
          await json.add([{id, v: id === 3 ? null : JSON.stringify({n: id})}]);
        }
        """);
    assertThat(Cli.run("maintain", dir.resolve("t.lance"), "-o", "index.id.type=btree").ok().out())
        .contains("1 fragment, 1 index");

    assertThat(
            lanceDb(
                "table.query().withRowId().toArray().then(rows => table.fetchBlobs('v',"
                    + " rows.map(row => row._rowid))).then(blobs => blobs.slice(0, 3).map(blob =>"
                    + " blob.length))"))
        .isEqualTo("[1,0,200001]");

    assertThat(Cli.run("maintain", dir.resolve("j.lance")).ok().out()).contains("1 fragment,");
    assertThat(
            lanceDb(
                "lancedb.connect('.').then(db => db.openTable('j')).then(json =>"
                    + " json.countRows(`json_get_int(v, 'n') > 1`))"))
        .isEqualTo("6");
  }

  @Test
  void aBTreeOfAnOldLanceDbIsBuiltAgainToTakeNewRows() throws Exception {
    Tools.node(
        dir,
        "lancedb-0.14",
        """
        const rows = Array.from({length: 20}, (_, id) => ({id}));
        await (await (await lancedb.connect('.')).createTable('t', rows)).createIndex('id');
        """);
    Files.writeString(dir.resolve("in.jsonl"), "{\"id\": 20}");
    Cli.run(
            "run",
            Files.writeString(
                dir.resolve("job.yaml"),
                """
                tables:
                  - source: {connector: filesystem, path: in.jsonl, format: json}
                    columns: {id: DOUBLE}
                    sink: {path: t.lance}
                """))
        .ok();
    assertThat(Tables.report(Tables.options(dir.resolve("t.lance"))).indexes())
        .singleElement()
        .matches(index -> index.indexedRows() == 21);
    assertThat(lanceDb("where('id > 18')")).isEqualTo("[19,20]");
  }

  @Test
  void aTableWithoutRowCountsIsScannedWholeAndOtherwiseRefused() throws Exception {
    Tools.node(
        dir,
        "vectordb-0.2",
        """
        const rows = Array.from({length: 20}, (_, id) => ({id, vector: [id, 0]}));
        await (await (await lancedb.connect('.')).createTable('t', rows)).delete('id < 3');
        """);
    assertThat(Cli.run("scan", dir.resolve("t.lance")).ok().out()).hasLineCount(17);
    for (String command : List.of("inspect", "maintain")) {
      assertThat(Cli.run(command, dir.resolve("t.lance")).err()).contains("Lance 0.8 or older");
    }
  }

  @Test
  void anEmbeddingThatLanceDbBackfilledOutlastsUpdatesUnlessTheyClear() throws Exception {
    String job =
        """
        tables:
          - source: {connector: filesystem, path: in.jsonl, format: json}
            columns: {id: BIGINT NOT NULL, views: INT}
            primary_key: [id]
            sink: {path: t.lance%s}
        """;
    Files.writeString(
        dir.resolve("in.jsonl"), "{\"id\": 1, \"views\": 1}\n{\"id\": 2, \"views\": 1}");
    Cli.run("run", Files.writeString(dir.resolve("job.yaml"), job.formatted(""))).ok();
    lanceDb(
        "table.addColumns([{name: 'vector', valueSql: `arrow_cast(make_array(id, 1),"
            + " 'FixedSizeList(2, Float32)')`}])");
    String nearest =
        "table.vectorSearch([2, 1]).limit(1).toArray().then(rows => rows.map(row =>"
            + " [Number(row.id), row.views]))";

    Files.writeString(dir.resolve("in.jsonl"), "{\"id\": 2, \"views\": 7}");
    Cli.run("run", Files.writeString(dir.resolve("job.yaml"), job.formatted(""))).ok();
    assertThat(lanceDb(nearest)).isEqualTo("[[2,7]]");

    Cli.run(
            "run",
            Files.writeString(dir.resolve("job.yaml"), job.formatted(", missing_columns: clear")))
        .ok();
    assertThat(lanceDb(nearest)).isEqualTo("[[1,1]]");
  }

  @Test
  void phrasesAndALanguageHoldThroughUpsertsAndCompaction(@TempDir Path folder) throws Exception {
    Path table = folder.resolve("notes.lance");
    for (int round = 0; round < 3; round++) {
      int changed = round;
      Files.writeString(
          folder.resolve("in.csv"),
          IntStream.range(0, 600)
              .filter(id -> id % 3 >= changed)
              .mapToObj(
                  id ->
                      id
                          + ","
                          + List.of("roten Häuser", "Häuser roten", "grüne Bäume").get(changed))
              .collect(joining("\n", "id,text\n", "")));
      Cli.run(
              "load",
              folder.resolve("in.csv"),
              table,
              "--key",
              "id",
              "-o",
              "index.text.type=inverted",
              "-o",
              "index.text.with_position=true",
              "-o",
              "index.text.language=German")
          .ok();
    }
    assertThat(Cli.run("inspect", table).ok().out()).contains("1 fragment");
    assertThat(
            Tools.node(
                folder,
                "lancedb",
                """
                const table = await (await lancedb.connect(args[0])).openTable('notes');
                const found = async query => (await table.query().fullTextSearch(query).limit(1000).toArray()).map(row => Number(row.id) % 3);
                const results = [await found(new lancedb.PhraseQuery('rotes Haus', 'text')), await found('Haus'), await found('Baum')];
                console.log(results.map(ids => ids.length + ':' + [...new Set(ids)].sort()).join(' '));
                """,
                folder))
        .isEqualTo("200:0 400:0,1 200:2");
  }

  @ParameterizedTest
  @ValueSource(strings = {"auto", "none", "lz4", "zstd"})
  void oldAndNewReadersTakeEveryCompression(String codec, @TempDir Path folder) throws Exception {
    Path input =
        Files.writeString(
            folder.resolve("in.csv"),
            IntStream.range(0, 30_000)
                .mapToObj(
                    id ->
                        "%d,%s,word %d,\"[\"\"a\"\"]\",the note of row %1$d"
                            .formatted(id, java.time.Instant.ofEpochSecond(id), id % 700))
                .collect(joining("\n", "id,at,text,tags,note\n", "")));
    Cli.run("load", input, folder.resolve("t.lance"), "-o", "compression=" + codec).ok();
    Cli.run(
            "load",
            input,
            folder.resolve("old.lance"),
            "-o",
            "compression=" + codec,
            "-o",
            "file_format_version=2.1")
        .ok();
    assertThat(
            Tools.python(
                folder,
                """
                rows = lance.dataset(sys.argv[1]).to_table().to_pylist()
                print(sum(row["at"].timestamp() == row["id"] and row["text"] == f"word {row['id'] % 700}" and row["tags"] == ["a"] for row in rows))
                """,
                folder.resolve("old.lance")))
        .isEqualTo("30000");
    assertThat(
            Tools.node(
                folder,
                "lancedb",
                """
                const rows = await (await (await lancedb.connect(args[0])).openTable('t')).query().limit(40000).toArray();
                console.log(rows.filter(row => row.at === 1000 * Number(row.id) && row.text === 'word ' + Number(row.id) % 700 && row.note === 'the note of row ' + row.id).length);
                """,
                folder))
        .isEqualTo("30000");
  }

  @Test
  void oldAndNewReadersTakeTheDeletionFilesOfLargeUpserts(@TempDir Path folder) throws Exception {
    Path table = folder.resolve("t.lance");
    for (int rows : List.of(100_000, 9000)) {
      Path input =
          Files.writeString(
              folder.resolve("in.csv"),
              IntStream.range(0, rows)
                  .mapToObj(id -> id + "," + rows)
                  .collect(joining("\n", "id,batch\n", "")));
      Cli.run(
              "load",
              input,
              table,
              "--key",
              "id",
              "-o",
              "maintenance.enabled=false",
              "-o",
              "file_format_version=2.1")
          .ok();
    }
    assertThat(Tools.idsByPylance(folder, Tables.options(table), "batch = 100000"))
        .isEqualTo(Tables.range(9000, 100_000));
    assertThat(
            Tools.node(
                folder,
                "lancedb",
                """
                const table = await (await lancedb.connect(args[0])).openTable('t');
                await table.delete('id = 50000');
                console.log(await table.countRows(), await table.countRows('batch = 100000'));
                """,
                folder))
        .isEqualTo("99999 90999");
  }
}
