package io.lancetier.lake.admin;

import io.lancetier.engine.ConfigException;
import io.lancetier.engine.LakeException;
import io.lancetier.engine.Spelling;
import io.lancetier.engine.change.OldVersions;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.history.CleanupRecord;
import io.lancetier.lake.metadata.Thinned;
import io.lancetier.lake.read.Versions;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/** Names for versions. A tagged version keeps its files for as long as it has a name. */
public record Tags(TableOptions options) {
  /** What Lance takes, without the numbers, which name versions already. */
  private static final Pattern NAME =
      Pattern.compile("(?![0-9]+$|\\.|.*(\\.\\.|\\.lock$|\\.$))[A-Za-z0-9._-]{1,200}");

  /** What has become of one tag. */
  public record Change(String tag, long version, boolean deleted, boolean dryRun)
      implements Report {
    @Override
    public List<String> lines() {
      return List.of(
          (!deleted
                  ? (dryRun ? "Would give" : "Gave") + " version %2$d the tag '%1$s'."
                  : (dryRun ? "Would delete" : "Deleted")
                      + " the tag '%s'. Version %d then stays only as long as any other.")
              .formatted(tag, version));
    }
  }

  /** Each tag's version. */
  public record Listing(SortedMap<String, Long> tags) implements Report {
    @Override
    public List<String> lines() {
      return tags.isEmpty()
          ? List.of("No tags.")
          : tags.entrySet().stream()
              .map(tag -> tag.getKey() + ": version " + tag.getValue())
              .toList();
    }
  }

  public Listing list() {
    return new Listing(
        new TreeMap<>(
            new LanceTable(options)
                .<Map<String, Long>>withLatest(latest -> new OldVersions(latest).tags())));
  }

  /**
   * Tags a version, or the latest if that is null. Giving a version a tag that it has changes
   * nothing.
   */
  public Change create(String name, @Nullable String version, boolean dryRun) {
    if (!NAME.matcher(name).matches()) {
      throw new ConfigException(
          "tag",
          "'"
              + StringUtils.abbreviate(name, 60)
              + "' cannot be a tag. Use up to 200 ASCII letters, digits, dots, - and _, with no dot"
              + " at either end and not digits alone.");
    }
    long number;
    try (Snapshot tagged =
        version == null ? Versions.open(options) : Versions.open(options, version)) {
      number = tagged.version();
    }
    Map<String, Long> tags = list().tags;
    if (tags.getOrDefault(name, number) != number) {
      throw new ConfigException(
          "tag",
          "The tag '%s' names version %d already. Delete it first, or choose another name."
              .formatted(name, tags.get(name)));
    }
    if (!dryRun && !tags.containsKey(name)) {
      new LanceTable(options)
          .withLatest(
              latest -> {
                if (!new OldVersions(latest).tags().containsKey(name)) {
                  new OldVersions(latest).tag(name, number);
                }
                return true;
              });
      if (!tags.containsValue(number)) {
        requireInTime(name, number);
      }
    }
    return new Change(name, number, false, dryRun);
  }

  /** Cleanup notes what it gives up before it reads the tags, so one of the two sees the other. */
  private void requireInTime(String name, long version) {
    new LanceTable(options)
        .withLatest(
            latest -> {
              Thinned thinned = Thinned.of(latest.table());
              if (version < CleanupRecord.of(latest.metadata()).removedBelow()
                  || (version < thinned.below()
                      && thinned.kept().stream().noneMatch(kept -> kept.version() == version))) {
                new OldVersions(latest).untag(name);
                throw new LakeException(
                    "Version "
                        + version
                        + " of "
                        + latest.table()
                        + " was cleaned up just as it was tagged. Tag a later one.");
              }
              return true;
            });
  }

  public Change delete(String name, boolean dryRun) {
    Map<String, Long> tags = list().tags;
    Long version = tags.get(name);
    if (version == null) {
      throw new ConfigException(
          "tag",
          "The table "
              + options.location()
              + " has no tag '"
              + name
              + "'."
              + Spelling.suggest(name, tags.keySet()));
    }
    new LanceTable(options)
        .withLatest(
            latest -> {
              if (!dryRun && new OldVersions(latest).tags().containsKey(name)) {
                new OldVersions(latest).untag(name);
              }
              return true;
            });
    return new Change(name, version, true, dryRun);
  }
}
