package io.lancetier.lake.lease;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.databind.JsonNode;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.table.Snapshot;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;

/**
 * Who maintains a table, as kept in its metadata. Times are milliseconds since the epoch.
 *
 * @param owner the job, which keeps this name across restarts
 * @param pauseUntil upserts hold their commits back until then
 * @param machine names the kernel and process namespace in which {@code pid} means something; empty
 *     if unknown
 */
public record LeaseRecord(
    @JsonProperty("owner") String owner,
    @JsonProperty("attempt") String attempt,
    @JsonProperty("expires_at") long expiresAt,
    @JsonProperty("turn_until") long pauseUntil,
    @JsonProperty("machine") String machine,
    @JsonProperty("pid") long pid) {
  public static final String KEY = "lance_tier.lease";
  public static final StoredJson<LeaseRecord> JSON =
      new StoredJson<>("maintenance lease", LeaseRecord.class, 1);

  static final String THIS_MACHINE = thisMachine();

  /** A lease of a newer format is someone else's, until it expires or is released. */
  public static Optional<LeaseRecord> of(Snapshot snapshot) {
    Map<String, String> metadata = snapshot.metadata();
    Optional<JsonNode> newer = JSON.newer(metadata, KEY);
    if (newer.isPresent()) {
      long expiresAt = newer.get().path("expires_at").asLong(Long.MAX_VALUE);
      return Optional.of(new LeaseRecord("a newer release", "", expiresAt, 0, "", 0));
    }
    return JSON.find(metadata, KEY);
  }

  /**
   * Whether its holder may still be at work. A holder on this machine is seen to be dead without
   * waiting.
   */
  public boolean inForce() {
    boolean dead =
        !machine.isEmpty() && machine.equals(THIS_MACHINE) && ProcessHandle.of(pid).isEmpty();
    return !dead && expiresAt > System.currentTimeMillis();
  }

  public boolean pausesUpserts() {
    return inForce() && pauseUntil > System.currentTimeMillis();
  }

  private static String thisMachine() {
    try {
      String identity =
          Files.readString(Path.of("/proc/sys/kernel/random/boot_id"))
              + Files.readSymbolicLink(Path.of("/proc/self/ns/pid"));
      return UUID.nameUUIDFromBytes(identity.getBytes(UTF_8)).toString();
    } catch (IOException | UnsupportedOperationException e) {
      return "";
    }
  }
}
