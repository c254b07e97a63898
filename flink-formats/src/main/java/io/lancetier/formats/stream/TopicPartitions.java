package io.lancetier.formats.stream;

import static java.util.Objects.requireNonNull;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.regex.Pattern;
import org.apache.flink.kafka.shaded.org.apache.kafka.clients.admin.Admin;
import org.jspecify.annotations.Nullable;

/** Asks Kafka how many partitions a source reads. */
final class TopicPartitions {
  private static final String PREFIX = "properties.";

  private TopicPartitions() {}

  /** Of {@code topic}, or if that is null of all topics that {@code source}'s options name. */
  static int count(Map<String, String> source, @Nullable String topic)
      throws InterruptedException, ExecutionException {
    Map<String, Object> client = new HashMap<>();
    source.forEach(
        (key, value) -> {
          if (key.startsWith(PREFIX)) {
            client.put(key.substring(PREFIX.length()), value);
          }
        });
    try (Admin admin = Admin.create(client)) {
      String pattern = source.get("topic-pattern");
      List<String> topics =
          topic != null
              ? List.of(topic)
              : pattern == null
                  ? List.of(requireNonNull(source.get("topic")).split(";", -1))
                  : admin.listTopics().names().get().stream()
                      .filter(Pattern.compile(pattern).asMatchPredicate())
                      .toList();
      return admin.describeTopics(topics).allTopicNames().get().values().stream()
          .mapToInt(description -> description.partitions().size())
          .sum();
    }
  }
}
