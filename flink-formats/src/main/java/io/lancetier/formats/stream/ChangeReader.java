package io.lancetier.formats.stream;

import io.lancetier.engine.LakeException;
import io.lancetier.flink.LanceMetrics;
import io.lancetier.formats.change.Change;
import io.lancetier.formats.change.ChangeOptions;
import io.lancetier.formats.change.Message;
import io.lancetier.formats.debezium.DebeziumEvent;
import io.lancetier.formats.debezium.DebeziumRows;
import io.lancetier.formats.value.BadRecords;
import io.lancetier.lake.write.BadRowException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.function.Consumer;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichFlatMapFunction;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.Row;
import org.apache.flink.util.Collector;
import org.jspecify.annotations.Nullable;

/**
 * Turns raw records into {@link ChangeEvent}s. All changes of one record leave between the same two
 * barriers.
 *
 * <p>A file's record has the fields of {@link LinesFactory}. A topic's has its key, value, headers,
 * topic, partition and offset. A database's has its key, text, schema, header and renames.
 */
public abstract class ChangeReader extends RichFlatMapFunction<Row, KeyedChange> {
  private static final long serialVersionUID = 1L;

  private static final byte[] NO_KEY = {};
  private static final Message NO_MESSAGE = new Message(null, "", Set.of(), "", "");
  private static final int FILE_FIELDS = 3;

  /**
   * The changes of a record, and how they travel.
   *
   * @param event null unless the record is an event of Debezium
   */
  record Read(ChangeEncoder table, List<Change> changes, @Nullable DebeziumEvent event) {
    Read(ChangeEncoder table, List<Change> changes) {
      this(table, changes, null);
    }
  }

  final ChangeOptions options;
  transient Consumer<String> warnings;

  /** The options of the Kafka connector; none for files. */
  private final Map<String, String> kafka;

  private transient ChangeEncoder noTable;
  private transient MessageDecoder messages;

  ChangeReader(ChangeOptions options, Map<String, String> kafka) {
    this.options = options;
    this.kafka = new HashMap<>(kafka);
  }

  abstract Read read(Message message);

  /** The types of the declared columns; empty where each change describes its table. */
  abstract String columns();

  /** Whether the halves of a change of key can be read in any order. */
  final boolean splitsKeyChanges() {
    return !kafka.isEmpty() && options.isDebezium();
  }

  /**
   * The topic that has all changes of the message's table, or null if any of the source's can have
   * some.
   */
  abstract @Nullable String topicOfTable(Message message);

  @Override
  public final void open(OpenContext context) {
    start(LanceMetrics.warnings(getRuntimeContext().getMetricGroup()));
  }

  /** Makes it ready, also outside a job. */
  public void start(Consumer<String> warned) {
    warnings = warned;
    messages = new MessageDecoder(options);
    noTable = new ChangeEncoder("", new RowType(List.of()));
  }

  /**
   * The changes in the text of a dead letter, which has neither its message's key nor its headers.
   *
   * @throws BadRowException if it has none that can be made now
   */
  public final List<ChangeEvent> reread(String text) {
    Message message = new Message(null, text, Set.of(), "", "");
    Read read = read(message);
    if (read.changes.isEmpty() || read.changes.stream().anyMatch(Change::truncates)) {
      throw new BadRowException("", "the record changes no row of this table");
    }
    return read.changes.stream().map(change -> read.table.pack(change, message)).toList();
  }

  final Read nothing() {
    return new Read(noTable, List.of());
  }

  @Override
  public final void flatMap(Row record, Collector<KeyedChange> out)
      throws InterruptedException, ExecutionException {
    Message message = NO_MESSAGE;
    Read read;
    try {
      boolean ofFile = record.getArity() == FILE_FIELDS;
      message = ofFile ? ofFile(record) : kafka.isEmpty() ? ofDatabase(record) : ofTopic(record);
      if (ofFile && record.getField(2) != null) {
        throw BadRecords.unpack(record.getField(2));
      }
      read = read(message);
    } catch (BadRowException e) {
      read = new Read(noTable, List.of(Change.bad(e)));
    }
    // Only PostgreSQL's halves need each other, so the partitions of other databases stay apart.
    DebeziumEvent event =
        splitsKeyChanges() && read.event != null && read.event.isOfPostgres() ? read.event : null;
    String route =
        event != null || !splitsKeyChanges()
            ? message.topic()
            : message.topic() + " " + record.getField(4);
    byte[] key = event == null || message.key() == null ? NO_KEY : message.key();
    for (Change change : read.changes) {
      boolean dropped = options.ignores(change);
      String half = event == null || key.length == 0 ? KeyChanges.WHOLE : halfOf(event, change);
      if (change.truncates() && !dropped && !kafka.isEmpty()) {
        requireOrder(message);
      }
      if (!dropped) {
        out.collect(new KeyedChange(route, key, half, read.table.pack(change, message)));
      } else if (!half.equals(KeyChanges.WHOLE)) {
        out.collect(new KeyedChange(route, key, half, KeyChanges.NO_CHANGE));
      }
    }
  }

  private static String halfOf(DebeziumEvent event, Change change) {
    Set<String> headers = event.message().headers();
    if (event.op().equals("d") && headers.contains(DebeziumRows.NEW_KEY)) {
      return KeyChanges.DELETE + event.about("lsn");
    }
    if (event.op().equals("c") && headers.contains(DebeziumRows.OLD_KEY)) {
      return (change.unchanged().isEmpty() ? KeyChanges.FULL_INSERT : KeyChanges.INSERT)
          + event.about("lsn");
    }
    return KeyChanges.WHOLE;
  }

  private static Message ofFile(Row record) {
    return new Message(
        null,
        Objects.toString(record.getField(0), ""),
        Set.of(),
        "",
        Objects.toString(record.getField(1), ""));
  }

  private static Message ofDatabase(Row record) {
    return new Message(
        record.getFieldAs(0),
        record.getFieldAs(1),
        Set.of(record.<String>getFieldAs(3)),
        "",
        "",
        record.getFieldAs(2),
        record.getFieldAs(4));
  }

  private Message ofTopic(Row record) {
    Map<String, byte[]> headers = record.getFieldAs(2);
    String topic = record.getFieldAs(3);
    return messages.read(
        record.getFieldAs(0),
        record.getFieldAs(1),
        headers.keySet(),
        topic,
        " (topic "
            + topic
            + ", partition "
            + record.getField(4)
            + ", offset "
            + record.getField(5)
            + ")");
  }

  private void requireOrder(Message truncate) throws InterruptedException, ExecutionException {
    int partitions = TopicPartitions.count(kafka, topicOfTable(truncate));
    if (partitions > 1) {
      throw new LakeException(
          ("A table was truncated%s, and its changes come through %d partitions, so it is unknown"
               + " which of them were made before. Nothing was removed. To go on and keep the old"
               + " rows, set '%s.ignore-truncates: true'. To be exact, give the topic one partition"
               + " and load the table again.")
              .formatted(truncate.place(), partitions, options.format()));
    }
  }
}
