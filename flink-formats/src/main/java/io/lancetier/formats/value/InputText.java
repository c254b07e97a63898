package io.lancetier.formats.value;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lancetier.engine.LakeException;
import java.io.BufferedReader;
import java.io.FilterReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.Reader;
import java.nio.ByteBuffer;
import java.nio.charset.CharsetDecoder;
import java.nio.charset.CodingErrorAction;
import org.apache.commons.io.input.BOMInputStream;

/** Decodes input, which is UTF-8 and may start with a byte order mark. */
public final class InputText {
  /** The longest line or field. */
  static final int MAX_RECORD_CHARS = 128 << 20;

  /** A record is copied several times on its way, so a longer one could only exhaust the heap. */
  public static final int FITTING_CHARS =
      (int) Math.min(MAX_RECORD_CHARS, Runtime.getRuntime().maxMemory() / 8);

  /** Stands in for malformed bytes. It is half of a surrogate pair, which no value accepts. */
  public static final String MALFORMED = String.valueOf(Character.MIN_LOW_SURROGATE);

  private InputText() {}

  public static BufferedReader open(InputStream stream) throws IOException {
    return new BufferedReader(
        new InputStreamReader(BOMInputStream.builder().setInputStream(stream).get(), decoder()));
  }

  public static String decode(byte[] bytes) throws IOException {
    return withoutMark(decoder().decode(ByteBuffer.wrap(bytes)).toString());
  }

  /** Files that were joined end to end have a mark at the start of each part. */
  public static String withoutMark(String text) {
    return text.startsWith("\uFEFF") ? text.substring(1) : text;
  }

  private static CharsetDecoder decoder() {
    return UTF_8.newDecoder().onMalformedInput(CodingErrorAction.REPLACE).replaceWith(MALFORMED);
  }

  /**
   * Fails once a reader has gone {@link #FITTING_CHARS} without a line break, before the line fills
   * the heap.
   */
  public static Reader limitLines(Reader text, String file) {
    return new FilterReader(text) {
      private long sinceBreak;

      @Override
      public int read(char[] buffer, int offset, int length) throws IOException {
        int count = super.read(buffer, offset, length);
        int end = count;
        while (end > 0 && buffer[offset + end - 1] != '\n' && buffer[offset + end - 1] != '\r') {
          end--;
        }
        sinceBreak = (end > 0 ? 0 : sinceBreak) + count - end;
        if (sinceBreak > FITTING_CHARS) {
          throw tooLong(file + " has a line", " Put each record on a line of its own.");
        }
        return count;
      }
    };
  }

  /** {@code what} names the file and the kind of its text. */
  public static LakeException tooLong(String what, String cure) {
    return new LakeException(
        "%s of more than %d characters.%s%s"
            .formatted(
                what,
                FITTING_CHARS,
                cure,
                FITTING_CHARS < MAX_RECORD_CHARS ? " " + largerHeap() : ""));
  }

  /** Says how large the heap is, and how to get more. */
  public static String largerHeap() {
    long mebibytes = Runtime.getRuntime().maxMemory() >> 20;
    return "The Java heap has %d MiB. Give it more, as with LANCE_TIER_JAVA_OPTS=-Xmx%dg, or on a cluster with taskmanager.memory.process.size."
        .formatted(mebibytes, 2 + 2 * (mebibytes >> 10));
  }
}
