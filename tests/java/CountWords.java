import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.CloseOptions;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.kstream.Materialized;

/**
 * Counts the values of the topic "words" in a RocksDB store, and writes every new count to
 * "counts". It starts without local state, and ends with its standard input.
 *
 * <p>Usage: CountWords BROKERS
 */
public final class CountWords {
    public static void main(String[] arguments) throws Exception {
        KafkaStreams streams = new KafkaStreams(topology(), properties(arguments[0]));
        streams.setStateListener((state, previous) -> {
            if (state == KafkaStreams.State.ERROR) Runtime.getRuntime().halt(1);
        });
        streams.cleanUp();
        streams.start();
        System.in.readAllBytes();
        streams.close(CloseOptions.groupMembershipOperation(
                CloseOptions.GroupMembershipOperation.LEAVE_GROUP));
    }

    /** The new key takes each word through a repartition topic, and so through two transactions. */
    private static Topology topology() {
        StreamsBuilder builder = new StreamsBuilder();
        builder.<String, String>stream("words")
                .groupBy((key, word) -> word)
                .count(Materialized.as("totals"))
                .toStream()
                .mapValues(count -> Long.toString(count))
                .to("counts");
        return builder.build();
    }

    private static Properties properties(String brokers) {
        Properties properties = new Properties();
        properties.put("bootstrap.servers", brokers);
        properties.put("application.id", "count-words");
        properties.put("processing.guarantee", "exactly_once_v2");
        properties.put("default.key.serde", Serdes.StringSerde.class);
        properties.put("default.value.serde", Serdes.StringSerde.class);
        // A cache would merge updates, and so hide which of them were made.
        properties.put("statestore.cache.max.bytes", 0);
        // Often enough that a short run deletes records of the repartition topic.
        properties.put("repartition.purge.interval.ms", 1000);
        return properties;
    }
}
