package io.lancetier.tests.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.cli.Cli;
import io.lancetier.lake.testing.Tables;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** CSV as spreadsheets save it. Each case is a table of one job. */
class SavedCsvTest {
  private static final String COLUMNS =
      "columns: {id: BIGINT, name: STRING, price: 'DECIMAL(10, 2)', added: DATE}, ";
  private static final List<String> LIKE_CLEAN =
      List.of(
          "id,name,price,added\n1,Red lamp,1249.50,2024-03-14\n2,Desk,35.00,2024-11-05\n",
          "id;name;price;added\r\n1;Red lamp;1249,50;14.03.2024\r\n2;Desk;35,00;05.11.2024\r\n",
          "\uFEFFsep=;\nid;name;price;added\n1;Red lamp;1.249,50;14/03/2024\n2;Desk;35;05/11/2024",
          "id\tname\tprice\tadded\n1\tRed lamp\t1,249.50\t3/14/2024\n2\tDesk\t35.00\t11/5/2024\n",
          "Price list,,,\n"
              + ",,,\n"
              + "id,name,price,added\n"
              + "1,Red lamp,1249.50,2024/03/14\n"
              + "2,Desk,35.00,5 Nov 2024\n",
          "Exported on Monday\n"
              + "id|name|price|added|\n"
              + "1|Red lamp|1249.5|March 14, 2024|\n"
              + "2|Desk|35|05-Nov-2024|\n");

  @TempDir Path dir;

  private Cli run(List<String> inputs, String sourceOptions, String columns) throws IOException {
    StringBuilder job = new StringBuilder("tables:\n");
    for (int i = 0; i < inputs.size(); i++) {
      Files.writeString(dir.resolve(i + ".csv"), inputs.get(i));
      job.append(
          "  - {source: {connector: filesystem, path: %d.csv, format: csv%s}, %ssink: {path: t%d, on_bad_row: dead_letter, dead_letter_path: dead%d, maintenance.enabled: false}}\n"
              .formatted(i, sourceOptions, columns, i, i));
    }
    return Cli.run("run", Files.writeString(dir.resolve("job.yaml"), job)).ok();
  }

  private String rows(String table) {
    return Tables.rows(Tables.options(dir.resolve(table)))
        .toString()
        .replace("\"", "")
        .replace("35.0", "35");
  }

  @ParameterizedTest
  @ValueSource(strings = {COLUMNS, ""})
  void eachGivesTheCleanRows(String columns) throws IOException {
    assertThat(run(LIKE_CLEAN, "", columns).err()).contains("4.csv is at line 3");
    assertThat(IntStream.range(0, LIKE_CLEAN.size()).mapToObj(i -> rows("t" + i)))
        .containsOnly(
            "[{id:1,name:Red lamp,price:1249.5,added:2024-03-14},"
                + " {id:2,name:Desk,price:35,added:2024-11-05}]");
  }

  @Test
  void whatCouldBeReadTwoWaysNamesTheOptionThatSettlesIt() throws IOException {
    List<String> inputs =
        List.of(
            "id;name;price;added\n1;a;1;03/04/2024\n2;b;1,250;2024-11-25\n",
            "id, name, price, added\n1, Desk, 2, 2024-01-02\n");
    assertThat(run(inputs, "", COLUMNS).err()).contains("1.csv has a space", "'csv.trim: true'");
    assertThat(rows("dead0"))
        .contains("either way round", "'csv.date-order'", "'csv.decimal-separator'");
    assertThat(rows("t1")).contains("name: Desk");

    run(inputs, ", csv.date-order: dmy, csv.decimal-separator: ',', csv.trim: true", COLUMNS);
    assertThat(rows("t0")).contains("added:2024-04-03", "price:1.25,");
    assertThat(rows("t1")).contains("name:Desk");
  }

  @Test
  void whatIsNotCertainlyANumberOrADateIsInferredAsText() throws IOException {
    run(
        List.of(
            "zip,phone,when,list,hash,,a,a,at,v\n"
                + "00501,+4930123,03/04/2024,\"1,2\",12e34,7,x,y,2024-01-02 3:04 PM,\"[0.5, 1]\"\n",
            "tags\na;b\nc;d\n"),
        "",
        "");
    assertThat(rows("t0"))
        .isEqualTo(
            "[{zip:00501,phone:+4930123,when:03/04/2024,list:1,2,hash:12e34,column_6:7,a:x,a_2:y,at:2024-01-02T15:04:00,v:[0.5,1]}]");
    assertThat(rows("t1")).isEqualTo("[{tags:a;b}, {tags:c;d}]");
  }

  @Test
  void aValueThatMakesAColumnTextIsNamed() throws IOException {
    assertThat(run(List.of("id,price,name\n1,tbd,a\n2,1.5,b\n3,2,7\nTotal,3.5,\n"), "", "").err())
        .contains("'price' is inferred as text because of values such as 'tbd'", "such as 'Total'")
        .doesNotContain("'name' is inferred");
  }

  @Test
  void aHeaderOfTwoLinesIsRefused() throws IOException {
    Path file = Files.writeString(dir.resolve("in.csv"), "Details,,Values\nid,name,price\n1,a,2\n");
    assertThat(Cli.run("load", file, dir.resolve("t")).err())
        .contains("line 2 looks like a header too");
    assertThat(dir.resolve("t")).doesNotExist();
  }
}
