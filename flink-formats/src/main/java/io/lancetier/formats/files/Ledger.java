package io.lancetier.formats.files;

import static java.util.Objects.requireNonNull;

import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** The marks of a watched folder, by name and by first record. */
final class Ledger {
  private final Map<Long, FileMark> marks = new HashMap<>();
  private final Map<String, FileMark> present = new HashMap<>();
  private final Map<Long, Set<Long>> byFirst = new HashMap<>();
  private final Map<String, Long> newestOfName = new HashMap<>();
  private long lastId;

  Ledger(Collection<FileMark> saved) {
    saved.forEach(this::put);
  }

  List<FileMark> all() {
    return List.copyOf(marks.values());
  }

  Optional<FileMark> at(String name) {
    return Optional.ofNullable(present.get(name));
  }

  boolean hasLost() {
    return marks.size() > present.size();
  }

  List<FileMark> startingWith(long first) {
    return byFirst.getOrDefault(first, Set.of()).stream()
        .map(id -> requireNonNull(marks.get(id)))
        .toList();
  }

  /** Whether a newer file has been read under the mark's name. */
  boolean isSucceeded(FileMark mark) {
    return newestOfName.getOrDefault(mark.name(), 0L) > mark.id();
  }

  long nextId() {
    return ++lastId;
  }

  void put(FileMark mark) {
    remove(mark.id());
    marks.put(mark.id(), mark);
    if (mark.lost() == null) {
      present.put(mark.name(), mark);
    }
    byFirst.computeIfAbsent(mark.read().first(), first -> new LinkedHashSet<>()).add(mark.id());
    newestOfName.merge(mark.name(), mark.id(), Math::max);
    lastId = Math.max(lastId, mark.id());
  }

  void remove(long id) {
    FileMark mark = marks.remove(id);
    if (mark != null) {
      present.remove(mark.name(), mark);
      newestOfName.remove(mark.name(), id);
      byFirst.computeIfPresent(
          mark.read().first(), (first, ids) -> ids.remove(id) && ids.isEmpty() ? null : ids);
    }
  }
}
