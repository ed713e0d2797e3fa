// Apache Iceberg's library behind one port of the loopback: its REST catalog under /v1, and under
// /engine a reader and writer of tables. A warehouse is a local directory.

import com.fasterxml.jackson.annotation.JsonAutoDetect;
import com.fasterxml.jackson.annotation.PropertyAccessor;
import com.fasterxml.jackson.databind.*;
import com.sun.net.httpserver.*;
import java.io.*;
import java.net.*;
import java.nio.charset.StandardCharsets;
import java.util.*;
import java.util.concurrent.*;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.*;
import org.apache.iceberg.catalog.*;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.deletes.*;
import org.apache.iceberg.exceptions.*;
import org.apache.iceberg.expressions.*;
import org.apache.iceberg.hadoop.HadoopCatalog;
import org.apache.iceberg.jdbc.JdbcCatalog;
import org.apache.iceberg.parquet.Parquet;
import org.apache.iceberg.rest.*;
import org.apache.iceberg.rest.requests.*;

public class IcebergPeer {
    static final ObjectMapper JSON = new ObjectMapper();
    static final Configuration HADOOP = new Configuration();
    static final Map<String, JdbcCatalog> CATALOGS = new ConcurrentHashMap<>();

    interface Route {
        Object serve(HttpExchange exchange) throws Exception;
    }

    public static void main(String[] arguments) throws IOException {
        JSON.setVisibility(PropertyAccessor.FIELD, JsonAutoDetect.Visibility.ANY);
        JSON.setPropertyNamingStrategy(new PropertyNamingStrategies.KebabCaseStrategy());
        RESTSerializers.registerAll(JSON);
        // The usual one keeps checksums in files of its own, which no other writer updates.
        HADOOP.set("fs.file.impl", "org.apache.hadoop.fs.RawLocalFileSystem");
        var address = new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0]));
        var server = HttpServer.create(address, 64);
        server.createContext("/v1/config", exchange -> answer(exchange, IcebergPeer::configure));
        server.createContext("/v1/", exchange -> answer(exchange, IcebergPeer::serveCatalog));
        server.createContext("/engine", exchange -> answer(exchange, IcebergPeer::serveEngine));
        server.setExecutor(Executors.newCachedThreadPool());
        server.start();
        System.in.read();
        System.exit(0);
    }

    static int statusOf(Throwable error) {
        if (error instanceof NoSuchTableException || error instanceof NoSuchNamespaceException)
            return 404;
        if (error instanceof AlreadyExistsException || error instanceof CommitFailedException)
            return 409;
        return error instanceof ValidationException || error instanceof IllegalArgumentException ? 400 : 500;
    }

    static void answer(HttpExchange exchange, Route route) throws IOException {
        int status = 200;
        Object reply;
        try {
            reply = route.serve(exchange);
        } catch (Throwable error) {
            status = statusOf(error);
            if (status != 404)
                error.printStackTrace();
            var type = error.getClass().getSimpleName();
            reply = Map.of("error", Map.of("code", status, "type", type, "message", error.toString()));
        }
        var body = JSON.writeValueAsBytes(reply);
        exchange.sendResponseHeaders(reply == null ? 204 : status, reply == null ? -1 : body.length);
        if (reply != null)
            exchange.getResponseBody().write(body);
        exchange.close();
    }

    static Object configure(HttpExchange exchange) {
        var warehouse = exchange.getRequestURI().getQuery().substring("warehouse=".length());
        var prefix = UUID.nameUUIDFromBytes(warehouse.getBytes(StandardCharsets.UTF_8)).toString();
        CATALOGS.computeIfAbsent(prefix, name -> {
            var catalog = new JdbcCatalog();
            catalog.setConf(HADOOP);
            catalog.initialize(name, Map.of("uri", "jdbc:sqlite:" + name + ".db?synchronous=off",
                "warehouse", warehouse, "clients", "1", "jdbc.strict-mode", "true"));
            return catalog;
        });
        return Map.of("defaults", Map.of(), "overrides", Map.of("prefix", prefix));
    }

    // The path is /v1/PREFIX/namespaces/NAMESPACE/tables/TABLE, a beginning of that, or that for renaming.
    static Object serveCatalog(HttpExchange exchange) throws IOException {
        var path = exchange.getRequestURI().getPath().split("/");
        var catalog = CATALOGS.get(path[2]);
        var body = exchange.getRequestBody();
        if (path.length == 4)
            return CatalogHandlers.createNamespace(catalog, JSON.readValue(body, CreateNamespaceRequest.class));
        if (path[3].equals("tables")) {
            CatalogHandlers.renameTable(catalog, JSON.readValue(body, RenameTableRequest.class));
            return null;
        }
        var namespace = Namespace.of(path[4].split("\u001f"));
        if (path.length == 5)
            return CatalogHandlers.loadNamespace(catalog, namespace);
        if (path.length == 6)
            return CatalogHandlers.createTable(catalog, namespace, JSON.readValue(body, CreateTableRequest.class));
        var table = TableIdentifier.of(namespace, path[6]);
        if (exchange.getRequestMethod().equals("GET"))
            return CatalogHandlers.loadTable(catalog, table, RESTCatalogProperties.SnapshotMode.ALL);
        if (exchange.getRequestMethod().equals("POST"))
            return CatalogHandlers.updateTable(catalog, table, JSON.readValue(body, UpdateTableRequest.class));
        CatalogHandlers.dropTable(catalog, table);
        return null;
    }

    static Object serveEngine(HttpExchange exchange) throws IOException {
        var order = JSON.readTree(exchange.getRequestBody());
        var properties = new HashMap<>(Map.of("warehouse", order.get("warehouse").asText()));
        if (order.has("uri"))
            properties.putAll(Map.of("uri", order.get("uri").asText(), "rest-metrics-reporting-enabled", "false"));
        var kind = order.has("uri") ? RESTCatalog.class : HadoopCatalog.class;
        var catalog = CatalogUtil.loadCatalog(kind.getName(), "engine", properties, HADOOP);
        try (var closer = (Closeable) catalog) {
            var table = catalog.loadTable(TableIdentifier.of("redpanda", order.get("table").asText()));
            return switch (order.get("action").asText()) {
                case "scan" -> scan(table, ExpressionParser.fromJson(order.get("filter").toString()));
                case "dump" -> dump(table);
                case "rewrite" -> rewrite(table, order.get("codec").asText());
                default -> deleteRow(table, order.get("offset").asLong());
            };
        }
    }

    static Object plain(Object value) {
        if (value instanceof java.nio.ByteBuffer bytes)
            return StandardCharsets.UTF_8.decode(bytes).toString();
        return value;
    }

    static Object scan(Table table, Expression filter) throws IOException {
        var rows = new ArrayList<List<Object>>();
        try (var records = IcebergGenerics.read(table).where(filter).build()) {
            for (Record record : records) {
                var system = (Record) record.getField("redpanda");
                var row = new ArrayList<>(List.of(system.getField("partition"), system.getField("offset")));
                for (int place = 1; place < record.size(); place++)
                    row.add(plain(record.get(place)));
                rows.add(row);
            }
        }
        var files = new ArrayList<String>();
        try (var tasks = table.newScan().filter(filter).planFiles()) {
            tasks.forEach(task -> files.add(task.file().location()));
        }
        return Map.of("rows", rows, "files", files);
    }

    // As text that loses nothing. A map is a list of its pairs.
    static Object exact(Object value) {
        if (value instanceof Record record) {
            var fields = new HashMap<String, Object>();
            record.struct().fields().forEach(field -> fields.put(field.name(), exact(record.getField(field.name()))));
            return fields;
        }
        if (value instanceof Map<?, ?> map)
            return map.entrySet().stream().map(pair -> Arrays.asList(exact(pair.getKey()), exact(pair.getValue()))).toList();
        if (value instanceof List<?> list)
            return list.stream().map(IcebergPeer::exact).toList();
        if (value instanceof java.nio.ByteBuffer bytes)
            return exact(org.apache.iceberg.util.ByteBuffers.toByteArray(bytes));
        if (value instanceof byte[] bytes)
            return HexFormat.of().formatHex(bytes);
        if (value instanceof Float number)
            return Double.toString(number);
        return value == null ? null : value.toString();
    }

    static Object dump(Table table) throws IOException {
        var rows = new ArrayList<Object>();
        try (var records = IcebergGenerics.read(table).build()) {
            records.forEach(record -> rows.add(exact(record)));
        }
        return rows;
    }

    // Leaves a manifest of its own for each data file.
    static Object rewrite(Table table, String codec) {
        table.updateProperties().set("write.manifest.compression-codec", codec).commit();
        table.rewriteManifests().clusterBy(DataFile::location).commit();
        return null;
    }

    // By a delete file. The row is the first of its data file.
    static Object deleteRow(Table table, long offset) throws IOException {
        DataFile file;
        try (var tasks = table.newScan().filter(Expressions.equal("redpanda.offset", offset)).planFiles()) {
            file = tasks.iterator().next().file();
        }
        var output = table.io().newOutputFile(table.location() + "/data/deletes-" + offset + ".parquet");
        PositionDeleteWriter<Record> writer = Parquet.writeDeletes(output)
            .withSpec(table.specs().get(file.specId())).withPartition(file.partition()).buildPositionWriter();
        try (writer) {
            writer.write(PositionDelete.<Record>create().set(file.location(), 0));
        }
        table.newRowDelta().addDeletes(writer.toDeleteFile()).commit();
        return null;
    }
}
