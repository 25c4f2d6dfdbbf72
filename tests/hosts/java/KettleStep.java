import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import javax.xml.parsers.DocumentBuilderFactory;
import org.apache.http.auth.AuthScope;
import org.apache.http.auth.UsernamePasswordCredentials;
import org.apache.http.client.methods.HttpGet;
import org.apache.http.impl.client.BasicCredentialsProvider;
import org.apache.http.impl.client.HttpClients;

/** Asks for ranges as a PDI step does, with PDI's HTTP library: URL PASSWORD NAME INCREMENT... */
class KettleStep {
    public static void main(String[] args) throws Exception {
        // Not pre-emptive: the password goes only in answer to a challenge.
        var logins = new BasicCredentialsProvider();
        logins.setCredentials(
                new AuthScope(null, -1, "Kettle"), new UsernamePasswordCredentials("cluster", args[1]));
        var name = URLEncoder.encode(args[2], StandardCharsets.UTF_8);
        try (var client = HttpClients.custom().setDefaultCredentialsProvider(logins).build()) {
            for (int i = 3; i < args.length; i++) {
                var get = new HttpGet(args[0] + "/kettle/nextSequence/?name=" + name + "&increment=" + args[i]);
                try (var response = client.execute(get)) {
                    var parser = DocumentBuilderFactory.newInstance().newDocumentBuilder();
                    var seq = parser.parse(response.getEntity().getContent()).getDocumentElement();
                    int status = response.getStatusLine().getStatusCode();
                    if (status >= 400 || seq.getElementsByTagName("error").getLength() > 0) {
                        System.out.println("failed " + status);
                    } else {
                        System.out.println(Long.parseLong(seq.getElementsByTagName("value").item(0).getTextContent()));
                    }
                }
            }
        }
    }
}
