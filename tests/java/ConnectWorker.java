import java.io.IOException;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.connect.cli.ConnectDistributed;

/**
 * Runs a worker of Kafka Connect until its standard input ends. On a signal, Connect and Jetty
 * each stop the REST server from a hook of their own, and the two can hang.
 *
 * <p>Usage: ConnectWorker PROPERTIES
 */
public final class ConnectWorker {
    public static void main(String[] arguments) throws IOException {
        var properties = Utils.propsToStringMap(Utils.loadProps(arguments[0]));
        var connect = new ConnectDistributed().startConnect(properties);
        System.in.readAllBytes();
        connect.stop();
        System.exit(0);
    }
}
