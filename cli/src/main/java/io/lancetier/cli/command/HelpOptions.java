package io.lancetier.cli.command;

import picocli.CommandLine.Option;

/**
 * For a command with a {@code --version} of its own, which inherits none of the standard options.
 */
@SuppressWarnings("UnusedVariable")
final class HelpOptions {
  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      description = "Show this help message and exit.")
  private boolean help;

  @Option(names = "-V", versionHelp = true, description = "Print version information and exit.")
  private boolean release;
}
