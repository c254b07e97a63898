package io.lancetier.cli.command;

import io.lancetier.cli.console.Console;
import java.util.Map;

/** What a command knows of the process that runs it. */
public interface Invocation {
  Console console();

  Map<String, String> environment();
}
