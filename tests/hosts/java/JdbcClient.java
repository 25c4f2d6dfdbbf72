import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;

/** Draws through a JDBC driver, as an application behind a pool does: URL USER TOKEN */
class JdbcClient {
    public static void main(String[] args) throws SQLException {
        try (var connection = DriverManager.getConnection(args[0], args[1], args[2]);
                var plain = connection.createStatement();
                var prepared = connection.prepareStatement("SELECT mycat_seq_nextval(?)")) {
            connection.setAutoCommit(false);
            connection.setTransactionIsolation(connection.getTransactionIsolation());
            System.out.println(connection.isValid(5));
            print(plain.executeQuery("SELECT NEXT VALUE FOR MYCATSEQ_ORDERS"));
            prepared.setString(1, "orders");
            print(prepared.executeQuery());
            connection.commit();
            try {
                plain.executeUpdate("DELETE FROM orders");
            } catch (SQLException refusal) {
                System.out.println(refusal.getErrorCode());
            }
        }
    }

    private static void print(ResultSet rows) throws SQLException {
        rows.next();
        var value = rows.getObject(1);
        System.out.println(value.getClass().getSimpleName() + " " + value);
    }
}
