package seqmark;

import com.google.gson.FieldNamingPolicy;
import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonDeserializer;
import com.google.gson.JsonParseException;
import java.time.Instant;
import java.time.LocalDate;

/** The API's JSON, to and from records. */
final class Json {
  private static final Gson GSON =
      new GsonBuilder()
          .setFieldNamingPolicy(FieldNamingPolicy.LOWER_CASE_WITH_UNDERSCORES)
          .registerTypeAdapter(
              LocalDate.class,
              (JsonDeserializer<LocalDate>)
                  (json, type, context) -> LocalDate.parse(json.getAsString()))
          .registerTypeAdapter(
              Instant.class,
              (JsonDeserializer<Instant>)
                  (json, type, context) -> Instant.parse(json.getAsString()))
          .create();

  private Json() {}

  static String write(Object value) {
    try {
      return checked(GSON.toJson(value));
    } catch (JsonParseException | IllegalArgumentException cause) {
      throw Code.INVALID.error("a setting is an integer, a boolean or a string", cause);
    }
  }

  static <T> T read(String json, Class<T> type) {
    try {
      return GSON.fromJson(json, type);
    } catch (JsonParseException cause) {
      throw Code.OTHER.error("the store's reply cannot be read", cause);
    }
  }

  /** Refuses text that UTF-8 would silently make other text of. */
  static String checked(String text) {
    if (text == null
        || text.codePoints().anyMatch(c -> Character.getType(c) == Character.SURROGATE)) {
      throw Code.INVALID.error("a name or a key cannot be null, or have half a surrogate pair");
    }
    return text;
  }
}
