package io.lancetier.formats.stream;

import io.lancetier.flink.LanceTypes;
import io.lancetier.formats.change.ChangeOptions;
import io.lancetier.formats.change.Message;
import io.lancetier.formats.change.SourceTable;
import io.lancetier.lake.config.TableOptions;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/** Reads the change events of one table with declared columns. */
public final class TableChangeReader extends ChangeReader {
  private static final long serialVersionUID = 1L;

  private final RowType type;
  private final List<String> key;
  private final TableOptions table;
  private final String uid;
  private transient TableEvents events;

  public TableChangeReader(
      RowType type,
      List<String> key,
      TableOptions table,
      String uid,
      ChangeOptions options,
      Map<String, String> kafka) {
    super(options, kafka);
    this.type = LanceTypes.withExactTimes(type);
    this.key = key;
    this.table = table;
    this.uid = uid;
  }

  @Override
  public void start(Consumer<String> warned) {
    super.start(warned);
    events = new TableEvents(type, key, options, new SourceTable(options, table, uid), warnings);
  }

  @Override
  Read read(Message message) {
    return events.read(message);
  }

  @Override
  String columns() {
    return LanceTypes.serializable(type).copy(true).asSerializableString();
  }

  @Override
  @Nullable String topicOfTable(Message message) {
    return null;
  }
}
