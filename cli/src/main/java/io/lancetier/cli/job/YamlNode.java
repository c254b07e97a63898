package io.lancetier.cli.job;

import static java.util.stream.Collectors.joining;

import io.lancetier.engine.Spelling;
import io.lancetier.engine.schema.SchemaRules;
import java.io.IOException;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.snakeyaml.engine.v2.api.LoadSettings;
import org.snakeyaml.engine.v2.api.lowlevel.Compose;
import org.snakeyaml.engine.v2.api.lowlevel.Parse;
import org.snakeyaml.engine.v2.events.CollectionEndEvent;
import org.snakeyaml.engine.v2.events.CollectionStartEvent;
import org.snakeyaml.engine.v2.events.Event;
import org.snakeyaml.engine.v2.exceptions.Mark;
import org.snakeyaml.engine.v2.exceptions.MarkedYamlEngineException;
import org.snakeyaml.engine.v2.exceptions.YamlEngineException;
import org.snakeyaml.engine.v2.nodes.MappingNode;
import org.snakeyaml.engine.v2.nodes.Node;
import org.snakeyaml.engine.v2.nodes.NodeTuple;
import org.snakeyaml.engine.v2.nodes.ScalarNode;
import org.snakeyaml.engine.v2.nodes.SequenceNode;
import org.snakeyaml.engine.v2.nodes.Tag;

/**
 * A value in a YAML file that knows where it stands. Scalars stay text, so {@code 2.10} and {@code
 * no} mean what they say.
 *
 * @param name the key that holds it
 * @param place the file, line and column of that key
 */
record YamlNode(Node node, String name, String place, Source source) {
  private static final int MAX_BYTES = 2 << 20;
  private static final int MAX_DEPTH = 16;
  private static final Pattern VARIABLE = Pattern.compile("\\$\\$\\{|\\$\\{([^}]*)(}?)");

  /** The file, and the environment that its variables read. */
  record Source(String file, Map<String, String> environment) {
    String at(Optional<Mark> mark) {
      return file
          + mark.map(found -> ":" + (found.getLine() + 1) + ":" + (found.getColumn() + 1))
              .orElse("");
    }
  }

  static YamlNode read(Path file, Map<String, String> environment) {
    Source source = new Source(file.toString(), environment);
    String text = readText(file);
    LoadSettings settings = LoadSettings.builder().setLabel(source.file).build();
    try {
      int depth = 0;
      // The composer recurses, so the depth is checked on the flat events first.
      for (Event event : new Parse(settings).parseString(text)) {
        depth +=
            event instanceof CollectionStartEvent
                ? 1
                : event instanceof CollectionEndEvent ? -1 : 0;
        if (depth > MAX_DEPTH) {
          throw new UsageException(
              source.at(event.getStartMark())
                  + ": this is nested deeper than "
                  + MAX_DEPTH
                  + " levels.");
        }
      }
      Node root =
          new Compose(settings)
              .composeString(text)
              .orElseThrow(
                  () ->
                      new UsageException(
                          file + ": the file is empty. A job file needs 'tables' or 'mirrors'."));
      return new YamlNode(root, "the job file", source.at(root.getStartMark()), source);
    } catch (MarkedYamlEngineException e) {
      // The library's own message quotes the line, which may hold a secret.
      String line =
          e.getProblemMark()
              .flatMap(mark -> text.lines().skip(mark.getLine()).findFirst())
              .orElse("");
      String problem =
          line.matches("[ -]*\\t.*") || e.getProblem().contains("TAB")
              ? "a tab is used for indentation. YAML takes only spaces."
              : "this is not valid YAML: "
                  + e.getProblem()
                  + ". Check the indentation, and put quotes around a value that holds ': ' or"
                  + " starts with a symbol.";
      throw new UsageException(source.at(e.getProblemMark()) + ": " + problem);
    } catch (YamlEngineException e) {
      throw new UsageException(file + ": this is not valid YAML: " + e.getMessage());
    }
  }

  private static String readText(Path file) {
    if (!Files.isRegularFile(file)) {
      throw new UsageException(file + ": there is no such job file.");
    }
    try {
      if (Files.size(file) > MAX_BYTES) {
        throw new UsageException(
            file + ": a job file may have at most " + (MAX_BYTES >> 20) + " MiB.");
      }

      // Tabs at the end of a line mean nothing, and YAML refuses them on a line of their own.
      return Files.readString(file).replaceAll("(?m)(?<![ \\t])[ \\t]++$", "");
    } catch (CharacterCodingException e) {
      throw new UsageException(file + ": the file is not UTF-8 text. Save it as UTF-8.");
    } catch (IOException e) {
      throw new UsageException(file + ": cannot read the job file: " + e);
    }
  }

  UsageException error(String problem) {
    return new UsageException(place + ": " + problem);
  }

  boolean isMapping() {
    return node instanceof MappingNode;
  }

  private boolean isNull() {
    return node instanceof ScalarNode scalar
        && scalar.isPlain()
        && (scalar.getValue().isEmpty()
            || scalar.getValue().equals("~")
            || node.getTag().equals(Tag.NULL));
  }

  /**
   * The scalar, with its variables filled in. That happens after parsing, so a variable cannot
   * change the file's structure.
   */
  String text() {
    return text(UnaryOperator.identity());
  }

  /** The scalar as a statement, where a variable cannot end the quotes around it. */
  SqlText sql() {
    return new SqlText(
        text(value -> value.replace("'", "''")).strip().replaceFirst(";$", ""), place);
  }

  private String text(UnaryOperator<String> escape) {
    if (!(node instanceof ScalarNode scalar) || isNull()) {
      throw error("'" + name + "' needs a single value.");
    }
    return VARIABLE
        .matcher(scalar.getValue())
        .replaceAll(
            match ->
                Matcher.quoteReplacement(
                    match.group(1) == null
                        ? "${"
                        : escape.apply(variable(match.group(1), match.group(2)))));
  }

  private String variable(String variable, String closing) {
    if (closing.isEmpty() || !variable.matches("\\w+")) {
      throw error(
          "'"
              + name
              + "' has a malformed variable. Write ${NAME}, or $${ for the characters themselves.");
    }
    String value = source.environment.get(variable);
    if (value == null) {
      throw error(
          "the environment variable "
              + variable
              + " is not set. Export it, or write the value in its place.");
    }
    return value;
  }

  /** The items of a list. A single value counts as a list of one. */
  List<YamlNode> items() {
    return node instanceof SequenceNode list
        ? list.getValue().stream()
            .map(item -> new YamlNode(item, name, source.at(item.getStartMark()), source))
            .toList()
        : isNull() ? List.of() : List.of(this);
  }

  Map<String, YamlNode> entries() {
    Map<String, YamlNode> entries = new LinkedHashMap<>();
    if (isNull()) {
      return entries;
    }
    if (!(node instanceof MappingNode mapping)) {
      throw error(
          (name.contains(" ") ? name : "'" + name + "'")
              + " must hold lines of 'key: value', with a space after each colon.");
    }
    for (NodeTuple tuple : mapping.getValue()) {
      String at = source.at(tuple.getKeyNode().getStartMark());
      if (!(tuple.getKeyNode() instanceof ScalarNode key)) {
        throw new UsageException(at + ": a key must be plain text.");
      }
      if (key.getValue().matches("(?s)\\h.*")) {
        throw new UsageException(
            at
                + ": this line is indented with a no-break space. Type the indentation again with"
                + " plain spaces.");
      }
      add(entries, key.getValue(), new YamlNode(tuple.getValueNode(), key.getValue(), at, source));
    }
    return entries;
  }

  /** The entries, none of which may have another key than those given. */
  Map<String, YamlNode> entries(List<String> known) {
    Map<String, YamlNode> entries = entries();
    entries.forEach(
        (key, value) -> {
          if (!known.contains(key)) {
            throw value.error(
                "unknown key '"
                    + key
                    + "'."
                    + Spelling.suggest(key, known)
                    + " The keys here are "
                    + String.join(", ", known)
                    + ".");
          }
        });
    return entries;
  }

  /**
   * The options under this key. Nested keys are joined with dots, and lists with semicolons, as
   * Flink reads them.
   */
  JobFile.Section section() {
    Map<String, YamlNode> leaves = new LinkedHashMap<>();
    flatten("", 0, leaves);
    Map<String, String> values = new LinkedHashMap<>();
    Map<String, String> places = new LinkedHashMap<>();
    leaves.forEach(
        (key, leaf) -> {
          values.put(
              key,
              leaf.node instanceof SequenceNode
                  ? leaf.items().stream().map(YamlNode::text).collect(joining(";"))
                  : leaf.text());
          places.put(key, leaf.place);
        });
    return new JobFile.Section(values, places, place);
  }

  private void flatten(String prefix, int depth, Map<String, YamlNode> leaves) {
    if (depth > MAX_DEPTH || leaves.size() > SchemaRules.MAX_FIELDS) {
      throw error("an alias here refers to itself, or expands too far.");
    }
    entries()
        .forEach(
            (key, value) -> {
              if (value.isMapping()) {
                value.flatten(prefix + key + ".", depth + 1, leaves);
              } else {
                add(leaves, prefix + key, value);
              }
            });
  }

  private static void add(Map<String, YamlNode> entries, String key, YamlNode value) {
    YamlNode earlier = entries.putIfAbsent(key, value);
    if (earlier != null) {
      throw value.error(
          "duplicate key '" + key + "', first set at " + earlier.place + ". Keep one.");
    }
  }
}
