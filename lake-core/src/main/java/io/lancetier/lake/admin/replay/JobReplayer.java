package io.lancetier.lake.admin.replay;

/**
 * Replays a job file's dead letters for {@code sys.replay}. The command line's jar has the one
 * implementation, since it reads job files.
 */
public interface JobReplayer {
  Replayed replay(String jobFile, boolean force, boolean dryRun);
}
