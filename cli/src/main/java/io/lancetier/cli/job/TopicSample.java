package io.lancetier.cli.job;

import io.lancetier.formats.infer.Sample;
import io.lancetier.formats.value.InputText;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.apache.flink.kafka.shaded.org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.flink.kafka.shaded.org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.flink.kafka.shaded.org.apache.kafka.common.KafkaException;
import org.apache.flink.kafka.shaded.org.apache.kafka.common.TopicPartition;
import org.apache.flink.kafka.shaded.org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** Reads the oldest messages of a source's topics, in no consumer group. */
final class TopicSample {
  private static final String PREFIX = "properties.";
  private static final Duration PATIENCE = Duration.ofSeconds(30);

  private TopicSample() {}

  static void fill(Sample sample, Map<String, String> source) throws IOException {
    Map<String, Object> client = new HashMap<>(Map.of("isolation.level", "read_committed"));
    source.forEach(
        (key, value) -> {
          if (key.startsWith(PREFIX) && !key.startsWith(PREFIX + "group.")) {
            client.put(key.substring(PREFIX.length()), value);
          }
        });
    client.putAll(
        Map.of(
            "enable.auto.commit",
            "false",
            "allow.auto.create.topics",
            "false",
            "auto.offset.reset",
            "earliest"));
    try (KafkaConsumer<byte[], byte[]> consumer =
        new KafkaConsumer<>(client, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
      List<String> named = List.of(source.getOrDefault("topic", "").split(";", -1));
      Predicate<String> matches =
          Pattern.compile(source.getOrDefault("topic-pattern", "")).asMatchPredicate();
      List<TopicPartition> partitions =
          consumer.listTopics(PATIENCE).values().stream()
              .flatMap(List::stream)
              .filter(
                  partition -> named.contains(partition.topic()) || matches.test(partition.topic()))
              .map(partition -> new TopicPartition(partition.topic(), partition.partition()))
              .toList();
      consumer.assign(partitions);
      Map<TopicPartition, Long> ends = consumer.endOffsets(partitions, PATIENCE);
      Instant giveUp = Instant.now().plus(PATIENCE);
      while (!sample.isFull()
          && Instant.now().isBefore(giveUp)
          && ends.entrySet().stream()
              .anyMatch(end -> consumer.position(end.getKey(), PATIENCE) < end.getValue())) {
        for (ConsumerRecord<byte[], byte[]> message : consumer.poll(Duration.ofMillis(200))) {
          if (message.value() != null) {
            sample.addJson(
                InputText.decode(message.value()),
                " (topic %s, partition %d, offset %d)"
                    .formatted(message.topic(), message.partition(), message.offset()));
          }
        }
      }
    } catch (KafkaException e) {
      throw new IOException(
          "Kafka gave no messages to infer the columns from: "
              + org.apache.commons.lang3.exception.ExceptionUtils.getRootCauseMessage(e),
          e);
    }
  }
}
