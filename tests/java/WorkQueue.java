import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.kafka.clients.consumer.AcknowledgeType;
import org.apache.kafka.clients.consumer.KafkaShareConsumer;
import org.apache.kafka.common.serialization.StringDeserializer;

/**
 * Usage: WorkQueue BROKERS TOPIC COUNT. Three members of the share group "queue" work until they
 * have finished COUNT records. A value's first word says what to do with it: "accept", "reject",
 * "retry" to release it once, or "slow" to renew its lock once. Prints each delivery whose
 * acknowledgement was confirmed.
 */
public final class WorkQueue {
    private static final Set<String> FINISHED = ConcurrentHashMap.newKeySet();

    public static void main(String[] arguments) {
        for (String mode : List.of("batch_optimized", "record_limit", "record_limit")) {
            Thread worker = new Thread(() -> work(arguments, mode));
            worker.setUncaughtExceptionHandler((thread, failure) -> {
                failure.printStackTrace();
                System.exit(1);
            });
            worker.start();
        }
    }

    private static void work(String[] arguments, String mode) {
        Map<String, Object> properties = Map.of("bootstrap.servers", arguments[0],
                "group.id", "queue", "share.acknowledgement.mode", "explicit",
                "share.acquire.mode", mode, "max.poll.records", 7, "fetch.max.wait.ms", 100);
        Set<String> renewed = new HashSet<>();
        var text = new StringDeserializer();
        try (var consumer = new KafkaShareConsumer<>(properties, text, text)) {
            consumer.subscribe(List.of(arguments[1]));
            while (FINISHED.size() < Integer.parseInt(arguments[2])) {
                takeSome(consumer, renewed);
            }
        }
    }

    private static void takeSome(KafkaShareConsumer<String, String> consumer, Set<String> renewed) {
        var records = consumer.poll(Duration.ofMillis(100));
        Map<String, AcknowledgeType> types = new ConcurrentHashMap<>();
        for (var record : records) {
            String value = record.value();
            AcknowledgeType type = switch (value.split(" ")[0]) {
                case "reject" -> AcknowledgeType.REJECT;
                case "retry" -> record.deliveryCount().get() == 1
                        ? AcknowledgeType.RELEASE : AcknowledgeType.ACCEPT;
                case "slow" -> renewed.add(value) ? AcknowledgeType.RENEW : AcknowledgeType.ACCEPT;
                default -> AcknowledgeType.ACCEPT;
            };
            types.put(value, type);
            consumer.acknowledge(record, type);
        }
        var outcomes = consumer.commitSync();
        for (var record : records) {
            AcknowledgeType type = types.get(record.value());
            boolean isConfirmed = outcomes.entrySet().stream().anyMatch(
                    each -> each.getKey().partition() == record.partition() && each.getValue().isEmpty());
            if (isConfirmed) {
                System.out.println(record.value() + " " + type + " " + record.deliveryCount().get());
            }
            if (type == AcknowledgeType.ACCEPT || type == AcknowledgeType.REJECT) {
                FINISHED.add(record.value());
            }
        }
    }
}
