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
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;

/** What the harness asks of the cluster, outside the history. */
final class Administrator {
    private final Admin admin;
    private final Map<String, Object> settings;

    Administrator(JsonNode request) {
        settings = Session.settings(request);
        Map<String, Object> hasty = new HashMap<>(settings);
        request.get("timeouts").properties().forEach(each -> hasty.put(each.getKey(), each.getValue().asText()));
        admin = Admin.create(hasty);
    }

    Object call(JsonNode request) throws Exception {
        String name = request.get("call").asText();
        switch (name) {
            case "create_topic" -> createTopic(request);
            case "grant" -> grant(request);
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
        try (Admin patient = Admin.create(settings)) {
            patient.createTopics(List.of(topic.configs(configs))).all().get();
        }
    }

    /** What a transactional application needs, and no more. */
    private void grant(JsonNode request) throws Exception {
        String user = "User:" + request.get("user").asText();
        List<AclBinding> acls = new ArrayList<>(List.of(
            allowed(user, AclOperation.READ, ResourceType.GROUP, "*"),
            allowed(user, AclOperation.WRITE, ResourceType.TRANSACTIONAL_ID, "*")));
        for (JsonNode topic : request.get("topics"))
            for (var operation : List.of(AclOperation.READ, AclOperation.WRITE))
                acls.add(allowed(user, operation, ResourceType.TOPIC, topic.asText()));
        try (Admin patient = Admin.create(settings)) {
            patient.createAcls(acls).all().get();
        }
    }

    private static AclBinding allowed(String user, AclOperation operation, ResourceType type, String name) {
        return new AclBinding(
            new ResourcePattern(type, name, PatternType.LITERAL),
            new AccessControlEntry(user, "*", operation, AclPermissionType.ALLOW));
    }

    private void configure(JsonNode request) throws Exception {
        List<AlterConfigOp> changes = new ArrayList<>();
        Session.settings(request).forEach((name, value) -> changes.add(
            new AlterConfigOp(new ConfigEntry(name, (String) value), AlterConfigOp.OpType.SET)));
        var type = request.has("topic") ? ConfigResource.Type.TOPIC : ConfigResource.Type.BROKER;
        var resource = new ConfigResource(type, request.path("topic").asText(""));
        admin.incrementalAlterConfigs(Map.of(resource, changes)).all().get();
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
