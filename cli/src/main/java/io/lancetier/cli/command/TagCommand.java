package io.lancetier.cli.command;

import io.lancetier.cli.job.UsageException;
import io.lancetier.lake.admin.Report;
import io.lancetier.lake.admin.Tags;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** Names a version. */
@Command(
    name = "tag",
    description = "Name a version, which then keeps its files. Without a name, list the tags.")
public final class TagCommand extends ReportCommand {
  @Mixin private TableArguments table = new TableArguments();

  @Mixin
  @SuppressWarnings("UnusedVariable")
  private HelpOptions help = new HelpOptions();

  @Parameters(index = "1", arity = "0..1", paramLabel = "NAME", description = "The tag.")
  private @Nullable String name;

  @Option(
      names = "--version",
      paramLabel = "V",
      description = "A number, a tag or a time. The default is the latest.")
  private @Nullable String version;

  @Option(names = "--delete", description = "Delete the tag.")
  private boolean delete;

  @Option(names = "--dry-run", description = "Say what it would do, and change nothing.")
  private boolean dryRun;

  @Override
  Report report() {
    if ((name == null && (delete || version != null)) || (delete && version != null)) {
      throw new UsageException("Give a NAME, with either --version or --delete.");
    }
    Tags tags = new Tags(table.existing(main.console()));
    return name == null
        ? tags.list()
        : delete ? tags.delete(name, dryRun) : tags.create(name, version, dryRun);
  }
}
