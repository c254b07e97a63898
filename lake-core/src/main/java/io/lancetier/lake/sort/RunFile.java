package io.lancetier.lake.sort;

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

/** Sorted entries in a local file. */
public final class RunFile {
  private static final int BUFFER_BYTES = 1 << 16;
  private static final int HEADER_BYTES = Integer.BYTES + Long.BYTES;

  private final Path path;
  private long rows;

  /** Writes what is left of {@code sorted}. */
  public RunFile(Scratch scratch, KeyCursor sorted) {
    path = scratch.path().resolve(UUID.randomUUID() + ".run");
    try (OutputStream file = Files.newOutputStream(path)) {
      ByteBuffer buffer = ByteBuffer.allocate(BUFFER_BYTES);
      while (sorted.next()) {
        KeyBuffer key = sorted.key();
        if (buffer.remaining() < HEADER_BYTES + key.length()) {
          file.write(buffer.array(), 0, buffer.position());
          buffer =
              buffer.capacity() < HEADER_BYTES + key.length()
                  ? ByteBuffer.allocate(HEADER_BYTES + key.length())
                  : buffer.clear();
        }
        buffer.putInt(key.length()).putLong(sorted.address()).put(key.bytes(), 0, key.length());
        rows++;
      }
      file.write(buffer.array(), 0, buffer.position());
    } catch (IOException e) {
      throw failure(e);
    }
  }

  public long rows() {
    return rows;
  }

  public KeyCursor open() {
    try {
      return new Reader(Files.newInputStream(path));
    } catch (IOException e) {
      throw failure(e);
    }
  }

  private UncheckedIOException failure(IOException cause) {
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
        throw failure(e);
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
        throw failure(e);
      }
    }
  }
}
