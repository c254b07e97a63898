package io.lancetier.engine.schema;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonValue;
import io.lancetier.engine.ConfigException;
import java.util.Arrays;
import java.util.Optional;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/** The Lance file formats that this sink writes. */
public enum FileFormat {
  V2_0(0),
  V2_1(1),
  V2_2(2);

  private final int minor;

  FileFormat(int minor) {
    this.minor = minor;
  }

  @JsonCreator
  public static FileFormat of(String label) {
    return Arrays.stream(values())
        .filter(format -> format.label().equals(label))
        .findFirst()
        .orElseThrow(
            () ->
                new SchemaException(
                    "The table has Lance file format "
                        + label
                        + ", and this sink writes 2.0, 2.1 and 2.2. Copy it to a table of one of"
                        + " those."));
  }

  /**
   * The format of a new table. The engine aborts the JVM on a MAP in 2.0, and refuses one in 2.1.
   */
  public static FileFormat forNewTable(Schema schema, Optional<String> asked) {
    FileFormat format = asked.map(FileFormat::of).orElse(V2_2);
    for (Field field : schema.getFields()) {
      if (!format.holds(field)) {
        throw new ConfigException(
            "file_format_version",
            "Column '%s' has a %s, which needs 'file_format_version' 2.2, not %s."
                .formatted(
                    field.getName(), ColumnKind.isBlob(field) ? "BLOB" : "MAP", format.label()));
      }
    }
    return format;
  }

  /** Whether each file of a format, which need not be one of these, can have codecs of its own. */
  public static boolean choosesCodecs(String label) {
    return label.equals(V2_1.label()) || label.equals(V2_2.label());
  }

  @JsonValue
  public String label() {
    return "2." + minor;
  }

  public int minor() {
    return minor;
  }

  public boolean holds(Field field) {
    return this == V2_2 || !needsNewest(field);
  }

  private static boolean needsNewest(Field field) {
    return field.getType() instanceof ArrowType.Map
        || ColumnKind.isSecondBlob(field)
        || field.getChildren().stream().anyMatch(FileFormat::needsNewest);
  }
}
