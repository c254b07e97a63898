package io.lancetier.lake.embed;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lancetier.engine.ConfigException;
import io.lancetier.engine.change.ColumnChanges;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.evolve.TableRules;
import io.lancetier.lake.model.Embedder;
import io.lancetier.lake.model.Model;
import io.lancetier.lake.testing.ModelServer;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.testing.Texts;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import org.apache.commons.lang3.Validate;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A model that is wrong, busy, absent or choosy. */
class FaultyModelTest extends WithModel {
  /** Refuses the word "no". */
  public static final class Own implements Embedder {
    @Override
    public List<float[]> embed(String model, List<String> texts) {
      Validate.isTrue(!texts.contains("no"), "not that");
      return texts.stream().map(text -> ModelServer.vectorOf(model, text)).toList();
    }
  }

  @ParameterizedTest
  @CsvSource({
    "vector.embed.api_key,sk-wrong-key,answered 401",
    "vector.embed.model,unknown,answered 404",
    "vector.arrow.fixed-size-list.size,9,'have 8 values, and the column takes 9'",
    "vector.embed.endpoint,ftp://u:sk-wrong-key@127.0.0.1,must be a base URL",
    "vector.embed.api_key,sk-wrong-key and more,no space",
    "vector.embed.from,revision,needs a STRING",
    "vector.embed.from,txet,Did you mean 'text'",
    "vector.embed.modle,m-8,vector.embed.model",
    "revision.embed.from,text,'Set both'"
  })
  void aWrongSettingFailsAtTheStartAndShowsNoKey(String key, String value, String cause) {
    start();
    assertThatThrownBy(
            () -> {
              TableOptions wrong = options.with(Map.of(key, value));
              ModelCheck.run(wrong, true);
              TableRules.store(wrong, true);
            })
        .isInstanceOf(ConfigException.class)
        .hasMessageContaining(cause)
        .hasMessageNotContaining("sk-");
  }

  @Test
  void aColumnThatHoldsSomethingElseIsNotTakenOver() {
    start();
    assertThatThrownBy(
            () ->
                TableRules.store(
                    plain.with(
                        Map.of("revision.embed.from", "text", "revision.embed.model", "m-8")),
                    true))
        .hasMessageContaining("is in the way");
  }

  @ParameterizedTest
  @ValueSource(ints = {400, 413})
  void aRefusedTextCostsItsOwnVectorNamesItsKeyAndIsNotSentAgain(int status) {
    start();
    server.fail(texts -> texts.contains("text 17") ? new ModelServer.Refusal(status, null) : null);
    commit(0, 40);
    List<String> warnings = new ArrayList<>();
    try (Filler filler =
        new Filler(
            options,
            "test",
            new Filler.Listener() {
              @Override
              public void warn(String message) {
                warnings.add(message);
              }
            })) {
      filler.runToCompletion();
    }
    assertThat(warnings)
        .singleElement()
        .asString()
        .contains("id = 17", "answered " + status)
        .doesNotContain(ModelServer.KEY);
    assertThat(server.takePaid()).hasSize(39);

    commit(0, 40);
    Texts.fill(options);
    assertThat(server.calls()).isEmpty();
    assertThat(Texts.withoutVector(plain)).containsExactly(17L);
    assertThat(report().refusedRows()).isOne();
  }

  @Test
  void aModelThatRefusesEverythingIsAtFaultItself() {
    start();
    fill();
    commit(0, 4);
    server.fail(texts -> new ModelServer.Refusal(400, null));
    assertThatThrownBy(this::fill)
        .isInstanceOf(MissingVectorsException.class)
        .hasMessageContaining("4 rows");
    server.heal();
    assertThat(fill()).hasSize(4);
  }

  @Test
  void batchesShrinkToWhatTheServerTakes() {
    start("vector.embed.concurrency", "1");
    server.fail(texts -> texts.size() > 8 ? new ModelServer.Refusal(413, null) : null);
    commit(0, 400);
    Texts.fill(options);
    assertThat(server.calls()).filteredOn(call -> call.status() == 413).hasSizeLessThan(10);
    assertThat(Texts.withoutVector(plain)).isEmpty();
  }

  @Test
  void itWaitsAsLongAsTheServerAsksAndBacksOffOtherwise() {
    start();
    fill();
    Iterator<ModelServer.Refusal> script =
        List.of(new ModelServer.Refusal(429, "1"), new ModelServer.Refusal(503, null)).iterator();
    server.fail(texts -> script.hasNext() ? script.next() : null);
    commit(0, 3);
    Texts.fill(options);

    List<ModelServer.Call> calls = server.calls();
    assertThat(calls).extracting(ModelServer.Call::status).containsExactly(429, 503, 200);
    assertThat(calls.get(1).time()).isAfter(calls.get(0).time().plusMillis(999));
    assertThat(calls.get(2).time()).isAfter(calls.get(1).time().plusMillis(199));
    assertThat(report().failures()).isEqualTo(2);
  }

  @Test
  void rowsLandDuringAnOutageAndWhatWasPaidForStays() {
    server.fail(texts -> new ModelServer.Refusal(503, null));
    start("retry_timeout", "0s", "vector.embed.batch_size", "10", "vector.embed.concurrency", "1");
    ModelCheck.run(options, true);
    commit(0, 50);
    assertThatThrownBy(this::fill).hasMessageContainingAll("50 rows", "answered 503");

    server.fail(texts -> server.calls().size() < 2 ? null : new ModelServer.Refusal(429, "3600"));
    assertThatThrownBy(this::fill).hasMessageContainingAll("30 rows", "answered 429");
    assertThat(Texts.withoutVector(plain)).hasSize(30);
    server.heal();
    assertThat(fill()).hasSize(50).doesNotHaveDuplicates();
    assertThat(Texts.withoutVector(plain)).isEmpty();
  }

  @Test
  void aClassOfOnesOwnServesAsTheModel() {
    start();
    commit(Map.of(1L, "yes", 2L, "no"));
    Texts.fill(plain.with(Map.of("vector.embed.class", Own.class.getName())));
    assertThat(Texts.withoutVector(plain)).containsExactly(2L);
    assertThatThrownBy(
            () ->
                ModelCheck.run(plain.with(Map.of("vector.embed.class", "java.lang.String")), true))
        .hasMessageContaining("must name a public EmbeddingModel");
  }

  @Test
  void noFileOfTheTableHoldsTheEndpointOrTheKey() throws IOException {
    start();
    commit(0, 5);
    server.fail(texts -> texts.contains("text 1") ? new ModelServer.Refusal(400, null) : null);
    Tables.maintain(options);
    assertThat(Tables.files(plain, "")).isNotEmpty();
    for (String file : Tables.files(plain, "")) {
      assertThat(Files.readString(dir.resolve("t").resolve(file), StandardCharsets.ISO_8859_1))
          .doesNotContain(ModelServer.KEY, "127.0.0.1");
    }
  }

  @Test
  void aTextThatCrashesTheModelGoesLastAndCanBeTriedAgain() {
    start();
    server.fail(texts -> texts.contains("text 0") ? new ModelServer.Refusal(500, null) : null);
    commit(0, 4);
    Texts.fill(options);
    assertThat(Texts.withoutVector(plain)).containsExactly(0L);
    assertThat(server.calls())
        .extracting(ModelServer.Call::status)
        .endsWith(200, 500, 500, 500, 500, 500, 500);

    server.heal();
    server.takePaid();
    assertThat(fill()).isEmpty();
    options = options.with(Map.of("vector.embed.retry_refused", "true"));
    assertThat(fill()).containsExactly("text 0");
    assertThat(Texts.withoutVector(plain)).isEmpty();
  }

  @Test
  void aModelThatRefusesMostTextsReplacesNoVector() {
    start();
    commit(0, 6);
    fill();
    server.fail(texts -> texts.contains(Model.PROBE) ? null : new ModelServer.Refusal(400, null));
    options = options.with(server.properties("n-4"));
    TableRules.store(options, false);

    assertThatThrownBy(this::fill)
        .hasMessageContainingAll("refused most texts", "keeps its earlier vectors");
    Tables.maintain(plain);
    assertThat(Texts.withoutVector(plain)).isEmpty();
    assertThat(report().model()).isEqualTo("m-8");
  }

  @Test
  void aSourceThatAnotherToolHasRenamedIsReportedAndCostsNothingToFollow() {
    start();
    commit(0, 6);
    fill();
    Tables.with(
        plain,
        latest -> {
          ColumnChanges.rename(latest, "text", "body");
          return true;
        });
    assertThatThrownBy(this::fill).hasMessageContaining("'text', which is gone");

    options = options.with(Map.of("vector.embed.from", "body"));
    TableRules.store(options, false);
    assertThat(fill()).isEmpty();
    assertThat(Tables.rows(plain)).allMatch(row -> row.hasNonNull("vector"));
    assertThat(report().from()).isEqualTo("body");
  }
}
