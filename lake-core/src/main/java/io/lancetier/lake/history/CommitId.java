package io.lancetier.lake.history;

import com.fasterxml.jackson.annotation.JsonProperty;

/**
 * Names one commit for good. Job ids and checkpoint ids cannot, since both repeat.
 *
 * @param sink lasts as long as the sink's state
 * @param sequence counts the sink's commits from 1
 * @param attempt the UUID of the committer attempt that prepared it, which never uses a sequence
 *     twice
 */
public record CommitId(
    @JsonProperty("sink") String sink,
    @JsonProperty("sequence") long sequence,
    @JsonProperty("attempt") String attempt) {}
