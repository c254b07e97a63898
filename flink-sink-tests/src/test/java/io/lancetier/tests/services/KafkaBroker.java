package io.lancetier.tests.services;

import io.lancetier.tests.support.Ports;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import kafka.server.KafkaConfig;
import kafka.server.KafkaRaftServer;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.metadata.storage.Formatter;

/** A real broker in this JVM. Kafka's own test kit would listen on every address. */
public final class KafkaBroker implements AutoCloseable {
  private final String address;
  private final KafkaRaftServer server;
  private final KafkaProducer<String, String> producer;

  public KafkaBroker(Path dir) throws Exception {
    address = Ports.LOOPBACK + ":" + Ports.free();
    String controller = Ports.LOOPBACK + ":" + Ports.free();
    Properties config = new Properties();
    config.putAll(
        Map.of(
            "process.roles",
            "broker,controller",
            "node.id",
            "1",
            "controller.quorum.voters",
            "1@" + controller,
            "listeners",
            "PLAINTEXT://" + address + ",CONTROLLER://" + controller,
            "controller.listener.names",
            "CONTROLLER",
            "log.dirs",
            dir.toString(),
            "offsets.topic.replication.factor",
            "1",
            "offsets.topic.num.partitions",
            "1",
            "log.cleaner.dedupe.buffer.size",
            "2097152"));
    config.put("transaction.state.log.replication.factor", "1");
    config.put("transaction.state.log.min.isr", "1");
    config.put("transaction.state.log.num.partitions", "1");
    new Formatter()
        .setPrintStream(new PrintStream(OutputStream.nullOutputStream()))
        .setNodeId(1)
        .setClusterId(Uuid.randomUuid().toString())
        .setControllerListenerName("CONTROLLER")
        .addDirectory(dir.toString())
        .setMetadataLogDirectory(dir.toString())
        .run();
    server = new KafkaRaftServer(KafkaConfig.fromProps(config), Time.SYSTEM);
    server.startup();
    // A new partition can refuse the first request and take the second, and then never takes the
    // first.
    producer =
        new KafkaProducer<>(
            Map.of("bootstrap.servers", address, "max.in.flight.requests.per.connection", "1"),
            new StringSerializer(),
            new StringSerializer());
  }

  public String address() {
    return address;
  }

  public void createTopic(String name) throws Exception {
    createTopic(name, 3);
  }

  public void createTopic(String name, int partitions) throws Exception {
    try (Admin admin = Admin.create(Map.of("bootstrap.servers", address))) {
      admin.createTopics(List.of(new NewTopic(name, partitions, (short) 1))).all().get();
    }
  }

  public void send(String topic, Object key, String value) {
    producer.send(new ProducerRecord<>(topic, key == null ? null : key.toString(), value));
  }

  /** A message with one header, which has no value. */
  public void send(String topic, int partition, String key, String value, String header) {
    producer.send(
        new ProducerRecord<>(
            topic, partition, key, value, List.of(new RecordHeader(header, new byte[0]))));
  }

  public void flush() {
    producer.flush();
  }

  /** How many messages a topic of one partition has had. */
  public long count(String topic) throws Exception {
    TopicPartition partition = new TopicPartition(topic, 0);
    try (Admin admin = Admin.create(Map.of("bootstrap.servers", address))) {
      return admin.listTopics().names().get().contains(topic)
          ? admin
              .listOffsets(Map.of(partition, OffsetSpec.latest()))
              .partitionResult(partition)
              .get()
              .offset()
          : 0;
    }
  }

  /** Puts a message in the log, in a transaction that is then committed or aborted. */
  public void sendInTransaction(String topic, String key, String value, boolean commit) {
    try (KafkaProducer<String, String> transactional =
        new KafkaProducer<>(
            Map.of("bootstrap.servers", address, "transactional.id", "test"),
            new StringSerializer(),
            new StringSerializer())) {
      transactional.initTransactions();
      transactional.beginTransaction();
      transactional.send(new ProducerRecord<>(topic, 0, key, value));
      transactional.flush();
      if (commit) {
        transactional.commitTransaction();
      } else {
        transactional.abortTransaction();
      }
    }
  }

  @Override
  public void close() {
    producer.close();
    server.shutdown();
    server.awaitShutdown();
  }

  public void sendBytes(String topic, byte[] value) {
    try (KafkaProducer<byte[], byte[]> bytes =
        new KafkaProducer<>(
            Map.of("bootstrap.servers", address),
            new org.apache.kafka.common.serialization.ByteArraySerializer(),
            new org.apache.kafka.common.serialization.ByteArraySerializer())) {
      bytes.send(new ProducerRecord<>(topic, value));
    }
  }
}
