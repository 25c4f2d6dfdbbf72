import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;

/** Inserts a batch and one more row, and prints the generated keys and then the table's: URL USER TOKEN */
class JdbcInserts {
    public static void main(String[] args) throws SQLException {
        try (var connection = DriverManager.getConnection(args[0], args[1], args[2]);
                var plain = connection.createStatement();
                var insert = connection.prepareStatement("INSERT INTO t (n) VALUES (?)", Statement.RETURN_GENERATED_KEYS)) {
            connection.setAutoCommit(false);
            plain.executeUpdate("DELETE FROM t");
            for (int row = 0; row < 3; row++) {
                insert.setInt(1, row);
                insert.addBatch();
            }
            insert.executeBatch();
            var batch = keys(insert.getGeneratedKeys());
            plain.executeUpdate("INSERT INTO t (n) VALUES (3)", Statement.RETURN_GENERATED_KEYS);
            System.out.println(batch + " " + keys(plain.getGeneratedKeys()));
            connection.commit();
            insert.executeUpdate();
            connection.rollback();
            System.out.println(keys(plain.executeQuery("SELECT id FROM t ORDER BY id")));
        }
    }

    private static String keys(ResultSet rows) throws SQLException {
        var keys = new ArrayList<String>();
        while (rows.next()) {
            keys.add(rows.getString(1));
        }
        return String.join(" ", keys);
    }
}
