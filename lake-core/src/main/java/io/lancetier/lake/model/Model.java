package io.lancetier.lake.model;

import io.lancetier.engine.ConfigException;
import io.lancetier.engine.LakeException;
import io.lancetier.engine.Parallel;
import io.lancetier.lake.config.EmbedSpec;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.apache.commons.lang3.exception.ExceptionUtils;

/** One column's model: single calls, whose answers are checked. */
public final class Model {
  /** Asked for where only the model's health or length matters. It is nobody's data. */
  public static final String PROBE = "lance tier";

  private static final int MOST_LENGTH = 65_536;

  private final EmbedSpec spec;
  private final String name;
  private final Embedder embedder;

  /** A user's class is looked up in {@code classes}. */
  public Model(EmbedSpec spec, String name, ClassLoader classes) {
    this.spec = spec;
    this.name = name;
    String own = spec.className();
    this.embedder = own == null ? new HttpEmbedder(spec) : load(spec.key("class"), own, classes);
  }

  private static Embedder load(String key, String className, ClassLoader classes) {
    try {
      return Class.forName(className, false, classes)
          .asSubclass(Embedder.class)
          .getConstructor()
          .newInstance();
    } catch (ReflectiveOperationException | ClassCastException | LinkageError e) {
      throw new ConfigException(
          key,
          "'%s' must name a public EmbeddingModel on the job's class path, with a constructor that takes nothing: %s"
              .formatted(key, ExceptionUtils.getRootCauseMessage(e)));
    }
  }

  public EmbedSpec spec() {
    return spec;
  }

  public String name() {
    return name;
  }

  /** Calls it, to see how long its vectors are. If it refuses even this, no text is at fault. */
  public int length() {
    try {
      int length = embed(List.of(PROBE)).get(0).length;
      if (length == 0 || length > MOST_LENGTH) {
        throw new ModelException(
            ModelException.Kind.WRONG,
            "its vectors have %,d values, and must have 1 to %,d".formatted(length, MOST_LENGTH));
      }
      return length;
    } catch (ModelException e) {
      throw e.kind() == ModelException.Kind.REFUSED
          ? new ModelException(
              ModelException.Kind.WRONG, e.getMessage() + ". Check '" + spec.key("model") + "'")
          : e;
    }
  }

  /** Fails unless it makes vectors of the {@code wanted} length. */
  public static void requireLength(int length, int wanted) {
    if (length != wanted) {
      throw new ModelException(
          ModelException.Kind.WRONG,
          "its vectors have %d values, and the column takes %d".formatted(length, wanted));
    }
  }

  /** One text's vector, for a person who is waiting. */
  public float[] embed(String text, int length) {
    try {
      float[] vector = embed(List.of(text)).get(0);
      requireLength(vector.length, length);
      return vector;
    } catch (ModelException e) {
      throw new LakeException(describe(e));
    }
  }

  List<float[]> embed(List<String> texts) {
    List<float[]> vectors;
    try {
      vectors = embedder.embed(name, texts);
    } catch (ModelException e) {
      throw e;
    } catch (InterruptedException e) {
      throw Parallel.cancelled(e);
    } catch (Exception e) {
      throw new ModelException(
          e instanceof IllegalArgumentException
              ? ModelException.Kind.REFUSED
              : ModelException.Kind.UNAVAILABLE,
          "it threw " + e);
    }
    if (vectors == null
        || vectors.size() != texts.size()
        || vectors.stream().anyMatch(Objects::isNull)) {
      throw new ModelException(
          ModelException.Kind.WRONG, "it does not return one vector for each text");
    }
    for (float[] vector : vectors) {
      if (!IntStream.range(0, vector.length).allMatch(i -> Float.isFinite(vector[i]))) {
        throw new ModelException(
            ModelException.Kind.REFUSED, "its vector has a value that is no finite number");
      }
    }
    return vectors;
  }

  /** A sentence that says what went wrong. */
  public String describe(ModelException failure) {
    return "The model '%s' for the column '%s' gives no vectors, as %s."
        .formatted(name, spec.column(), failure.getMessage());
  }
}
