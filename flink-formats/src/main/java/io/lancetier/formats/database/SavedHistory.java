package io.lancetier.formats.database;

import io.debezium.document.Document;
import io.debezium.document.DocumentReader;
import io.debezium.document.DocumentWriter;
import io.debezium.relational.history.AbstractSchemaHistory;
import io.debezium.relational.history.HistoryRecord;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;

/**
 * Debezium's history of MySQL's tables, kept in the mirror's state. Debezium makes one by its
 * class, so it finds its records by a name.
 */
public final class SavedHistory extends AbstractSchemaHistory {
  static final String NAME = "schema.history.internal.name";
  private static final Map<String, List<String>> OPEN = new ConcurrentHashMap<>();

  /** Returns the list to which a connector with this {@link #NAME} adds its records. */
  static List<String> open(String name, List<String> saved) {
    List<String> records = new CopyOnWriteArrayList<>(saved);
    OPEN.put(name, records);
    return records;
  }

  static void close(String name) {
    OPEN.remove(name);
  }

  private List<String> records() {
    return OPEN.getOrDefault(config.getString(NAME), new ArrayList<>());
  }

  /**
   * The connector runs ahead of the saved position, so after a restart it records some statements
   * again.
   */
  @Override
  protected void storeRecord(HistoryRecord record) {
    try {
      Document document = record.document().clone();
      document.remove(HistoryRecord.Fields.TIMESTAMP);
      String json = DocumentWriter.defaultWriter().write(document);
      if (!records().contains(json)) {
        records().add(json);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  protected void recoverRecords(Consumer<HistoryRecord> consumer) {
    try {
      for (String json : records()) {
        consumer.accept(new HistoryRecord(DocumentReader.defaultReader().read(json)));
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public boolean exists() {
    return !records().isEmpty();
  }

  @Override
  public boolean storageExists() {
    return true;
  }
}
