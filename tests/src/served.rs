//! A real `seqmark serve`.

use std::fs::File;
use std::path::PathBuf;
use std::process::Command;

use seqmark_client::{Client, Settings};
use serde_json::Value;

use crate::{Ran, Running, Sandbox, eventually, free_port};

/// The admin token of servers that [`Sandbox::serve`] starts.
pub const ADMIN_TOKEN: &str = "an-admin-token-for-the-tests";

/// A server process, which is killed when this is dropped.
pub struct Served {
    /// The process.
    pub process: Running,
    /// Where it listens.
    pub url: String,
    log: PathBuf,
    agent: ureq::Agent,
}

/// An HTTP response.
#[derive(Debug)]
pub struct Answer {
    /// The status.
    pub status: u16,
    /// The headers.
    pub headers: ureq::http::HeaderMap,
    /// The body.
    pub text: String,
}

impl Answer {
    /// Checks the status, and returns the body's JSON.
    #[track_caller]
    pub fn json(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        serde_json::from_str(&self.text).expect("JSON")
    }

    /// Checks that this is a refusal with a status and a code, and returns its reason.
    #[track_caller]
    pub fn refused(&self, status: u16, code: &str) -> String {
        let problem = self.json(status);
        assert_eq!(
            (&problem["code"], self.headers["content-type"].as_bytes()),
            (&code.into(), &b"application/problem+json"[..]),
            "{problem}"
        );
        problem["detail"].as_str().expect("a reason").into()
    }
}

/// Runs a server that must refuse to start. One that does start fails the test, instead of hanging it.
pub fn unserved(command: &mut Command) -> Ran {
    let mut server = Running::start(command.stderr(std::process::Stdio::piped()));
    eventually("the server ends", || server.0.try_wait().expect("a child"));
    server.finish()
}

impl Sandbox {
    /// Starts a server with [`ADMIN_TOKEN`] and these arguments, on a free port unless they name one.
    pub fn serve(&self, arguments: &str) -> Served {
        let listen =
            if arguments.contains("--listen") { "" } else { &format!("--listen 127.0.0.1:{}", free_port()) };
        self.serve_by(
            self.seqmark(&format!("serve {listen} {arguments}")).env("SEQMARK_ADMIN_TOKEN", ADMIN_TOKEN),
        )
    }

    /// Makes a store, unless it is there, and serves it.
    pub fn serve_new(&self, store: &str) -> Served {
        self.run(&format!("init --store {store}")).ok();
        self.serve(&format!("--store {store}"))
    }

    /// Starts a server by any command, and waits until it listens.
    pub fn serve_by(&self, command: &mut Command) -> Served {
        let log = self.path(&format!("server-{}.log", fastrand::u64(..)));
        let mut process = Running::start(command.stderr(File::create(&log).expect("a writable folder")));
        let url = eventually("the server listens", || {
            let ended = process.0.try_wait().expect("a child");
            let text = std::fs::read_to_string(&log).ok()?;
            assert!(ended.is_none(), "the server ended: {text}");
            Some(format!("http{}", text.split_once("listening on http")?.1.split_once([' ', '"'])?.0))
        });
        let agent = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().new_agent();
        Served { process, url, log, agent }
    }
}

impl Served {
    /// Its host and port.
    pub fn address(&self) -> &str {
        self.url.split_once("://").expect("a URL").1
    }

    /// The port of its `--mysql-listen`.
    pub fn mysql_port(&self) -> u16 {
        let log = self.log();
        let address =
            log.split_once("speaking MySQL on ").and_then(|(_, rest)| rest.split_whitespace().next());
        address.and_then(|address| address.rsplit_once(':')?.1.parse().ok()).expect("it speaks MySQL")
    }

    /// What it has logged.
    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).expect("a log")
    }

    /// A client with [`ADMIN_TOKEN`].
    pub fn client(&self) -> Client {
        seqmark_client::connect(&self.url, &Settings::with_token(ADMIN_TOKEN)).expect("a valid URL")
    }

    /// Sends a request, such as `GET /healthz`, with these headers.
    pub fn send(&self, line: &str, headers: &[(&str, &str)], body: &str) -> Answer {
        let (method, path) = line.split_once(' ').expect("a method and a path");
        let request = ureq::http::Request::builder().method(method).uri(format!("{}{path}", self.url));
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let (head, mut body) =
            self.agent.run(request.body(body).expect("a valid request")).expect("a reply").into_parts();
        Answer {
            status: head.status.as_u16(),
            headers: head.headers,
            text: body.read_to_string().expect("text"),
        }
    }

    /// Sends a request with a token.
    pub fn call_as(&self, token: &str, line: &str, body: &str) -> Answer {
        self.send(line, &[("authorization", &format!("Bearer {token}"))], body)
    }

    /// Sends a request with [`ADMIN_TOKEN`].
    pub fn call(&self, line: &str, body: &str) -> Answer {
        self.call_as(ADMIN_TOKEN, line, body)
    }

    /// Creates a sequence from JSON.
    #[track_caller]
    pub fn create(&self, body: &str) -> Value {
        self.call("POST /v1/sequences", body).json(201)
    }

    /// Makes a token that may draw from every sequence, and returns its secret.
    #[track_caller]
    pub fn issuer(&self, name: &str) -> String {
        let token = serde_json::json!({"name": name, "role": "issuer", "patterns": ["*"]}).to_string();
        self.call("POST /v1/tokens", &token).json(201)["token"].as_str().expect("a secret").into()
    }

    /// Draws one ID.
    #[track_caller]
    pub fn next(&self, name: &str) -> i64 {
        let reply = self.call(&format!("POST /v1/sequences/{name}/next"), "").json(200);
        reply["value"].as_str().and_then(|id| id.parse().ok()).expect("an ID in a string")
    }

    /// Returns once it could heal its store.
    pub fn await_vouching(&self) {
        let vouches = || self.call("GET /v1/store/machines", "").text.contains(r#""server":true"#);
        eventually("it vouches for the roll", || vouches().then_some(()));
    }

    /// The first ID that it gives, however long it refuses.
    pub fn next_once_healed(&self, name: &str) -> i64 {
        let draw = || self.call(&format!("POST /v1/sequences/{name}/next"), "");
        let reply = eventually("it is healed", || Some(draw()).filter(|reply| reply.status == 200));
        reply.json(200)["value"].as_str().and_then(|id| id.parse().ok()).expect("an ID in a string")
    }
}
