package io.lancetier.formats.input;

import java.util.Set;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.table.factories.Factory;

/** The factory of a format whose options are all optional. */
public abstract class NamedFormat implements Factory {
  /** Starts the name of each format, which Flink's own of that kind has without it. */
  public static final String PREFIX = "lance-tier-";

  private final String id;
  private final Set<ConfigOption<?>> options;

  protected NamedFormat(String id, Set<ConfigOption<?>> options) {
    this.id = id;
    this.options = options;
  }

  @Override
  public String factoryIdentifier() {
    return id;
  }

  @Override
  public Set<ConfigOption<?>> requiredOptions() {
    return Set.of();
  }

  @Override
  public Set<ConfigOption<?>> optionalOptions() {
    return options;
  }
}
