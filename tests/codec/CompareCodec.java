import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.PrintWriter;
import java.lang.reflect.Field;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.protocol.Message;
import org.apache.kafka.common.protocol.ObjectSerializationCache;
import org.apache.kafka.common.protocol.types.RawTaggedField;

/**
 * Compares our codec, through codec_peer, with the message classes on the class path.
 *
 * <p>Usage: CompareCodec PEER newest|older, after the Kafka release in use. The newest must have
 * every message and error code that we have. Each version of each message prints "compared" or
 * "lacks", so that the caller can tell whether the releases together covered them all.
 */
public final class CompareCodec {
    private static final int ROUNDS = 25;
    private static final HexFormat HEX = HexFormat.of();
    private static final Random RANDOM = new Random(1);

    private static PrintWriter toPeer;
    private static BufferedReader fromPeer;

    /** Kafka's own definition of a message, which tells what each version may hold. */
    private final JsonNode definition;
    private final Class<?> type;
    private final String name;

    private CompareCodec(String name, String title, JsonNode definition) throws Exception {
        this.name = name;
        this.definition = definition;
        if (title.endsWith("Key") || title.endsWith("Value")) {
            String owner = title.startsWith("TransactionLog") ? "transaction" : "group";
            type = Class.forName("org.apache.kafka.coordinator." + owner + ".generated." + title);
        } else {
            String suffix = title.startsWith("ConsumerProtocol") ? "" : "Data";
            type = Class.forName("org.apache.kafka.common.message." + title + suffix);
        }
    }

    public static void main(String[] arguments) throws Exception {
        Process peer = new ProcessBuilder(arguments[0])
                               .redirectError(ProcessBuilder.Redirect.INHERIT)
                               .start();
        toPeer = new PrintWriter(peer.outputWriter(), true);
        fromPeer = peer.inputReader();
        if (arguments[1].equals("newest")) compareErrors();
        for (var message : ask("messages").entrySet()) {
            compareMessage(message.getKey(), message.getValue(), arguments[1].equals("newest"));
        }
        toPeer.close();
        expect("the peer's exit status", 0, peer.waitFor());
    }

    private static Map<String, String> ask(String command) throws IOException {
        toPeer.println(command);
        String line = fromPeer.readLine();
        if (line == null || line.startsWith("failed"))
            throw new AssertionError(command + ": " + line);
        Map<String, String> answer = new TreeMap<>();
        for (String word : line.trim().split(" ")) {
            String[] parts = word.split("=", 2);
            answer.put(word.startsWith(".") ? parts[0].replace("_", "") : parts[0], parts[1]);
        }
        return answer;
    }

    private static void expect(String what, Object kafka, Object ours) {
        if (!String.valueOf(kafka).equals(String.valueOf(ours))) {
            throw new AssertionError(what + ": Kafka has " + kafka + ", we have " + ours);
        }
    }

    private static void compareErrors() throws IOException {
        Map<String, String> ours = ask("errors");
        for (Errors error : Errors.values()) {
            String kafka = error.name() + "," + (error.exception() instanceof RetriableException);
            expect("error " + error.code(), kafka, ours.get(String.valueOf(error.code())));
        }
    }

    private static boolean contains(JsonNode range, int version) {
        String text = range.asText();
        if (text.isEmpty() || text.equals("none")) return false;
        String[] ends = text.replace("+", "-32767").split("-");
        return version >= Integer.parseInt(ends[0])
                && version <= Integer.parseInt(ends[ends.length - 1]);
    }

    private static void compareMessage(String name, String versions, boolean newest)
            throws Exception {
        StringBuilder title = new StringBuilder();
        for (String word : name.split("_"))
            title.append(Character.toUpperCase(word.charAt(0))).append(word.substring(1));
        var source = ClassLoader.getSystemResource("common/message/" + title + ".json");
        if (source == null && !newest) return;
        JsonNode definition = new ObjectMapper()
                                      .enable(JsonParser.Feature.ALLOW_COMMENTS)
                                      .readTree(source.openStream());
        CompareCodec comparison = new CompareCodec(name, title.toString(), definition);
        comparison.compareDefaults();

        int first = Integer.parseInt(versions.split("-")[0]);
        int last = Integer.parseInt(versions.split("-")[1]);
        // Kafka calls the number in front of a key its type, and the one layout version 0.
        boolean isKey = name.endsWith("_key");
        if (isKey) {
            expect(name + " type", definition.get("apiKey"), last);
        } else if (newest) {
            expect(name + " newest version", comparison.create().highestSupportedVersion(), last);
        }
        for (int version = first; version <= last; version++) {
            short kafkaVersion = (short) (isKey ? 0 : version);
            boolean known = contains(definition.get("validVersions"), kafkaVersion);
            if (known) comparison.compareVersion(version, kafkaVersion);
            System.out.println((known ? "compared " : "lacks ") + name + " v" + version);
        }
    }

    private void compareVersion(int version, short kafkaVersion) throws Exception {
        String subject = name + " " + version;
        try {
            if (name.endsWith("_request") || name.endsWith("_response")) compareApi(kafkaVersion);
            for (int round = 0; round < ROUNDS; round++) {
                compareDecoding(subject, kafkaVersion);
                compareEncoding(subject, kafkaVersion);
            }
        } catch (RuntimeException | AssertionError cause) {
            throw new AssertionError(name + " v" + version + ": " + cause.getMessage(), cause);
        }
    }

    private void compareApi(short version) throws IOException {
        Map<String, String> ours = ask("api " + name + " " + version);
        ApiKeys api = ApiKeys.forId(definition.get("apiKey").asInt());
        expect("key", api.id, ours.get("key"));
        expect("name", api.name, ours.get("name"));
        short header = name.endsWith("_request") ? api.requestHeaderVersion(version)
                                                 : api.responseHeaderVersion(version);
        expect("header version", header, ours.get("header"));
    }

    /** We also have the fields of versions that this Kafka lacks. */
    private static void expectKafkaFields(
            Map<String, String> kafka, Map<String, String> ours, String what) {
        for (var field : kafka.entrySet()) {
            // Kafka's class keeps this field of a version that it has withdrawn.
            if (what.contains("share_fetch_request") && field.getKey().endsWith(".partitionmaxbytes"))
                continue;
            expect(what + " " + field.getKey(), field.getValue(), ours.get(field.getKey()));
        }
    }

    private void compareDefaults() throws Exception {
        Message message = create();
        expand(message, definition);
        Map<String, String> kafka = describe(message);
        if (name.equals("fetch_response") || name.equals("share_fetch_response")) {
            // Ours is empty on purpose: librdkafka cannot parse null records in a fetch, and a
            // share fetch may not have them.
            expect("default records", kafka.put(".responses.0.partitions.0.records", ""), "null");
        }
        expectKafkaFields(kafka, ask("defaults " + name), name + " default");
    }

    private void compareDecoding(String subject, short version) throws Exception {
        Message message = create();
        fill(message, definition, version);
        String bytes = write(message, version);
        Map<String, String> ours = ask("decode " + subject + " " + bytes);
        Message parsed = read(bytes, version);
        expectKafkaFields(describe(parsed), ours, name + " decoded");
        dropUnknownTags(parsed, definition);
        expect("bytes encoded again", write(parsed, version), ours.get("bytes"));
    }

    private void compareEncoding(String subject, short version) throws Exception {
        Map<String, String> ours = ask("random " + subject);
        Message parsed = read(ours.get("bytes"), version);
        Map<String, String> kafka = describe(parsed);
        kafka.put("bytes", write(parsed, version));
        for (var field : ours.entrySet())
            expect("encoded " + field.getKey(), kafka.get(field.getKey()), field.getValue());
    }

    private Message create() throws Exception {
        return (Message) type.getConstructor().newInstance();
    }

    private static String write(Message message, short version) {
        ObjectSerializationCache cache = new ObjectSerializationCache();
        ByteBuffer buffer = ByteBuffer.allocate(message.size(cache, version));
        message.write(new ByteBufferAccessor(buffer), cache, version);
        return HEX.formatHex(buffer.array());
    }

    private Message read(String bytes, short version) throws Exception {
        ByteBuffer buffer = ByteBuffer.wrap(HEX.parseHex(bytes));
        Message message = create();
        message.read(new ByteBufferAccessor(buffer), version);
        expect("bytes left over", buffer.remaining(), 0);
        return message;
    }

    private static Field member(Object owner, JsonNode field) throws Exception {
        String title = field.get("name").asText();
        Field member = owner.getClass().getDeclaredField(
                Character.toLowerCase(title.charAt(0)) + title.substring(1));
        member.setAccessible(true);
        return member;
    }

    private static boolean isArray(JsonNode field) {
        return field.get("type").asText().startsWith("[]");
    }

    private static String itemType(JsonNode field) {
        return field.get("type").asText().replace("[]", "");
    }

    /** The node that lists the fields of the field's structure, or null for a primitive. */
    private JsonNode structureOf(JsonNode field) {
        for (JsonNode common : definition.path("commonStructs")) {
            if (common.get("name").asText().equals(itemType(field))) return common;
        }
        return field.has("fields") ? field : null;
    }

    private Message createInner(JsonNode field) throws Exception {
        return (Message) Class.forName(type.getName() + "$" + itemType(field))
                .getConstructor()
                .newInstance();
    }

    /** Gives a list to a field that is null. */
    @SuppressWarnings("unchecked")
    private static Collection<Object> items(Object owner, JsonNode field) throws Exception {
        Field member = member(owner, field);
        if (member.get(owner) == null) member.set(owner, new ArrayList<>());
        return (Collection<Object>) member.get(owner);
    }

    private void expand(Message message, JsonNode structure) throws Exception {
        for (JsonNode field : structure.get("fields")) {
            if (!isArray(field) || structureOf(field) == null) continue;
            Message item = createInner(field);
            expand(item, structureOf(field));
            items(message, field).add(item);
        }
    }

    private void dropUnknownTags(Message message, JsonNode structure) throws Exception {
        message.unknownTaggedFields().clear();
        for (JsonNode field : structure.get("fields")) {
            Object value = member(message, field).get(message);
            if (value == null || structureOf(field) == null) continue;
            for (Object item : isArray(field) ? items(message, field) : List.of(value)) {
                dropUnknownTags((Message) item, structureOf(field));
            }
        }
    }

    private void fill(Message message, JsonNode structure, short version) throws Exception {
        for (JsonNode field : structure.get("fields")) {
            boolean keepsDefault = RANDOM.nextInt(field.has("tag") ? 3 : 10) == 0;
            JsonNode versions = field.get(field.has("versions") ? "versions" : "taggedVersions");
            if (!contains(versions, version)) continue;
            boolean isNullable = contains(field.path("nullableVersions"), version);
            // Kafka's default for records is null, even where it cannot write that.
            if (keepsDefault && (isNullable || !itemType(field).equals("records"))) continue;
            if (isNullable && RANDOM.nextInt(4) == 0) {
                member(message, field).set(message, null);
            } else if (isArray(field)) {
                for (int left = RANDOM.nextInt(4); left > 0; left--) {
                    items(message, field).add(randomItem(field, Object.class, version));
                }
            } else {
                Field member = member(message, field);
                member.set(message, randomItem(field, member.getType(), version));
            }
        }
        if (contains(definition.get("flexibleVersions"), version) && RANDOM.nextInt(4) == 0) {
            message.unknownTaggedFields().add(
                    new RawTaggedField(50 + RANDOM.nextInt(500), randomBytes()));
        }
    }

    private static byte[] randomBytes() {
        byte[] bytes = new byte[RANDOM.nextInt(RANDOM.nextInt(100) == 0 ? 3000 : 8)];
        RANDOM.nextBytes(bytes);
        return bytes;
    }

    private Object randomItem(JsonNode field, Class<?> javaType, short version) throws Exception {
        switch (itemType(field)) {
            case "bool": return RANDOM.nextBoolean();
            case "int8": return (byte) RANDOM.nextInt();
            case "int16": return (short) RANDOM.nextInt();
            case "int32": return RANDOM.nextInt();
            case "int64": return RANDOM.nextLong();
            case "float64": return RANDOM.nextInt() / 4.0;
            case "uuid": return new Uuid(RANDOM.nextLong(), RANDOM.nextLong());
            case "string": return new String(randomBytes(), StandardCharsets.ISO_8859_1);
            case "bytes":
                return javaType == ByteBuffer.class ? ByteBuffer.wrap(randomBytes())
                                                    : randomBytes();
            case "records":
                // By name, because the class moved to another package between the two releases.
                return Class.forName(javaType.getPackageName() + ".MemoryRecords")
                        .getMethod("readableRecords", ByteBuffer.class)
                        .invoke(null, ByteBuffer.wrap(randomBytes()));
            default:
                Message inner = createInner(field);
                fill(inner, structureOf(field), version);
                return inner;
        }
    }

    /** Every value by its path, spelled as the peer spells it. */
    private Map<String, String> describe(Message message) throws Exception {
        Map<String, String> values = new TreeMap<>();
        describeStructure("", message, definition, values);
        return values;
    }

    private void describeStructure(String path, Object owner, JsonNode structure,
            Map<String, String> values) throws Exception {
        for (JsonNode field : structure.get("fields")) {
            String inner = path + "." + field.get("name").asText().toLowerCase(Locale.ROOT);
            // The older release has another name for it.
            if (name.equals("txn_offset_commit_request") && inner.equals(".generationid"))
                inner = ".generationidormemberepoch";
            Object value = member(owner, field).get(owner);
            if (value instanceof Collection<?> collection) {
                List<?> items = new ArrayList<>(collection);
                values.put(inner, String.valueOf(items.size()));
                for (int i = 0; i < items.size(); i++)
                    describeItem(inner + "." + i, items.get(i), field, values);
            } else {
                describeItem(inner, value, field, values);
            }
        }
    }

    private void describeItem(String path, Object value, JsonNode field, Map<String, String> values)
            throws Exception {
        if (value instanceof Message) {
            describeStructure(path, value, structureOf(field), values);
        } else {
            values.put(path, spell(value));
        }
    }

    private static String spell(Object value) throws Exception {
        // Whole quarters print alike in both languages.
        if (value instanceof Double number)
            value = (long) (4 * number);
        if (value == null || value instanceof Number || value instanceof Boolean)
            return String.valueOf(value);
        if (value instanceof byte[] bytes) return HEX.formatHex(bytes);
        if (value instanceof String text) return spell(text.getBytes(StandardCharsets.UTF_8));
        if (value instanceof Uuid id) {
            return HEX.toHexDigits(id.getMostSignificantBits())
                    + HEX.toHexDigits(id.getLeastSignificantBits());
        }
        if (value instanceof ByteBuffer buffer) {
            byte[] bytes = new byte[buffer.remaining()];
            buffer.duplicate().get(bytes);
            return spell(bytes);
        }
        return spell(value.getClass().getMethod("buffer").invoke(value));
    }
}
