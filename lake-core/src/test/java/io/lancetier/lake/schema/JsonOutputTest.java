package io.lancetier.lake.schema;

import static org.assertj.core.api.Assertions.assertThat;

import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;

class JsonOutputTest {
  @Test
  void eachKindOfValueHasOneSpelling() {
    List<Object> values =
        Arrays.asList(
            null,
            true,
            (byte) -1,
            0.1f,
            Double.NaN,
            new BigDecimal("0.000000010"),
            new byte[] {1, 2},
            LocalTime.NOON,
            LocalDateTime.of(2026, 1, 2, 3, 4),
            Instant.EPOCH,
            "a\"b");
    assertThat(JsonOutput.of(values))
        .isEqualTo(
            "[null,true,-1,0.1,\"NaN\",0.000000010,\"AQI=\",\"12:00:00\",\"2026-01-02T03:04:00\",\"1970-01-01T00:00:00Z\",\"a\\\"b\"]");
  }

  @Test
  void aMapKeepsItsOrderAndNamesAnyKey() {
    assertThat(
            JsonOutput.of(
                JsonOutput.map(
                    Arrays.asList(7, null, List.of(1), new byte[] {1, 2}),
                    Arrays.asList("a", 1, null, 2))))
        .isEqualTo("{\"7\":\"a\",\"null\":1,\"[1]\":null,\"AQI=\":2}");
  }
}
