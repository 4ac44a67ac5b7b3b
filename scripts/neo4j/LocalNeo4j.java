import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.neo4j.configuration.GraphDatabaseSettings;
import org.neo4j.configuration.connectors.BoltConnector;
import org.neo4j.configuration.helpers.SocketAddress;
import org.neo4j.dbms.api.DatabaseManagementService;
import org.neo4j.dbms.api.DatabaseManagementServiceBuilder;
import org.neo4j.graphdb.QueryExecutionException;
import org.neo4j.io.ByteUnit;

/** A Bolt server on loopback. Arguments: the data folder, which may hold a neo4j.conf, and the port. */
public class LocalNeo4j {
    public static void main(String[] arguments) throws InterruptedException, IOException {
        Path home = Path.of(arguments[0]).toAbsolutePath();
        SocketAddress address = new SocketAddress("127.0.0.1", Integer.parseInt(arguments[1]));

        // A new server's password is public, so it is changed before the port first opens.
        Path secured = home.resolve("data").resolve("secured");
        if (!Files.exists(secured)) {
            DatabaseManagementService closed = builder(home).build();
            try {
                setPassword(closed);
            } finally {
                closed.shutdown();
            }
            Files.createFile(secured);
        }

        DatabaseManagementService server = builder(home)
            .setConfig(BoltConnector.enabled, true)
            .setConfig(BoltConnector.listen_address, address)
            .setConfig(BoltConnector.advertised_address, address)
            .build();
        Runtime.getRuntime().addShutdownHook(new Thread(server::shutdown));
        setPassword(server);
        System.out.println("Neo4j is ready at bolt://" + address);
        Thread.currentThread().join();
    }

    private static void setPassword(DatabaseManagementService service) {
        try {
            service.database("system").executeTransactionally(
                "ALTER USER neo4j SET PASSWORD $password CHANGE NOT REQUIRED",
                Map.of("password", System.getenv("NEO4J_PASSWORD")));
        } catch (QueryExecutionException error) {
            if (!error.getMessage().contains("cannot be the same")) throw error;
        }
    }

    private static DatabaseManagementServiceBuilder builder(Path home) {
        DatabaseManagementServiceBuilder builder = new DatabaseManagementServiceBuilder(home);
        Path settings = home.resolve("neo4j.conf");
        if (Files.exists(settings)) builder.loadPropertiesFromFile(settings);
        return builder
            .setConfig(GraphDatabaseSettings.auth_enabled, true)
            .setConfig(GraphDatabaseSettings.udc_enabled, false)
            .setConfig(GraphDatabaseSettings.allow_file_urls, false)
            .setConfig(GraphDatabaseSettings.preallocate_logical_logs, false)
            .setConfig(GraphDatabaseSettings.pagecache_memory, ByteUnit.gibiBytes(1));
    }
}
