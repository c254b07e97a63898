package io.lancetier.engine.store;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lancetier.engine.testing.Raw;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.lance.index.IndexType;
import org.lance.operation.Update;

class FailureCanaryTest {
  @Test
  void aConflictAndARefusalDifferByMessageOnly(@TempDir Path dir) {
    Raw table = new Raw(dir).fragments(1);
    Update update = Update.builder().removedFragmentIds(List.of(9L)).build();
    table.commit(1, update);
    assertThatThrownBy(() -> table.commit(1, update))
        .isExactlyInstanceOf(RuntimeException.class)
        .hasMessageContaining("Retryable commit conflict");
    assertThatThrownBy(() -> table.index("c", IndexType.BTREE).index("c", IndexType.BTREE))
        .isExactlyInstanceOf(RuntimeException.class)
        .hasMessageContaining("already exists");
  }
}
