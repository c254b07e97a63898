package io.lancetier.lake.upsert;

import io.lancetier.lake.schema.KeyBuffer;
import io.lancetier.lake.sort.RadixSort;
import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * The keys of a {@link KeyTable} in the order of their hashes, which is that of every lookup file.
 */
final class HashOrderedKeys {
  /** Those that tell the buckets of a lookup file apart. */
  private static final long BUCKET_BITS = -1L << 42;

  /** Keys are fetched in a loop of their own, in which their cache misses overlap. */
  private static final int BLOCK = 64;

  private final KeyTable keys;

  private final int[] entries;
  private final long[] hashes;
  private final long[] bits;

  HashOrderedKeys(KeyTable keys) {
    this.keys = keys;
    KeyBuffer key = new KeyBuffer();
    hashes = new long[keys.size()];
    bits = new long[keys.size()];
    entries = new int[keys.size()];
    for (int entry = 0; entry < hashes.length; entry++) {
      keys.read(entry, key);
      hashes[entry] = key.hash();
      entries[entry] = entry;
    }
    RadixSort.sort(hashes, entries, hashes.length, BUCKET_BITS);
    Arrays.setAll(bits, i -> LookupFile.bits(hashes[i]));
  }

  /** Each row that has one of the keys, as the key's entry above the row's offset. */
  long[] in(List<LookupFile> files) {
    LongStream.Builder found = LongStream.builder();
    int[] passed = new int[BLOCK];
    KeyBuffer[] block =
        Stream.generate(KeyBuffer::new)
            .limit(Math.min(BLOCK, hashes.length))
            .toArray(KeyBuffer[]::new);
    for (LookupFile file : files) {
      for (int next = 0; next < hashes.length; ) {
        int count = 0;
        for (; next < hashes.length && count < BLOCK; next++) {
          passed[count] = next;
          count += file.mayHold(hashes[next], bits[next]) ? 1 : 0;
        }
        for (int i = 0; i < count; i++) {
          keys.read(entries[passed[i]], block[i]);
        }
        for (int i = 0; i < count; i++) {
          long entry = entries[passed[i]];
          file.find(
              block[i],
              hashes[passed[i]],
              offset -> found.add(entry << Integer.SIZE | Integer.toUnsignedLong(offset)));
        }
      }
    }
    return found.build().toArray();
  }
}
