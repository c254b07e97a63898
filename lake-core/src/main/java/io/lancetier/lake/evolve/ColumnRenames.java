package io.lancetier.lake.evolve;

import io.lancetier.engine.change.ColumnChanges;
import io.lancetier.engine.change.KeyMarks;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.metadata.EmbedRules;
import io.lancetier.lake.metadata.ExpiryRule;
import io.lancetier.lake.metadata.PrimaryKey;
import io.lancetier.lake.metadata.Renames;
import io.lancetier.lake.metadata.SequenceRule;
import io.lancetier.lake.schema.ChunkRule;
import io.lancetier.lake.schema.SourceNotes;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * Follows a source's renames: it makes them in the table, and tells the table's names for rows from
 * before or after them.
 *
 * <p>A column that a rule of the table names keeps that name, since the job's properties would
 * declare the rule again.
 */
final class ColumnRenames {
  private final Snapshot latest;
  private final Schema table;
  private final Renames made;
  private final SourceNotes notes;
  private final Set<String> stored;

  /** For each of the source's names that stands for a column with a rule, that column. */
  private final Map<String, String> aliases = new HashMap<>();

  private ColumnRenames(Snapshot latest, SourceNotes notes) {
    this.latest = latest;
    this.table = latest.schema();
    this.made = Renames.of(table);
    this.notes = notes;
    this.stored = Set.copyOf(Fields.names(table.getFields()));
  }

  /** The record for a table that is made of these rows. */
  static Renames known(SourceNotes notes) {
    return new Renames(
        IntStream.range(0, notes.epoch().isEmpty() ? 0 : notes.renames().size())
            .mapToObj(i -> new Renames.Entry(notes.epoch(), i, notes.renames().get(i)))
            .toList());
  }

  /**
   * The table's name for each of the stream's columns, or nothing if it has made a rename and must
   * be asked again.
   */
  static Optional<List<String>> follow(
      Snapshot latest, SourceNotes notes, Schema stream, List<String> key) {
    return new ColumnRenames(latest, notes).follow(stream, key);
  }

  private Optional<List<String>> follow(Schema stream, List<String> key) {
    List<Renames.Entry> logged = known(notes).entries();
    for (Renames.Entry entry : logged) {
      if (!made.entries().contains(entry) && !becomesAlias(entry.rename())) {
        return make(entry);
      }
    }
    List<String> names = new ArrayList<>(Fields.names(stream.getFields()));
    for (Renames.Entry entry : made.entries()) {
      SourceNotes.Rename rename = entry.rename();
      if (entry.epoch().isEmpty()
          ? !names.contains(rename.to()) && !stored.contains(rename.from())
          : entry.epoch().equals(notes.epoch()) && entry.number() >= logged.size()) {
        names.replaceAll(rename::apply);
      }
    }
    for (SourceNotes.Rename hint : hints(stream, names, key)) {
      if (stored.contains(hint.from())
          && !names.contains(hint.from())
          && names.contains(hint.to())
          && !stored.contains(hint.to())
          && !aliases.containsKey(hint.to())
          && !becomesAlias(hint)) {
        return make(new Renames.Entry("", 0, hint));
      }
    }
    names.replaceAll(
        name -> aliases.getOrDefault(name, aliases.containsValue(name) ? name + "_1" : name));
    return Optional.of(names);
  }

  private List<SourceNotes.Rename> hints(Schema stream, List<String> names, List<String> key) {
    List<SourceNotes.Rename> hints =
        new ArrayList<>(notes.epoch().isEmpty() ? notes.renames() : List.of());
    List<String> kept = PrimaryKey.of(latest);
    for (int i = 0; notes.infersRenames() && i < names.size(); i++) {
      String name = names.get(i);
      stored.stream()
          .filter(name::equalsIgnoreCase)
          .forEach(old -> hints.add(new SourceNotes.Rename(old, name)));
      // A column that replaces a key comes after the others, and a renamed one stays in its place.
      Field given = stream.getFields().get(i);
      List<Field> left =
          table.getFields().stream()
              .filter(column -> names.contains(column.getName()) || kept.contains(column.getName()))
              .toList();
      if (key.size() == kept.size()
          && key.contains(given.getName())
          && i < left.size()
          && kept.contains(left.get(i).getName())
          && left.get(i).getType().equals(given.getType())) {
        hints.add(new SourceNotes.Rename(left.get(i).getName(), name));
      }
    }
    return hints;
  }

  private boolean becomesAlias(SourceNotes.Rename rename) {
    String column = aliases.remove(rename.from());
    column =
        column == null && hasRule(rename.from()) && !aliases.containsValue(rename.from())
            ? rename.from()
            : column;
    if (column != null) {
      aliases.put(rename.to(), column);
    }
    return column != null;
  }

  private boolean hasRule(String column) {
    return EmbedRules.of(latest).values().stream().anyMatch(source -> source.from().equals(column))
        || ChunkRule.governs(table, column)
        || ExpiryRule.stored(latest).filter(rule -> rule.column().equals(column)).isPresent()
        || SequenceRule.of(latest).filter(rule -> rule.column().equals(column)).isPresent()
        || (KeyMarks.of(latest).isEmpty() && PrimaryKey.of(latest).contains(column));
  }

  /** A column that the source has dropped may still have the new name, and then makes way first. */
  private Optional<List<String>> make(Renames.Entry wanted) {
    String name = wanted.rename().to();
    Renames.Entry entry =
        !stored.contains(name) || !stored.contains(wanted.rename().from())
            ? wanted
            : new Renames.Entry(
                wanted.epoch(),
                wanted.number(),
                new SourceNotes.Rename(
                    name,
                    IntStream.iterate(1, n -> n + 1)
                        .mapToObj(n -> name + "_" + n)
                        .filter(free -> !stored.contains(free))
                        .findFirst()
                        .orElseThrow()));
    Renames next = made.plus(entry);
    ColumnChanges.relabel(
        latest,
        column ->
            column.getName().equals(entry.rename().from())
                ? next.stamp(Fields.withName(column, entry.rename().to()))
                : column,
        next.addTo(table.getCustomMetadata()));
    return Optional.empty();
  }
}
