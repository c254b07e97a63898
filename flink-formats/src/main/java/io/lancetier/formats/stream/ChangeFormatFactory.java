package io.lancetier.formats.stream;

import io.lancetier.engine.LakeException;
import io.lancetier.formats.change.Change;
import io.lancetier.formats.change.ChangeOptions;
import io.lancetier.formats.change.SourceTable;
import io.lancetier.formats.input.MessageFormat;
import io.lancetier.formats.input.NamedFormat;
import io.lancetier.formats.value.Notices;
import io.lancetier.lake.write.BadRowException;
import java.util.List;
import java.util.Set;
import org.apache.flink.api.common.serialization.DeserializationSchema;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.format.DecodingFormat;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.factories.DeserializationFormatFactory;
import org.apache.flink.table.factories.DynamicTableFactory;
import org.apache.flink.table.factories.FactoryUtil;
import org.apache.flink.table.types.logical.RowType;

/** Change events as a format of Flink SQL, which has only upserts and deletes of whole rows. */
public abstract class ChangeFormatFactory extends NamedFormat
    implements DeserializationFormatFactory {
  /** Debezium's events. */
  public static final class Debezium extends ChangeFormatFactory {
    public Debezium() {
      super(ChangeOptions.DEBEZIUM);
    }
  }

  /** Debezium's events in Avro, with their schemas in a registry. */
  public static final class DebeziumAvro extends ChangeFormatFactory {
    public DebeziumAvro() {
      super(ChangeOptions.DEBEZIUM_AVRO);
    }
  }

  /** Canal's events. */
  public static final class Canal extends ChangeFormatFactory {
    public Canal() {
      super("canal-json");
    }
  }

  /** Maxwell's events. */
  public static final class Maxwell extends ChangeFormatFactory {
    public Maxwell() {
      super("maxwell-json");
    }
  }

  /** GoldenGate's events. */
  public static final class GoldenGate extends ChangeFormatFactory {
    public GoldenGate() {
      super("ogg-json");
    }
  }

  private final String format;

  private ChangeFormatFactory(String format) {
    super(PREFIX + format, Set.copyOf(new ChangeOptions(format, new Configuration()).known()));
    this.format = format;
  }

  @Override
  public DecodingFormat<DeserializationSchema<RowData>> createDecodingFormat(
      DynamicTableFactory.Context context, ReadableConfig given) {
    if ("filesystem"
        .equals(context.getCatalogTable().getOptions().get(FactoryUtil.CONNECTOR.key()))) {
      throw new ValidationException(
          "The connector 'filesystem' reads files in no order, so an older change could win. With"
              + " the format "
              + factoryIdentifier()
              + ", set 'connector' = 'lance-tier-files'.");
    }
    List<String> key =
        context
            .getCatalogTable()
            .getResolvedSchema()
            .getPrimaryKey()
            .orElseThrow(
                () ->
                    new ValidationException(
                        "The format "
                            + factoryIdentifier()
                            + " updates and deletes rows, so its table needs a PRIMARY KEY."))
            .getColumns();
    ChangeOptions options = new ChangeOptions(format, new Configuration());
    for (ConfigOption<?> option : options.known()) {
      given
          .getOptional(option)
          .ifPresent(
              value -> options.set(factoryIdentifier() + ".", option.key(), value.toString()));
    }
    return new MessageFormat(ChangelogMode.upsert(), opener(key, options));
  }

  private static MessageFormat.Opener opener(List<String> key, ChangeOptions options) {
    return type -> {
      TableEvents events =
          new TableEvents(
              type, key, options, new SourceTable(options, null, ""), Notices.once(Notices::warn));
      MessageDecoder messages = new MessageDecoder(options);
      return bytes -> {
        List<Change> changes;
        try {
          changes = events.read(messages.read(null, bytes, Set.of(), "", "")).changes();
        } catch (BadRowException e) {
          changes = List.of(Change.bad(e));
        }
        return changes.stream()
            .map(change -> whole(change, type))
            .filter(change -> !options.ignores(change))
            .map(change -> rowOf(change, options))
            .toList();
      };
    };
  }

  private static Change whole(Change change, RowType type) {
    int leftOut = change.unchanged().nextSetBit(0);
    return leftOut < 0
        ? change
        : Change.bad(
            new BadRowException(
                type.getFieldNames().get(leftOut),
                "the change leaves this value out, and SQL needs whole rows"));
  }

  private static RowData rowOf(Change change, ChangeOptions options) {
    if (change.bad() != null) {
      throw change.bad();
    }
    if (change.row() == null) {
      throw new LakeException(
          "A table was truncated, and SQL has no change for that. Set '%s%s.ignore-truncates' to keep the old rows."
              .formatted(PREFIX, options.format()));
    }
    return change.row();
  }
}
