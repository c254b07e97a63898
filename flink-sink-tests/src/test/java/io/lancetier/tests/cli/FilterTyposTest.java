package io.lancetier.tests.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.cli.Cli;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Filters that the engine would take, and answer with the wrong rows. */
class FilterTyposTest extends Loads {
  private Cli scan(String filter) {
    return Cli.run("scan", dir.resolve("t.lance"), "--columns", "id", "--filter", filter);
  }

  @Test
  void quotesMakeNoTextOfANameOrANumber() throws IOException {
    file("a.csv", "id,customer,x", "9,a,1.5", "10,b,19");
    load("a.csv").ok();
    assertThat(scan("\"customer\" = 'a'").ok().out()).isEqualTo("{\"id\":9}\n");
    assertThat(scan("\"custmer\" <> 'a'").err()).contains("custmer");
    assertThat(
            Cli.run("erase", dir.resolve("t.lance"), "--where", "\"custmer\" IS NOT NULL", "--yes")
                .err())
        .contains("custmer");
    for (String filter : List.of("x = '19'", "x IN ('19', 3)", "id > '9'")) {
      assertThat(scan(filter).ok().out()).isEqualTo("{\"id\":10}\n");
    }
    assertThat(rows()).hasSize(2);
  }
}
