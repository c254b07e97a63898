package io.lancetier.lake.sort;

import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;

import io.lancetier.engine.Scratch;
import io.lancetier.lake.schema.KeyBuffer;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.UUID;

/** Entries in a local file, in the order in which they were added. */
public final class RunFile {
  private static final int BUFFER_BYTES = 1 << 16;
  private static final int HEADER_BYTES = Integer.BYTES + Long.BYTES;

  private final Path path;
  private ByteBuffer unwritten = ByteBuffer.allocate(0);
  private long rows;

  public RunFile(Scratch scratch) {
    path = scratch.path().resolve(UUID.randomUUID() + ".run");
  }

  /** Holds what is left of {@code entries}. */
  public RunFile(Scratch scratch, KeyCursor entries) {
    this(scratch);
    while (entries.next()) {
      add(entries.key(), entries.address());
    }
    finish();
  }

  public void add(KeyBuffer key, long address) {
    int bytes = HEADER_BYTES + key.length();
    if (unwritten.remaining() < bytes) {
      if (rows > 0) {
        flush();
      }
      unwritten =
          unwritten.capacity() < bytes
              ? ByteBuffer.allocate(Math.max(bytes, BUFFER_BYTES))
              : unwritten;
    }
    unwritten.putInt(key.length()).putLong(address).put(key.bytes(), 0, key.length());
    rows++;
  }

  /** Must follow the last {@link #add}. */
  public void finish() {
    flush();
    unwritten = ByteBuffer.allocate(0);
  }

  private void flush() {
    try (OutputStream file = Files.newOutputStream(path, CREATE, APPEND)) {
      file.write(unwritten.array(), 0, unwritten.position());
      unwritten.clear();
    } catch (IOException e) {
      throw failure(path, e);
    }
  }

  public KeyCursor open() {
    try {
      return new Reader(Files.newInputStream(path));
    } catch (IOException e) {
      throw failure(path, e);
    }
  }

  static UncheckedIOException failure(Path path, IOException cause) {
    return new UncheckedIOException(
        "Cannot use " + path + " for sorting; check 'spill_dir' and its free space.", cause);
  }

  private final class Reader implements KeyCursor {
    private final InputStream file;
    private final KeyBuffer key = new KeyBuffer();
    private ByteBuffer buffer = ByteBuffer.allocate(BUFFER_BYTES).limit(0);
    private long left = rows;
    private long address;

    Reader(InputStream file) {
      this.file = file;
    }

    @Override
    public boolean next() {
      if (left == 0) {
        return false;
      }
      left--;
      fill(HEADER_BYTES);
      int length = buffer.getInt();
      address = buffer.getLong();
      fill(length);
      key.set(buffer.array(), buffer.position(), length);
      buffer.position(buffer.position() + length);
      return true;
    }

    private void fill(int bytes) {
      if (buffer.remaining() >= bytes) {
        return;
      }
      buffer =
          buffer.capacity() < bytes ? ByteBuffer.allocate(bytes).put(buffer) : buffer.compact();
      try {
        buffer
            .limit(
                buffer.position()
                    + file.readNBytes(buffer.array(), buffer.position(), buffer.remaining()))
            .position(0);
      } catch (IOException e) {
        throw failure(path, e);
      }
    }

    @Override
    public KeyBuffer key() {
      return key;
    }

    @Override
    public long address() {
      return address;
    }

    @Override
    public void close() {
      try {
        file.close();
      } catch (IOException e) {
        throw failure(path, e);
      }
    }
  }
}
