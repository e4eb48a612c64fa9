import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.List;

/** Uses ulid keys through JDBC, with no set-up; clients.pl checks what it prints. */
public final class Jdbc {
  private static final String[] OWN = {"01HTQW311N1KR5G0Y75M3EF00H", "01HTQW311N1KR5G0Y75M3EF00J"};

  private Jdbc() {}

  /** Repeats the query until it is prepared on the server with a generic plan. */
  private static void print(PreparedStatement query) throws SQLException {
    List<String> rows = new ArrayList<>();
    for (int i = 0; i < 20; i++) {
      rows.clear();
      try (ResultSet result = query.executeQuery()) {
        while (result.next()) {
          rows.add(result.getString("id") + "=" + result.getString("body"));
        }
      }
    }
    System.out.println(String.join(" ", rows));
  }

  /** Takes the JDBC URL. */
  public static void main(String[] args) throws SQLException {
    try (Connection db = DriverManager.getConnection(args[0])) {
      PreparedStatement insert =
          db.prepareStatement("INSERT INTO events (body) VALUES ('new')", new String[] {"id"});
      insert.executeUpdate();
      ResultSet keys = insert.getGeneratedKeys();
      keys.next();
      System.out.println(keys.getString(1));

      PreparedStatement batch = db.prepareStatement("INSERT INTO events VALUES (?, 'own')");
      for (String id : OWN) {
        batch.setString(1, id);
        batch.addBatch();
      }
      batch.executeBatch();

      PreparedStatement one = db.prepareStatement("SELECT * FROM events WHERE id = ?");
      one.setString(1, OWN[0]);
      print(one);

      PreparedStatement list =
          db.prepareStatement("SELECT * FROM events WHERE id = ANY (?) ORDER BY id");
      list.setArray(1, db.createArrayOf("text", OWN));
      print(list);

      PreparedStatement window =
          db.prepareStatement("SELECT * FROM events WHERE id >= ?::timestamptz");
      window.setObject(1, OffsetDateTime.now().minusHours(1));
      print(window);
    }
  }
}
