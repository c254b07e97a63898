package io.lancetier.cli.job;

import io.lancetier.formats.files.FilesFactory;
import io.lancetier.formats.files.FolderColumns;
import io.lancetier.formats.infer.Sample;
import io.lancetier.formats.input.WholeFileFactory;
import io.lancetier.formats.value.ColumnNames;
import io.lancetier.formats.value.NameMatch;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import org.apache.flink.table.types.logical.LogicalType;

/**
 * Makes columns of the {@code key=value} folders of a source. A field of the same name in the files
 * goes before them.
 */
final class HiveFolders {
  private HiveFolders() {}

  /** The values of each key that is no column of the first file, by the key. */
  private static Map<String, Set<String>> keysOf(JobFile.Section source, Predicate<String> wanted) {
    if (!"filesystem".equals(source.values().get("connector"))
        || !source.values().containsKey("path")) {
      return Map.of();
    }
    Map<String, Set<String>> keys =
        Refusals.ofInput(source, () -> FolderColumns.of(FilesFactory.folderOf(source.values())));
    keys.keySet().removeIf(wanted.negate());
    if (!keys.isEmpty()) {
      NameMatch own =
          new NameMatch(
              StrictFormats.formatOf(source.values()).equals(StrictFormats.WHOLE_FILE)
                  ? WholeFileFactory.COLUMNS.getFieldNames()
                  : new Inference(source).ownColumnsOfFirstFile());
      keys.keySet().removeIf(key -> own.find(key).isPresent());
    }
    return keys;
  }

  /** A column that the table has, among {@code stored}, keeps its type. */
  static InferredColumns addTo(
      InferredColumns found, JobFile.Section source, Map<String, LogicalType> stored) {
    Map<String, LogicalType> columns = new LinkedHashMap<>();
    found.rowType().getFields().forEach(field -> columns.put(field.getName(), field.getType()));
    Map<String, String> folders = new LinkedHashMap<>();
    keysOf(source, any -> true)
        .forEach(
            (key, values) -> {
              String name = ColumnNames.storable(key, false);
              columns.putIfAbsent(name, stored.getOrDefault(name, Sample.typeOfTexts(values)));
              folders.put(name, key);
            });
    return new InferredColumns(
        InferredColumns.of(columns, Map.of(), "").type(), found.vectors(), found.origin(), folders);
  }

  /** The declared columns, of which those with the name of such a key are read from it. */
  static Columns among(Columns declared, JobFile.Section source) {
    if (!List.of("json", "csv", "tsv", "parquet", "avro", "orc", StrictFormats.WHOLE_FILE)
            .contains(StrictFormats.formatOf(source.values()))
        || "false".equalsIgnoreCase(source.values().get("csv.header"))) {
      return declared;
    }
    Map<String, String> metadata = new LinkedHashMap<>(declared.metadata());
    keysOf(source, declared.physical()::contains)
        .keySet()
        .forEach(key -> metadata.put(key, FolderColumns.PREFIX + key));
    return new Columns(declared.type(), metadata, false);
  }
}
