package io.lancetier.lake.embed;

import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.testing.ModelServer;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.testing.TestSink;
import io.lancetier.lake.testing.Texts;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.io.TempDir;

/** A keyed table of texts, its sink, and a model on loopback. */
abstract class WithModel {
  @TempDir Path dir;
  final ModelServer server = new ModelServer();
  TableOptions plain;
  TableOptions options;
  TestSink sink;
  private int revision;

  @AfterEach
  void stopServer() {
    server.close();
  }

  void start(String... properties) {
    plain = Tables.options(dir.resolve("t"));
    options = Tables.options(dir.resolve("t"), properties).with(server.properties("m-8"));
    sink = Texts.start(options);
  }

  void commit(Map<Long, String> texts) {
    sink.collect(Texts.write(plain, ++revision, texts)).checkpoint();
  }

  /** Commits a text of its own for each of these ids. */
  void commit(long from, long to) {
    commit(Texts.of(from, to, id -> "text " + id));
  }

  /** Returns the texts that this has paid for. */
  List<String> fill() {
    Texts.fill(options);
    return server.takePaid();
  }

  VectorReport report() {
    return Tables.with(plain, VectorReport::of).get(0);
  }
}
