package io.lancetier.flink.internal.sql;

import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.operators.StreamMap;
import org.apache.flink.streaming.api.transformations.OneInputTransformation;
import org.apache.flink.streaming.api.transformations.PartitionTransformation;
import org.apache.flink.streaming.api.transformations.TwoInputTransformation;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;

/**
 * Mends two things in what the planner builds before an upsert sink.
 *
 * <p>Where a query keeps its source's key, the planner assumes that no update changes that key, and
 * drops the first half of each update right after the source. Change logs do hold such updates, and
 * only their first half names the row that has to go. A sink cannot ask for it without becoming a
 * retract sink, for which Flink leaves a join's changes out of order. So the planner's filter is
 * left out here. And deletes that may hold only a key get their {@link DeletePadding}.
 *
 * <p>The steps between such a change and the sink are copied, not altered, since other sinks may
 * read from them. The planner's names are all that tells its steps apart, and an unknown one is
 * left as it is.
 */
public final class UpsertInput {
  private static final String FILTER = "DropUpdateBefore";
  private static final String NOT_NULL_CHECK = "ConstraintEnforcer";

  /** The steps that take either half of an update, and hand the need for both on to their input. */
  private static final Set<String> TRANSPARENT =
      Set.of(
          "Calc",
          NOT_NULL_CHECK,
          "Correlate",
          "Join",
          "LookupJoin",
          "MiniBatchAssigner",
          "StreamRecordTimestampInserter",
          "WatermarkAssigner");

  /**
   * All names that this class relies on. {@code FlinkContractTest} looks for each on every
   * supported Flink.
   */
  public static final Set<String> KNOWN_STEPS =
      Stream.concat(Stream.of(FILTER), TRANSPARENT.stream())
          .collect(Collectors.toUnmodifiableSet());

  private final RowType columns;
  private final List<String> key;
  private final String sink;

  /**
   * For a sink with these columns and this key.
   *
   * @param sink tells the uids of the copies from those of other sinks
   */
  UpsertInput(RowType columns, List<String> key, String sink) {
    this.columns = columns;
    this.key = key;
    this.sink = sink;
  }

  DataStream<RowData> mend(DataStream<RowData> rows) {
    return new DataStream<>(rows.getExecutionEnvironment(), mend(rows.getTransformation()));
  }

  /** The planner's name for a step, without its details. */
  public static String kindOf(Transformation<?> step) {
    return step.getName().replaceFirst("(?s)\\W.*", "");
  }

  /** Returns {@code step} itself if nothing before it needs a change. */
  private Transformation<RowData> mend(Transformation<RowData> step) {
    String kind = kindOf(step);
    if (kind.equals(FILTER)) {
      return inputsOf(step).get(0);
    }
    if (step.getInputs().isEmpty() && step.getOutputType() instanceof InternalTypeInfo<?> source) {
      return padded(step, source.toRowType());
    }
    if (!TRANSPARENT.contains(kind) && !(step instanceof PartitionTransformation)) {
      return step;
    }
    List<Transformation<RowData>> inputs = inputsOf(step).stream().map(this::mend).toList();
    if (kind.equals(NOT_NULL_CHECK)) {
      inputs = List.of(padded(inputs.get(0), columns));
    }
    if (inputs.equals(inputsOf(step))) {
      return step;
    }
    Transformation<RowData> copy = copy(step, inputs);
    copy.setParallelism(step.getParallelism(), step.isParallelismConfigured());
    if (step.getMaxParallelism() > 0) {
      copy.setMaxParallelism(step.getMaxParallelism());
    }
    if (step.getDescription() != null) {
      copy.setDescription(step.getDescription());
    }
    if (step.getUid() != null) {
      copy.setUid(step.getUid() + "/" + sink);
    }
    return copy;
  }

  /**
   * A placeholder in a key would delete another row. So the key is left out, and rows in which it
   * cannot be found by name are not padded.
   */
  private Transformation<RowData> padded(Transformation<RowData> step, RowType rows) {
    RowType type =
        RowType.of(
            rows.getFields().stream()
                .map(
                    field ->
                        key.contains(field.getName())
                            ? field.getType().copy(true)
                            : field.getType())
                .toArray(LogicalType[]::new));
    if (!rows.getFieldNames().containsAll(key)
        || type.getChildren().stream().allMatch(LogicalType::isNullable)) {
      return step;
    }
    Transformation<RowData> padding =
        new OneInputTransformation<>(
            step,
            "DeletePadding",
            new StreamMap<>(new DeletePadding(type)),
            step.getOutputType(),
            step.getParallelism(),
            step.isParallelismConfigured());
    if (step.getUid() != null) {
      padding.setUid(step.getUid() + "/padding/" + sink);
    }
    return padding;
  }

  @SuppressWarnings("unchecked") // Every step of a table program reads and writes RowData.
  private static List<Transformation<RowData>> inputsOf(Transformation<RowData> step) {
    return step.getInputs().stream().map(input -> (Transformation<RowData>) input).toList();
  }

  @SuppressWarnings("unchecked") // As above.
  private static Transformation<RowData> copy(
      Transformation<RowData> step, List<Transformation<RowData>> inputs) {
    if (step instanceof PartitionTransformation<RowData> shuffle) {
      return new PartitionTransformation<>(
          inputs.get(0), shuffle.getPartitioner(), shuffle.getExchangeMode());
    }
    if (step instanceof TwoInputTransformation) {
      var join = (TwoInputTransformation<RowData, RowData, RowData>) step;
      TwoInputTransformation<RowData, RowData, RowData> copy =
          new TwoInputTransformation<>(
              inputs.get(0),
              inputs.get(1),
              step.getName(),
              join.getOperatorFactory(),
              step.getOutputType(),
              step.getParallelism());
      copy.setStateKeySelectors(join.getStateKeySelector1(), join.getStateKeySelector2());
      copy.setStateKeyType(join.getStateKeyType());
      return copy;
    }
    var single = (OneInputTransformation<RowData, RowData>) step;
    OneInputTransformation<RowData, RowData> copy =
        new OneInputTransformation<>(
            inputs.get(0),
            step.getName(),
            single.getOperatorFactory(),
            step.getOutputType(),
            step.getParallelism());
    copy.setStateKeySelector(single.getStateKeySelector());
    copy.setStateKeyType(single.getStateKeyType());
    return copy;
  }
}
