import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** The clients of one process of the history. */
final class Session implements ConsumerRebalanceListener {
    private KafkaProducer<String, String> producer;
    private KafkaConsumer<String, String> consumer;
    private Administrator administrator;
    private final List<Object> rebalanced = new ArrayList<>();

    Object call(JsonNode request) throws Exception {
        JsonNode items = request.get("items");
        switch (request.get("call").asText()) {
            case "open_producer" -> producer = new KafkaProducer<>(
                settings(request), new StringSerializer(), new StringSerializer());
            case "open_consumer", "open_committer" -> consumer = new KafkaConsumer<>(
                settings(request), new StringDeserializer(), new StringDeserializer());
            case "open_administrator" -> administrator = new Administrator(request);
            case "init_transactions" -> producer.initTransactions();
            case "partitions_for" -> producer.partitionsFor(request.get("topic").asText());
            case "begin" -> producer.beginTransaction();
            case "send_offsets" ->
                producer.sendOffsetsToTransaction(offsets(items), consumer.groupMetadata());
            case "commit_transaction" -> producer.commitTransaction();
            case "abort_transaction" -> producer.abortTransaction();
            case "assign" -> assign(offsets(items));
            case "subscribe" -> consumer.subscribe(List.of(request.get("topic").asText()), this);
            // Within its timeout, this client sends a commit again only once the last try is over.
            case "commit", "commit_once" -> consumer.commitSync(offsets(items));
            case "close" -> close();
            case "send" -> { return send(items); }
            case "poll" -> { return poll(request.get("milliseconds").asLong()); }
            case "committed" -> { return committed(items); }
            default -> { return administrator.call(request); }
        }
        return null;
    }

    static Map<String, Object> settings(JsonNode request) {
        Map<String, Object> settings = new HashMap<>();
        for (var setting : request.get("settings").properties())
            settings.put(setting.getKey(), setting.getValue().asText());
        return settings;
    }

    static TopicPartition partition(JsonNode item) {
        return new TopicPartition(item.get(0).asText(), item.get(1).asInt());
    }

    private static Map<TopicPartition, OffsetAndMetadata> offsets(JsonNode items) {
        Map<TopicPartition, OffsetAndMetadata> offsets = new HashMap<>();
        for (JsonNode item : items)
            offsets.put(partition(item), new OffsetAndMetadata(item.get(2).asLong()));
        return offsets;
    }

    private void assign(Map<TopicPartition, OffsetAndMetadata> offsets) {
        consumer.assign(offsets.keySet());
        offsets.forEach(consumer::seek);
    }

    private List<Object> send(JsonNode items) throws InterruptedException {
        List<Future<RecordMetadata>> futures = new ArrayList<>();
        for (JsonNode item : items)
            futures.add(producer.send(new ProducerRecord<>(
                item.get(0).asText(), item.get(1).asInt(), null, item.get(2).asText())));
        List<Object> results = new ArrayList<>();
        for (Future<RecordMetadata> future : futures) {
            try {
                RecordMetadata stored = future.get();
                results.add(Map.of("offset", stored.offset(), "timestamp", stored.timestamp()));
            } catch (ExecutionException error) {
                results.add(Map.of("error", Worker.describe(error)));
            }
        }
        return results;
    }

    private Object poll(long milliseconds) {
        List<Object> records = new ArrayList<>();
        for (var record : consumer.poll(Duration.ofMillis(milliseconds)))
            records.add(List.of(record.topic(), record.partition(), record.offset(), record.value()));
        Object result = Map.of("records", records, "rebalanced", List.copyOf(rebalanced));
        rebalanced.clear();
        return result;
    }

    private List<Object> committed(JsonNode items) {
        Set<TopicPartition> partitions = new HashSet<>();
        items.forEach(item -> partitions.add(partition(item)));
        List<Object> results = new ArrayList<>();
        consumer.committed(partitions).forEach((partition, found) -> {
            if (found != null)
                results.add(List.of(partition.topic(), partition.partition(), found.offset()));
        });
        return results;
    }

    private void close() {
        if (producer != null)
            producer.close(Duration.ZERO);
        if (consumer != null)
            consumer.close();
    }

    @Override
    public void onPartitionsAssigned(Collection<TopicPartition> partitions) {
        partitions.forEach(each -> rebalanced.add(List.of(each.topic(), each.partition())));
    }

    @Override
    public void onPartitionsRevoked(Collection<TopicPartition> partitions) {
        onPartitionsAssigned(partitions);
    }
}
