package io.lancetier.flink.internal.maintain;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.engine.table.IndexKind;
import java.io.IOException;
import java.util.UUID;
import org.junit.jupiter.api.Test;

class ExchangeTest {
  @Test
  void aMessageThatNamesAClassOfAnotherReleaseIsDropped() throws IOException {
    Exchange.Response response = new Exchange.Response(UUID.randomUUID(), IndexKind.BTREE, null);
    byte[] bytes = Exchange.encode(response);
    byte[] moved =
        new String(bytes, ISO_8859_1)
            .replace(".engine.table.", ".before.table.")
            .getBytes(ISO_8859_1);
    assertThat(Exchange.decode(bytes, Exchange.Response.class)).contains(response);
    assertThat(Exchange.decode(moved, Exchange.Response.class)).isEmpty();
  }
}
