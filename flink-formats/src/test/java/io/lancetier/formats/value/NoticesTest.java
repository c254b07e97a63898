package io.lancetier.formats.value;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.junit.jupiter.api.Test;

/** The followers are the only state that the formats share within a JVM. */
class NoticesTest {
  @Test
  void eachFollowerHearsAWarningOnceAndOnlyUntilItLeaves() {
    Queue<String> first = new ConcurrentLinkedQueue<>();
    Queue<String> second = new ConcurrentLinkedQueue<>();
    Runnable leaveFirst = Notices.follow(first::add);
    Notices.warn("notice 1");
    Runnable leaveSecond = Notices.follow(second::add);
    Notices.warn("notice 1");
    leaveFirst.run();
    Notices.warn("notice 2");
    leaveSecond.run();
    Notices.warn("notice 3");

    assertThat(first).containsExactly("notice 1");
    assertThat(second).containsExactly("notice 1", "notice 2");
  }
}
