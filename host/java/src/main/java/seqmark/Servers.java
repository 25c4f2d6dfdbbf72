package seqmark;

import java.io.IOException;
import java.net.ConnectException;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpConnectTimeoutException;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Collectors;
import javax.net.ssl.SSLHandshakeException;

/** Getting a call to one of several servers: time-outs, failing over, and the store's identity. */
final class Servers implements Store {
  private static final String STORE_HEADER = "seqmark-store";
  private static final int ROUNDS = 4;

  /** The pause before the second round. It doubles each round. */
  private static final long FIRST_PAUSE_MS = 100;

  /** These can be sent again if a reply is lost. A change made twice could undo someone else's. */
  private static final List<String> REPEATABLE = List.of("reserve", "number", "describe", "ledger");

  private record Problem(String code, String detail) {}

  /** A failure after which another server can be tried. */
  private static final class Passing extends Exception {
    private static final long serialVersionUID = 1;
    final Code code;

    Passing(Code code, String message) {
      super(message, null, false, false);
      this.code = code;
    }
  }

  private final List<String> urls;
  private final String token;
  private final Duration timeout;
  private final HttpClient client = newClient();

  /** The store of the first server that answered. */
  private final AtomicReference<String> identity = new AtomicReference<>();

  private volatile int current;

  Servers(String urls, String token, Duration timeout) {
    this.urls = Arrays.stream(urls.split(",", -1)).map(Servers::checked).toList();
    this.token = token == null ? "" : token.strip();
    this.timeout = timeout;
    if (this.token.isEmpty()) {
      throw Code.INVALID.error("a server needs a token; give one, or set SEQMARK_TOKEN");
    } else if (!this.token.matches("[ -~]+")) {
      throw Code.INVALID.error("the token holds a character that no token has; copy it again");
    } else if (timeout.isNegative() || timeout.isZero()) {
      throw Code.INVALID.error("a timeout cannot be " + timeout);
    }
  }

  private static HttpClient newClient() {
    var builder = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1);
    String authority = System.getenv("SEQMARK_CA_CERT");
    if (authority != null && !authority.isEmpty()) {
      builder.sslContext(Authority.in(authority));
    }
    return builder.connectTimeout(Duration.ofSeconds(2)).build();
  }

  private static String checked(String text) {
    String url = text.strip().replaceAll("/+$", "");
    if (url.contains("@")) {
      throw Code.INVALID.error("a server's URL takes no user name or password; give a token");
    }
    try {
      if (HttpRequest.newBuilder(URI.create(url)).build().uri().getPort() < 65_536
          && url.matches("[^?#]*")) {
        return url;
      }
    } catch (IllegalArgumentException refused) {
      // The message below has all that it could tell.
    }
    throw Code.INVALID.error(
        "\"" + url + "\" is not a server's URL, such as http://127.0.0.1:8282");
  }

  @Override
  public String call(String action, String name, String body) {
    try {
      for (int round = 1; ; round++) {
        List<Passing> failures = new ArrayList<>();
        for (int first = current, step = 0; step < urls.size(); step++) {
          int place = (first + step) % urls.size();
          try {
            String reply = attempt(urls.get(place), action, name, body);
            current = place;
            return reply;
          } catch (Passing failure) {
            failures.add(failure);
          }
        }
        boolean mayPass = failures.stream().anyMatch(failure -> failure.code == Code.UNAVAILABLE);
        if (!mayPass || round == ROUNDS) {
          throw (mayPass ? Code.UNAVAILABLE : Code.OTHER)
              .error(failures.stream().map(Passing::getMessage).collect(Collectors.joining("; ")));
        }
        Thread.sleep(FIRST_PAUSE_MS << (round - 1));
      }
    } catch (InterruptedException cause) {
      throw SeqmarkException.interrupted(cause);
    }
  }

  private HttpRequest request(String url, String action, String name, String body) {
    String sequence =
        "/v1/sequences/" + URLEncoder.encode(name, StandardCharsets.UTF_8).replace("+", "%20");
    String path =
        switch (action) {
          case "create" -> "/v1/sequences";
          case "describe", "alter" -> sequence;
          default -> sequence + "/" + action;
        };
    String method = action.equals("alter") ? "PATCH" : body.isEmpty() ? "GET" : "POST";
    var request =
        HttpRequest.newBuilder(URI.create(url + path))
            .method(method, HttpRequest.BodyPublishers.ofString(body));
    request.header("authorization", "Bearer " + token).header("content-type", "application/json");
    if (identity.get() != null) {
      // A server with another store refuses before it acts.
      request.header(STORE_HEADER, identity.get());
    }
    return request.build();
  }

  private static Passing doubt(String action, String cause) {
    if (REPEATABLE.contains(action.split("\\?")[0])) {
      return new Passing(Code.UNAVAILABLE, cause);
    }
    throw Code.UNAVAILABLE.error(
        cause + "; the change may have been made, so look before you try again");
  }

  private String attempt(String url, String action, String name, String body)
      throws Passing, InterruptedException {
    // A request's own time-out would not cover the reply's body.
    var sent =
        client.sendAsync(request(url, action, name, body), HttpResponse.BodyHandlers.ofString());
    try {
      return read(url, action, sent.get(timeout.toNanos(), TimeUnit.NANOSECONDS));
    } catch (TimeoutException late) {
      throw doubt(action, "no reply from " + url + " in time");
    } catch (ExecutionException failure) {
      Throwable cause = failure.getCause();
      if (cause instanceof ConnectException
          || cause instanceof HttpConnectTimeoutException
          || cause instanceof SSLHandshakeException) {
        throw new Passing(Code.UNAVAILABLE, "cannot reach " + url + ": " + cause);
      }
      throw doubt(
          action,
          "no reply from "
              + url
              + ": "
              + (cause instanceof IOException ? cause.getMessage() : cause));
    } finally {
      sent.cancel(true);
    }
  }

  private static Problem problemIn(HttpResponse<String> reply) {
    boolean isProblem =
        reply
            .headers()
            .firstValue("content-type")
            .orElse("")
            .startsWith("application/problem+json");
    return isProblem ? Json.read(reply.body(), Problem.class) : null;
  }

  private String read(String url, String action, HttpResponse<String> reply) throws Passing {
    int status = reply.statusCode();
    String store = reply.headers().firstValue(STORE_HEADER).orElse(null);
    Problem problem = problemIn(reply);
    if (store == null && status == 503 && problem != null) {
      // A server that is waiting for its store has done nothing.
      throw new Passing(Code.UNAVAILABLE, url + ": " + problem.detail());
    } else if (store == null) {
      String cause = url + " answered " + status + ", but not as a Seqmark server";
      throw status >= 500 ? doubt(action, cause) : new Passing(Code.OTHER, cause);
    } else if (!identity.compareAndSet(null, store) && !store.equals(identity.get())) {
      String cause = url + " has another store (" + store + ", not " + identity.get() + ")";
      throw new Passing(Code.OTHER, cause + ", whose IDs could repeat these; check the URLs");
    } else if (status < 300) {
      return reply.body();
    } else if (problem == null) {
      throw Code.OTHER.error(url + " answered " + status + " with no reason");
    } else if (Code.named(problem.code()) == Code.UNAVAILABLE) {
      throw doubt(action, url + ": " + problem.detail());
    }
    throw Code.named(problem.code()).error(problem.detail());
  }
}
