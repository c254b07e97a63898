package io.lancetier.cli.run;

import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.DeploymentOptions;

/** Flink in this JVM and on loopback, for short jobs that the Table API starts by itself. */
public final class LocalFlink {
  private LocalFlink() {}

  public static Configuration configuration() {
    return EmbeddedJob.baseConfiguration()
        .set(DeploymentOptions.TARGET, "local")
        .set(DeploymentOptions.ATTACHED, true);
  }
}
