package io.lancetier.lake.admin;

import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import io.lancetier.engine.ConfigException;
import io.lancetier.engine.change.OldVersions;
import io.lancetier.engine.table.FragmentInfo;
import io.lancetier.engine.table.HistoryEntry;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.history.Checkpointed;
import io.lancetier.lake.history.CommitNote;
import io.lancetier.lake.history.TieredVersions;
import io.lancetier.lake.lease.LeaseRecord;
import io.lancetier.lake.metadata.Thinned;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/** A table's versions, oldest first. */
public record History(List<Entry> entries) implements Report {
  private static final String OWN_KEYS = "lance_tier.";
  private static final String LINE = "%9s  %-30s  %-9s  %12s  %12s  %10s  %s";

  /**
   * One version.
   *
   * @param writer a sink with its id, another part of Lance Tier, or else the library that made it
   * @param rowsAdded like {@code rowsRemoved}, null if the version before is gone
   * @param readable false once its files have been freed
   */
  public record Entry(
      long version,
      String time,
      String kind,
      String writer,
      @Nullable Long checkpoint,
      @Nullable Long rowsAdded,
      @Nullable Long rowsRemoved,
      long rows,
      List<String> tags,
      boolean readable) {
    private String line() {
      return LINE.formatted(
          version,
          time,
          kind,
          number(rowsAdded),
          number(rowsRemoved),
          checkpoint == null ? "" : checkpoint,
          writer
              + (tags.isEmpty() ? "" : "  tags: " + String.join(", ", tags))
              + (readable ? "" : "  (thinned out)"));
    }

    private static String number(@Nullable Long count) {
      return count == null ? "?" : "%,d".formatted(count);
    }
  }

  /** What is kept of one version while the next is looked at. */
  private record State(
      HistoryEntry entry,
      Map<Integer, Long> rows,
      Map<String, String> metadata,
      boolean own,
      String library) {
    static Optional<State> of(Snapshot latest, long version) {
      return latest
          .historyAt(version)
          .flatMap(
              entry ->
                  latest.withVersion(
                      version,
                      then ->
                          new State(
                              entry,
                              then.fragments().stream()
                                  .collect(toMap(FragmentInfo::id, FragmentInfo::rows)),
                              then.metadata(),
                              then.createdBySink(),
                              then.library())));
    }

    /** How many more rows it has than {@code other}, counting each fragment that has more. */
    long beyond(Map<Integer, Long> other) {
      return rows.entrySet().stream()
          .mapToLong(
              fragment ->
                  Math.max(0, fragment.getValue() - other.getOrDefault(fragment.getKey(), 0L)))
          .sum();
    }
  }

  /** The newest {@code limit} versions that cleanup has left. */
  public static History of(TableOptions options, int limit) {
    if (limit < 1) {
      throw new ConfigException("limit", "The limit must be 1 or more.");
    }
    return new LanceTable(options)
        .withLatest(
            latest -> {
              OldVersions old = new OldVersions(latest);
              Map<String, Long> tags = new TreeMap<>(old.tags());
              Set<Long> whole = Set.copyOf(Thinned.wholeVersions(latest));
              List<Long> versions = old.below(latest.version() + 1).stream().sorted().toList();
              List<Entry> entries = new ArrayList<>();
              State last = null;
              for (long version :
                  versions.subList(Math.max(0, versions.size() - limit), versions.size())) {
                State before =
                    last != null && last.entry.version() == version - 1
                        ? last
                        : version == 1 ? null : State.of(latest, version - 1).orElse(null);
                last = State.of(latest, version).orElse(null);
                if (last != null) {
                  entries.add(
                      entry(
                          before,
                          last,
                          tags.keySet().stream()
                              .filter(tag -> Objects.equals(tags.get(tag), version))
                              .toList(),
                          whole.contains(version)));
                }
              }
              return new History(entries);
            });
  }

  private static Entry entry(
      @Nullable State before, State now, List<String> tags, boolean readable) {
    HistoryEntry entry = now.entry;
    Long added = null;
    Long removed = null;
    if (entry.kind() == HistoryEntry.Kind.LAYOUT || entry.kind() == HistoryEntry.Kind.METADATA) {
      added = 0L;
      removed = 0L;
    } else if (before != null || entry.version() == 1) {
      // An overwrite numbers its fragments anew.
      added =
          now.beyond(
              before == null || entry.kind() == HistoryEntry.Kind.OVERWRITE
                  ? Map.of()
                  : before.rows);
      removed = (before == null ? 0 : before.beyond(Map.of())) + added - now.beyond(Map.of());
    }
    // The time is exact, so that it names this version.
    return new Entry(
        entry.version(),
        entry.time().toString(),
        kind(before, now, removed),
        writer(before, now),
        Checkpointed.of(entry).map(Checkpointed::checkpoint).filter(id -> id > 0).orElse(null),
        added,
        removed,
        now.beyond(Map.of()),
        tags,
        readable);
  }

  private static String kind(@Nullable State before, State now, @Nullable Long removed) {
    Map<String, String> notes = now.entry.properties();
    if (notes.containsKey(CommitNote.COMMAND_KEY)) {
      return StringUtils.substringBefore(notes.get(CommitNote.COMMAND_KEY), ' ');
    }
    return switch (now.entry.kind()) {
      case OVERWRITE -> now.entry.version() == 1 ? "create" : "overwrite";
      case RESTORE -> "restore";
      case COLUMNS -> "columns";
      case METADATA -> "metadata";
      case LAYOUT ->
          before == null
              ? "layout"
              : before.rows.keySet().equals(now.rows.keySet()) ? "index" : "compact";
      case ROWS ->
          notes.containsKey(CommitNote.EXPIRY_KEY)
              ? "expire"
              : notes.containsKey(CommitNote.VECTORS_KEY)
                  ? "embed"
                  : CommitNote.overwrites(now.entry)
                      ? "overwrite"
                      : before == null
                          ? "write"
                          : Objects.equals(removed, 0L)
                              ? "append"
                              : now.beyond(before.rows) == 0 ? "delete" : "update";
    };
  }

  private static String writer(@Nullable State before, State now) {
    Map<String, String> notes = now.entry.properties();
    Optional<CommitNote> commit = CommitNote.of(now.entry);
    if (commit.isPresent()) {
      return "sink " + commit.get().id().sink();
    }
    if (TieredVersions.isOne(now.entry) || notes.containsKey(CommitNote.STATEMENT_KEY)) {
      return TieredVersions.isOne(now.entry) ? "fluss" : "sql";
    }
    boolean own =
        switch (now.entry.kind()) {
          case OVERWRITE -> now.entry.version() == 1 && now.own;
          case LAYOUT -> now.metadata.containsKey(LeaseRecord.KEY);
          case METADATA -> before != null && !ownKeys(before).equals(ownKeys(now));
          default -> notes.keySet().stream().anyMatch(key -> key.startsWith(OWN_KEYS));
        };
    return own ? "lance-tier" : now.library;
  }

  private static Set<Map.Entry<String, String>> ownKeys(State state) {
    return state.metadata.entrySet().stream()
        .filter(entry -> entry.getKey().startsWith(OWN_KEYS))
        .collect(toSet());
  }

  @Override
  public List<String> lines() {
    return Stream.concat(
            Stream.of(
                LINE.formatted(
                    "version", "time", "kind", "added", "removed", "checkpoint", "writer")),
            entries.stream().map(Entry::line))
        .toList();
  }

  @Override
  public Object json() {
    return entries;
  }
}
