import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.zip.CRC32C;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.xerial.snappy.Snappy;

/**
 * Has batch_peer validate and rebuild Kafka's batches, and checks that Kafka reads the same back.
 *
 * <p>Usage: CompareBatches PEER
 */
public final class CompareBatches {
    private static final int HEADER_SIZE = 61;
    private static final Random RANDOM = new Random(1);

    public static void main(String[] arguments) throws Exception {
        for (int count : new int[] {1, 500}) {
            SimpleRecord[] records = new SimpleRecord[count];
            Arrays.setAll(records, index -> randomRecord());
            for (Compression compression : List.of(Compression.NONE, Compression.gzip().build(),
                         Compression.snappy().build(), Compression.lz4().build(),
                         Compression.zstd().build(), Compression.zstd().level(17).build())) {
                compare(arguments[0], build(compression, records));
            }
            compare(arguments[0], withRawSnappy(build(Compression.NONE, records)));
        }
        System.out.println("codec: record batches agree with Apache Kafka in every compression");
    }

    private static byte[] randomBytes() {
        if (RANDOM.nextInt(5) == 0) return RANDOM.nextBoolean() ? null : new byte[0];
        byte[] bytes = new byte[RANDOM.nextInt(RANDOM.nextInt(200) == 0 ? 100_000 : 200)];
        for (int i = 0; i < bytes.length; i++) bytes[i] = (byte) RANDOM.nextInt(4);
        return bytes;
    }

    private static SimpleRecord randomRecord() {
        Header[] headers = new Header[RANDOM.nextInt(3)];
        Arrays.setAll(headers, index -> new RecordHeader("h".repeat(index), randomBytes()));
        return new SimpleRecord(RANDOM.nextLong(1L << 50), randomBytes(), randomBytes(), headers);
    }

    private static byte[] build(Compression compression, SimpleRecord[] records) {
        ByteBuffer buffer =
                MemoryRecords.withIdempotentRecords(compression, 1234, (short) 5, 67, records)
                        .buffer();
        byte[] bytes = new byte[buffer.remaining()];
        buffer.get(bytes);
        return bytes;
    }

    /** The form that librdkafka sends. */
    private static byte[] withRawSnappy(byte[] plain) throws Exception {
        byte[] body = Snappy.compress(Arrays.copyOfRange(plain, HEADER_SIZE, plain.length));
        ByteBuffer batch =
                ByteBuffer.allocate(HEADER_SIZE + body.length).put(plain, 0, HEADER_SIZE).put(body);
        batch.putInt(8, batch.capacity() - 12).putShort(21, (short) 2);
        CRC32C checksum = new CRC32C();
        checksum.update(batch.array(), 21, batch.capacity() - 21);
        return batch.putInt(17, (int) checksum.getValue()).array();
    }

    private static List<Object> contents(byte[] bytes) {
        RecordBatch batch = MemoryRecords.readableRecords(ByteBuffer.wrap(bytes)).firstBatch();
        batch.ensureValid();
        List<Object> contents = new ArrayList<>(
                List.of(batch.compressionType(), batch.lastOffset(), batch.maxTimestamp(),
                        batch.producerId(), batch.producerEpoch(), batch.baseSequence()));
        for (var record : batch) contents.add(List.of(record.offset(), new SimpleRecord(record)));
        return contents;
    }

    private static void compare(String program, byte[] batch) throws Exception {
        Process peer =
                new ProcessBuilder(program).redirectError(ProcessBuilder.Redirect.INHERIT).start();
        try (var input = peer.getOutputStream()) {
            input.write(batch);
        }
        byte[] rebuilt = peer.getInputStream().readAllBytes();
        List<Object> expected = contents(batch);
        if (peer.waitFor() != 0 || !expected.equals(contents(rebuilt))) {
            throw new AssertionError(
                    "a batch with compression " + expected.get(0) + " did not come back the same");
        }
    }
}
