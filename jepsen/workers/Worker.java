import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Calls Kafka's Java client for the harness. jepsen/clients.py has the protocol. */
public final class Worker {
    private static final ObjectMapper JSON = new ObjectMapper();

    private record Lane(ExecutorService thread, Session session) {}

    public static void main(String[] arguments) throws IOException {
        Map<Integer, Lane> lanes = new HashMap<>();
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            JsonNode request = JSON.readTree(line);
            int number = request.get("session").asInt();
            Lane lane = lanes.computeIfAbsent(
                number, unused -> new Lane(Executors.newSingleThreadExecutor(), new Session()));
            lane.thread.execute(() -> answer(number, lane.session, request));
            if (request.get("call").asText().equals("close"))
                lanes.remove(number).thread.shutdown();
        }
        System.exit(0);
    }

    private static void answer(int number, Session session, JsonNode request) {
        Map<String, Object> reply = new HashMap<>(Map.of("session", number));
        try {
            reply.put("result", session.call(request));
        } catch (Exception error) {
            reply.put("error", describe(error));
        }
        System.out.println(JSON.valueToTree(reply).toString());
    }

    static String describe(Throwable error) {
        Throwable cause = error instanceof ExecutionException ? error.getCause() : error;
        String text = cause.getClass().getSimpleName() + ": " + cause.getMessage();
        return cause.getCause() == null ? text : text + "; " + describe(cause.getCause());
    }
}
