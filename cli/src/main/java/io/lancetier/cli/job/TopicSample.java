package io.lancetier.cli.job;

import io.lancetier.engine.store.Retry;
import io.lancetier.formats.value.Notices;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.BooleanSupplier;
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

  private static final Duration POLL = Duration.ofMillis(200);

  private final Map<String, String> source;

  TopicSample(Map<String, String> source) {
    this.source = source;
  }

  /**
   * Hands each message's value, and where it is, to {@code taker} until there are {@code enough}.
   *
   * @param waits whether to wait for a first message, if the source never ends
   */
  void read(boolean waits, BooleanSupplier enough, BiConsumer<byte[], String> taker)
      throws IOException {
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
      for (int round = 0;
          !readOnce(consumer, enough, taker) && waits && !source.containsKey("scan.bounded.mode");
          round++) {
        if (round == 0) {
          Notices.note(
              "Waiting for a first message in "
                  + source.getOrDefault("topic", source.get("topic-pattern"))
                  + ", to infer the columns from.");
        }
        Retry.pause(POLL.multipliedBy(5));
      }
    } catch (KafkaException e) {
      throw new IOException(
          "Kafka gave no messages to infer the columns from: "
              + org.apache.commons.lang3.exception.ExceptionUtils.getRootCauseMessage(e),
          e);
    }
  }

  /** Returns whether there was any message. */
  private boolean readOnce(
      KafkaConsumer<byte[], byte[]> consumer,
      BooleanSupplier enough,
      BiConsumer<byte[], String> taker) {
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
    boolean any = false;
    while (!enough.getAsBoolean()
        && Instant.now().isBefore(giveUp)
        && ends.entrySet().stream()
            .anyMatch(end -> consumer.position(end.getKey(), PATIENCE) < end.getValue())) {
      for (ConsumerRecord<byte[], byte[]> message : consumer.poll(POLL)) {
        if (message.value() != null) {
          any = true;
          taker.accept(
              message.value(),
              " (topic %s, partition %d, offset %d)"
                  .formatted(message.topic(), message.partition(), message.offset()));
        }
      }
    }
    return any;
  }
}
