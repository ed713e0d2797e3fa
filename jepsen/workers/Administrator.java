import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.ListTopicsOptions;
import org.apache.kafka.clients.admin.NewPartitionReassignment;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.ElectionType;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.TopicPartitionReplica;
import org.apache.kafka.common.config.ConfigResource;

/** What the harness asks of the cluster, outside the history. */
final class Administrator {
    private final Admin admin;
    private final Object bootstrap;

    Administrator(Map<String, Object> settings) {
        admin = Admin.create(settings);
        bootstrap = settings.get("bootstrap.servers");
    }

    Object call(JsonNode request) throws Exception {
        String name = request.get("call").asText();
        switch (name) {
            case "create_topic" -> createTopic(request);
            case "configure" -> configure(request);
            case "move" -> move(request.get("items"));
            case "move_to_directory" -> moveToDirectory(request.get("items"));
            case "elect" -> admin.electLeaders(ElectionType.PREFERRED, null).partitions().get();
            case "describe" -> { return describe(); }
            default -> throw new IllegalArgumentException("no call is named " + name);
        }
        return null;
    }

    private void createTopic(JsonNode request) throws Exception {
        Map<String, String> configs = new HashMap<>();
        Session.settings(request).forEach((name, value) -> configs.put(name, (String) value));
        NewTopic topic =
            new NewTopic(request.get("topic").asText(), request.get("partitions").asInt(), (short) 3);
        // The short timeouts are for faults. This comes before any, and must survive a busy machine.
        try (Admin patient = Admin.create(Map.of("bootstrap.servers", bootstrap))) {
            patient.createTopics(List.of(topic.configs(configs))).all().get();
        }
    }

    private void configure(JsonNode request) throws Exception {
        List<AlterConfigOp> changes = new ArrayList<>();
        Session.settings(request).forEach((name, value) -> changes.add(
            new AlterConfigOp(new ConfigEntry(name, (String) value), AlterConfigOp.OpType.SET)));
        ConfigResource cluster = new ConfigResource(ConfigResource.Type.BROKER, "");
        admin.incrementalAlterConfigs(Map.of(cluster, changes)).all().get();
    }

    private void move(JsonNode items) throws Exception {
        Map<TopicPartition, Optional<NewPartitionReassignment>> moves = new HashMap<>();
        for (JsonNode item : items) {
            List<Integer> replicas = new ArrayList<>();
            item.get(2).forEach(node -> replicas.add(node.asInt()));
            moves.put(Session.partition(item), Optional.of(new NewPartitionReassignment(replicas)));
        }
        admin.alterPartitionReassignments(moves).all().get();
    }

    private void moveToDirectory(JsonNode items) throws Exception {
        Map<TopicPartitionReplica, String> moves = new HashMap<>();
        for (JsonNode item : items)
            moves.put(
                new TopicPartitionReplica(item.get(0).asText(), item.get(1).asInt(), item.get(2).asInt()),
                item.get(3).asText());
        admin.alterReplicaLogDirs(moves).all().get();
    }

    private List<Object> describe() throws Exception {
        var names = admin.listTopics(new ListTopicsOptions().listInternal(true)).names().get();
        var moving = admin.listPartitionReassignments().reassignments().get();
        List<Object> partitions = new ArrayList<>();
        for (var topic : admin.describeTopics(names).allTopicNames().get().values())
            for (var each : topic.partitions())
                partitions.add(Map.of(
                    "topic", topic.name(),
                    "number", each.partition(),
                    "leader", each.leader() == null ? -1 : each.leader().id(),
                    "replicas", each.replicas().stream().map(Node::id).toList(),
                    "in_sync", each.isr().stream().map(Node::id).toList(),
                    "is_moving", moving.containsKey(new TopicPartition(topic.name(), each.partition()))));
        return partitions;
    }
}
