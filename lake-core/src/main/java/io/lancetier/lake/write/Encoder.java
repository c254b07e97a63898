package io.lancetier.lake.write;

import io.lancetier.engine.Parallel;
import io.lancetier.engine.file.FileAppender;
import io.lancetier.engine.file.WrittenFile;
import io.lancetier.engine.schema.FileFormat;
import io.lancetier.engine.table.LanceTable;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.VectorLoader;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.message.ArrowRecordBatch;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/**
 * Encodes batches into files on an executor, beside the thread that converts rows.
 *
 * <p>The converting thread only ever waits on a Java monitor, so cancelling it works even while the
 * engine hangs on the store.
 */
final class Encoder implements AutoCloseable {
  /**
   * The engine encodes a page at a time, so the queue must last through a pause of many batches.
   */
  private static final int MOST_QUEUED = 256;

  private static final Duration CLOSE_WAIT = Duration.ofSeconds(5);

  private record Work(@Nullable ArrowRecordBatch batch, long bytes, boolean endsFile) {}

  private final LanceTable table;
  private final Schema schema;
  private final BufferAllocator allocator;
  private final long maxQueuedBytes;
  private final Executor executor;
  private final FileAppender files;

  /** The head stays in the queue while it is being encoded. */
  private final Deque<Work> queue = new ArrayDeque<>();

  private final List<WrittenFile> finished = new ArrayList<>();
  private long queuedBytes;
  private boolean running;
  private boolean closed;
  private @Nullable Throwable failure;

  /** Takes over {@code allocator}, and closes it after its last use. */
  Encoder(
      LanceTable table,
      Schema schema,
      FileFormat format,
      BufferAllocator allocator,
      long maxQueuedBytes,
      Executor executor) {
    this.table = table;
    this.schema = schema;
    this.allocator = allocator;
    this.maxQueuedBytes = maxQueuedBytes;
    this.executor = executor;
    this.files = new FileAppender(table, format, allocator);
  }

  /**
   * Takes over {@code batch}, waiting while the queue is full. A batch larger than the queue goes
   * through alone.
   */
  synchronized void submit(@Nullable ArrowRecordBatch batch, long bytes, boolean endsFile) {
    try {
      waitUntil(
          () ->
              queue.isEmpty()
                  || (queue.size() < MOST_QUEUED && queuedBytes + bytes <= maxQueuedBytes));
    } catch (RuntimeException e) {
      release(batch);
      throw e;
    }
    queue.add(new Work(batch, bytes, endsFile));
    queuedBytes += bytes;
    start();
  }

  /** Ends the open file and returns the files finished since the last call. */
  synchronized List<WrittenFile> finish() {
    submit(null, 0, true);
    waitUntil(queue::isEmpty);
    List<WrittenFile> written = List.copyOf(finished);
    finished.clear();
    return written;
  }

  synchronized long queuedBytes() {
    return queuedBytes;
  }

  private synchronized void start() {
    if (!running) {
      running = true;
      executor.execute(this::run);
    }
  }

  private synchronized void waitUntil(BooleanSupplier condition) {
    try {
      while (failure == null && !condition.getAsBoolean()) {
        wait();
      }
    } catch (InterruptedException e) {
      throw Parallel.cancelled(e);
    }
    if (failure instanceof Error error) {
      throw error;
    }
    if (failure != null) {
      throw failure instanceof RuntimeException known
          ? known
          : new IllegalStateException("The encoder of " + table + " failed", failure);
    }
  }

  private void run() {
    for (Work work = next(); work != null; work = next()) {
      try {
        encode(work);
      } catch (Throwable e) {
        fail(e);
      }
    }
  }

  private void encode(Work work) {
    if (work.batch != null) {
      try (VectorSchemaRoot root = VectorSchemaRoot.create(schema, allocator)) {
        new VectorLoader(root).load(work.batch);
        files.append(root, work.bytes);
      }
    }
    done(work.endsFile ? files.finish() : List.of());
  }

  /** Null ends the run, which has then freed everything if the encoder is closed. */
  private @Nullable Work next() {
    synchronized (this) {
      if (!closed) {
        Work work = failure == null ? queue.peek() : null;
        running = work != null;
        return work;
      }
    }
    try {
      files.abandon();
    } finally {
      releaseAll();
    }
    return null;
  }

  private synchronized void done(List<WrittenFile> written) {
    Work work = queue.remove();
    release(work.batch);
    queuedBytes -= work.bytes;
    finished.addAll(written);
    notifyAll();
  }

  private synchronized void fail(Throwable cause) {
    failure = cause;
    notifyAll();
  }

  private synchronized void releaseAll() {
    queue.forEach(work -> release(work.batch));
    queue.clear();
    queuedBytes = 0;
    running = false;
    notifyAll();
    allocator.close();
  }

  private static void release(@Nullable ArrowRecordBatch batch) {
    if (batch != null) {
      batch.close();
    }
  }

  /**
   * Drops what is queued. If the engine is stuck on the store, its thread cleans up alone when the
   * call returns.
   */
  @Override
  public synchronized void close() {
    if (closed) {
      return;
    }
    closed = true;
    start();
    boolean interrupted = Thread.interrupted();
    long deadline = System.nanoTime() + CLOSE_WAIT.toNanos();
    try {
      while (running && System.nanoTime() < deadline) {
        TimeUnit.NANOSECONDS.timedWait(this, deadline - System.nanoTime());
      }
    } catch (InterruptedException e) {
      interrupted = true;
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }
}
