//! The URL that works in psql or mysql, or that a hosted database hands out, works here.

use std::sync::atomic::Ordering::SeqCst;

use seqmark_tests::*;

fn openssl(home: &Sandbox, line: &str) {
    Ran::of(home.command("openssl").args(line.split(' '))).ok();
}

/// A self-signed certificate with only a common name, made as PostgreSQL's manual says.
fn self_signed(home: &Sandbox, stem: &str, name: &str) {
    openssl(
        home,
        &format!("req -new -x509 -days 365 -nodes -text -out {stem}.crt -keyout {stem}.key -subj /CN={name}"),
    );
}

/// A certificate from the authority `ca`. With no extensions it is of version 1.
fn signed(home: &Sandbox, stem: &str, name: &str, extensions: Option<&str>) {
    openssl(home, &format!("req -new -nodes -out {stem}.csr -keyout {stem}.key -subj /CN={name}"));
    let more = extensions.map(|text| home.write("extensions", text)).map_or("", |_| " -extfile extensions");
    openssl(
        home,
        &format!(
            "x509 -req -in {stem}.csr -days 365 -CA ca.crt -CAkey ca.key -CAcreateserial -out {stem}.crt{more}"
        ),
    );
}

/// A home for a server, with a copy of all that is in another.
fn copy_of(home: &Sandbox) -> Sandbox {
    let theirs = Sandbox::default();
    copy_folder(&home.path(""), &theirs.path(""));
    theirs
}

fn postgres_with_tls(home: &Sandbox, rules: &str, more: &[&str]) -> Postgres {
    home.write("rules", rules);
    let tls =
        ["--ssl=on", "--ssl-cert-file=../server.crt", "--ssl-key-file=../server.key", "--hba-file=rules"];
    Postgres::start(copy_of(home), &[&tls, more].concat())
}

/// Each case is a URL, after any variables, and `ok` or a part of its error. `LOGIN` is the user and
/// the password, and `PORT` the database's.
fn check(home: &Sandbox, database: &dyn DatabaseServer, cases: &[(&str, &str)]) {
    for (case, expected) in cases {
        let case = case.replace("LOGIN", "seqmark:s3cret").replace(":PORT", &format!(":{}", database.port()));
        let case = case.replace("=PORT", &format!("={}", database.port()));
        let (variables, url) = case.rsplit_once(' ').unwrap_or(("", &case));
        let mut command = home.seqmark(&format!("autocreate off x --store {url}"));
        let ran = Ran::of(
            command
                .env("HOME", home.path(""))
                .envs(variables.split(' ').filter_map(|pair| pair.split_once('='))),
        );
        let is_right = if *expected == "ok" {
            ran.status == Some(0)
        } else {
            ran.status == Some(1) && ran.err.contains(expected)
        };
        assert!(is_right && !ran.err.contains("s3cret"), "{case}: {ran:?}");
    }
}

/// A counter whose URL has no password gets it from the variable only if that may be kept, for draws that lack it.
fn check_counters_password(home: &Sandbox, database: &dyn DatabaseServer, variable: (&str, &str)) {
    database.sql("CREATE TABLE t (v INT)");
    let url = database.url().replace(":s3cret", "");
    let mut create = home.seqmark(&format!("create c --counter {url} --holds next --table t --column v"));
    Ran::of(create.env(variable.0, variable.1)).fails(1, "--keep-password");
    Ran::of(create.arg("--keep-password")).ok();
    assert_eq!(home.run("next c").ok(), "1");
}

/// A Carte connection with this driver's option checks the certificate, which `ca` gave to `localhost`.
fn check_carte(home: &Sandbox, database: &dyn DatabaseServer, kind: &str, (option, value): (&str, &str)) {
    database.sql(Sandbox::CARTE_TABLES);
    let import = |host: &str, authority: Option<&str>| {
        let connection = format!(
            "<server>{host}</server><type>{kind}</type><database>ids</database><port>{}</port><username>seqmark</username><password>s3cret</password>
             <attributes><attribute><code>EXTRA_OPTION_{kind}.{option}</code><attribute>{value}</attribute></attribute></attributes>",
            database.port()
        );
        home.write("carte.xml", carte_xml(&connection, "N"));
        Ran::of(
            home.seqmark("import kettle carte.xml --dry-run")
                .envs(authority.map(|file| ("SSL_CERT_FILE", file))),
        )
    };
    import("localhost", None).fails(1, "UnknownIssuer");
    import("127.0.0.1", Some("ca.crt")).fails(1, "connect by the name");
    assert!(import("localhost", Some("ca.crt")).ok().ends_with("570000"));
}

#[test]
fn postgres_takes_libpqs_options_and_environment() {
    let home = Sandbox::default();
    let database = Postgres::start(Sandbox::default(), &["--unix-socket-directories=."]);
    home.run(&format!("create a --store {}", database.url())).ok();
    home.write("passwords", "# mine\nother:*:*:*:wrong\n127.0.0.1:*:ids:seqmark:s3cr\\et\n");
    let (dead, socket) = (free_port(), database.path("data").display().to_string());
    check(
        &home,
        &database,
        &[
            (
                "postgresql://LOGIN@127.0.0.1:PORT/ids?sslmode=prefer&connect_timeout=9&application_name=it's%20me",
                "ok",
            ),
            (
                "postgres://LOGIN@127.0.0.1:PORT/ids?sslmode=allow&channel_binding=prefer&gssencmode=disable&keepalives_count=3",
                "ok",
            ),
            (
                "postgres://LOGIN@127.0.0.1:PORT/ids?options=-c%20search_path%3Dpublic&client_encoding=UTF8",
                "ok",
            ),
            (
                &format!("postgres://LOGIN@127.0.0.1:{dead},127.0.0.1:PORT/ids?target_session_attrs=primary"),
                "ok",
            ),
            ("postgres:///ids?host=127.0.0.1&port=PORT&user=seqmark&password=s3cret", "ok"),
            ("postgres://LOGIN@/ids?hostaddr=127.0.0.1&port=PORT", "ok"),
            (&format!("postgres://LOGIN@/ids?host={socket}&port=PORT&sslmode=require"), "ok"),
            (&format!("postgres://LOGIN@{}:PORT/ids", socket.replace('/', "%2F")), "ok"),
            ("PGPASSWORD=s3cret postgres://seqmark@127.0.0.1:PORT/ids", "ok"),
            ("PGPASSFILE=passwords postgres://seqmark@127.0.0.1:PORT/ids", "ok"),
            (
                "PGHOST=127.0.0.1 PGPORT=PORT PGUSER=seqmark PGDATABASE=ids PGPASSWORD=s3cret postgres://",
                "ok",
            ),
            ("PGPASSWORD=wrong postgres://LOGIN@127.0.0.1:PORT/ids", "ok"),
            (&format!("PGPORT={dead} postgres://LOGIN@127.0.0.1:PORT/ids"), "ok"),
            ("PGPORT=PORT postgres://LOGIN@127.0.0.1/ids", "ok"),
            ("PGSSLMODE=require postgres://LOGIN@127.0.0.1:PORT/ids", "does not support TLS"),
            ("PGSSLMODE=require postgres://LOGIN@127.0.0.1:PORT/ids?sslmode=disable", "ok"),
            ("PGCHANNELBINDING=require postgres://LOGIN@127.0.0.1:PORT/ids", "channel binding"),
            ("PGSERVICE=live postgres://LOGIN@127.0.0.1:PORT/ids", "reads no service file"),
            ("PGPASSWORD=wrong postgres://seqmark@127.0.0.1:PORT/ids", "password authentication failed"),
            ("postgres://seqmark@127.0.0.1:PORT/ids?password=s3cret&colour=red", "colour"),
            ("postgres://LOGIN@127.0.0.1:PORT/ids?sslmode=maybe", "sslmode is disable, allow"),
            ("postgres://LOGIN@127.0.0.1:PORT/ids?sslmode=no-verify", "does not support TLS"),
        ],
    );
    home.write(".pgpass", home.read("passwords"));
    check(&home, &database, &[("postgres://seqmark@127.0.0.1:PORT/ids", "ok")]);
    check_counters_password(&home, &database, ("HOME", home.path("").to_str().unwrap()));

    // The name is not looked up, since its address is given.
    let remote = database.url_through(&format!("db.invalid:{}", database.port())) + "?hostaddr=127.0.0.1";
    let is_warned_of =
        |url: &str| home.serve(&format!("--store {url}")).log().contains("may not be encrypted");
    assert!(is_warned_of(&remote) && !is_warned_of(&database.url()));
}

#[test]
fn the_certificate_from_postgresqls_manual_is_trusted_when_it_is_given() {
    let home = Sandbox::default();
    self_signed(&home, "server", "localhost");
    self_signed(&home, "other", "localhost");
    let database = postgres_with_tls(&home, "hostssl all all 127.0.0.1/32 scram-sha-256", &[]);
    home.run(&format!("create a --store {}", database.url())).ok();
    check(
        &home,
        &database,
        &[
            ("postgres://LOGIN@localhost:PORT/ids?sslmode=verify-full&sslrootcert=server.crt", "ok"),
            (
                "postgres://LOGIN@localhost:PORT/ids?sslmode=require&channel_binding=require&sslrootcert=server.crt",
                "ok",
            ),
            ("postgres://LOGIN@127.0.0.1:PORT/ids?sslmode=verify-ca&sslrootcert=server.crt", "ok"),
            (
                "postgres://LOGIN@127.0.0.1:PORT/ids?sslmode=verify-full&sslrootcert=server.crt",
                "connect by the name",
            ),
            ("postgres://LOGIN@127.0.0.1:PORT/ids?sslrootcert=server.crt", "connect by the name"),
            (
                "postgres://LOGIN@localhost:PORT/ids?sslmode=verify-ca&sslrootcert=other.crt",
                "invalid peer certificate",
            ),
            ("postgres://LOGIN@localhost:PORT/ids?sslmode=require", "sslmode=no-verify"),
            ("postgres://LOGIN@localhost:PORT/ids?sslmode=no-verify", "ok"),
            ("postgres://LOGIN@127.0.0.1:PORT/ids?sslmode=no-verify&sslrootcert=server.crt", "ok"),
            (
                "postgres://LOGIN@localhost:PORT/ids?sslmode=no-verify&sslrootcert=other.crt",
                "invalid peer certificate",
            ),
            ("postgres://LOGIN@localhost:PORT/ids?sslmode=prefer", "ok"),
            ("PGSSLMODE=require postgres://LOGIN@localhost:PORT/ids", "ok"),
            ("PGSSLMODE=verify-full PGSSLROOTCERT=server.crt postgres://LOGIN@localhost:PORT/ids", "ok"),
            (
                "PGSSLMODE=require PGSSLROOTCERT=other.crt postgres://LOGIN@localhost:PORT/ids",
                "invalid peer certificate",
            ),
            ("postgres://LOGIN@localhost:PORT/ids?sslmode=disable", "no encryption"),
            ("postgres://seqmark:wrong@localhost:PORT/ids", "password authentication failed"),
            ("postgres://LOGIN@localhost:PORT/ids?sslrootcert=missing.crt", "missing.crt"),
        ],
    );
    let mut later = home.command("faketime");
    later.args(["-f", "+2y"]).arg(program("seqmark")).args(["list", "--store"]);
    Ran::of(later.arg(database.url() + "?sslmode=verify-ca&sslrootcert=server.crt")).fails(1, "Expired");
}

#[test]
fn postgres_trusts_the_systems_authorities_and_takes_a_clients_certificate() {
    let home = Sandbox::default();
    self_signed(&home, "ca", "authority");
    signed(&home, "server", "ignored", Some("subjectAltName = DNS:localhost"));
    signed(&home, "client", "certified", Some("basicConstraints = CA:FALSE"));
    self_signed(&home, "other", "stranger");
    let rules = "hostssl all certified 127.0.0.1/32 cert\nhostssl all all 127.0.0.1/32 scram-sha-256";
    let database = postgres_with_tls(&home, rules, &["--ssl-ca-file=../ca.crt"]);
    database.sql("CREATE USER certified SUPERUSER");
    home.run(&format!("create a --store {}", database.url())).ok();
    check(
        &home,
        &database,
        &[
            (
                "SSL_CERT_FILE=ca.crt postgres://LOGIN@localhost:PORT/ids?sslmode=require&channel_binding=require",
                "ok",
            ),
            ("SSL_CERT_FILE=ca.crt postgres://LOGIN@localhost:PORT/ids?sslrootcert=system", "ok"),
            (
                "SSL_CERT_FILE=ca.crt postgres://LOGIN@127.0.0.1:PORT/ids?sslmode=verify-ca",
                "connect by the name",
            ),
            ("postgres://LOGIN@localhost:PORT/ids?sslrootcert=system", "UnknownIssuer"),
            (
                "SSL_CERT_FILE=ca.crt postgres://LOGIN@localhost:PORT/ids?sslrootcert=other.crt",
                "UnknownIssuer",
            ),
            ("postgres://LOGIN@127.0.0.1:PORT/ids?sslmode=verify-ca&sslrootcert=ca.crt", "ok"),
            (
                "postgres://certified@localhost:PORT/ids?sslrootcert=ca.crt&sslcert=client.crt&sslkey=client.key",
                "ok",
            ),
            ("postgres://certified@localhost:PORT/ids?sslrootcert=ca.crt", "client certificate"),
        ],
    );
    check_carte(&home, &database, "POSTGRESQL", ("sslmode", "require"));
}

#[test]
fn tls_is_used_wherever_a_database_offers_it() {
    let home = Sandbox::default();
    self_signed(&home, "server", "localhost");
    let postgres = postgres_with_tls(&home, "host all all 127.0.0.1/32 scram-sha-256", &[]);
    let mariadb =
        MysqlServer::mariadb(copy_of(&home), &["--ssl-cert=../server.crt", "--ssl-key=../server.key"]);
    for database in [&postgres as &dyn DatabaseServer, &mariadb] {
        let link = Relay::to(&database.address());
        let is_in_clear = std::sync::Arc::new(std::sync::atomic::AtomicBool::new(false));
        let seen = is_in_clear.clone();
        link.inject(move |piece| {
            seen.fetch_or(String::from_utf8_lossy(piece).contains("seqmark_store"), SeqCst);
            Fault::None
        });
        for (options, expected) in [("", false), ("?sslmode=disable", true)] {
            home.run(&format!("next a --create --store {}{options}", database.url_through(&link.address)))
                .ok();
            assert_eq!(is_in_clear.load(SeqCst), expected, "{}{options}", database.scheme());
        }
    }
}

#[test]
fn a_certificate_of_version_1_passes_unchecked_or_when_it_is_given_itself() {
    let home = Sandbox::default();
    self_signed(&home, "ca", "authority");
    signed(&home, "server", "localhost", None);
    let database = postgres_with_tls(&home, "hostssl all all 127.0.0.1/32 scram-sha-256", &[]);
    home.run(&format!("create a --store {}?sslmode=no-verify", database.url())).ok();
    check(&home, &database, &[("postgres://LOGIN@localhost:PORT/ids?sslrootcert=server.crt", "ok")]);
}

#[test]
fn mariadb_takes_mysqls_options_and_environment() {
    let home = Sandbox::default();
    self_signed(&home, "ca", "authority");
    signed(&home, "server", "ignored", Some("subjectAltName = DNS:localhost"));
    signed(&home, "client", "certified", Some("basicConstraints = CA:FALSE"));
    self_signed(&home, "other", "stranger");
    let database = MysqlServer::mariadb(
        copy_of(&home),
        &["--ssl-cert=../server.crt", "--ssl-key=../server.key", "--ssl-ca=../ca.crt"],
    );
    database.sql(
        "INSTALL SONAME 'auth_ed25519'; GRANT ALL ON ids.* TO edwards@'127.0.0.1' IDENTIFIED VIA ed25519 USING PASSWORD('s3cret');
         GRANT ALL ON ids.* TO secure@'127.0.0.1' IDENTIFIED BY 's3cret' REQUIRE SSL;
         CREATE USER certified@'127.0.0.1' REQUIRE X509; GRANT ALL ON ids.* TO certified@'127.0.0.1';
         GRANT ALL ON ids.* TO seqmark@localhost IDENTIFIED BY 's3cret';
         GRANT ALL ON ids.* TO crowded@'127.0.0.1' IDENTIFIED BY 's3cret' WITH MAX_USER_CONNECTIONS 1",
    );
    let _only_connection = mysql_login(database.port(), "crowded", "s3cret").unwrap();
    home.run(&format!("create a --store {}", database.url())).ok();
    check(
        &home,
        &database,
        &[
            ("mysql://edwards:s3cret@127.0.0.1:PORT/ids", "ok"),
            ("MYSQL_HOST=127.0.0.1 MYSQL_TCP_PORT=PORT mysql://LOGIN@/ids", "ok"),
            ("mysql://crowded:s3cret@127.0.0.1:PORT/ids", "error (unavailable)"),
            (
                "MYSQL_PWD=s3cret mysql://seqmark@127.0.0.1:PORT/ids?reconnect=true&connect-timeout=5&tcp_keepalive_time_ms=9000",
                "ok",
            ),
            (&format!("mysql://LOGIN@/ids?socket={}", database.sql("SELECT @@socket")), "ok"),
            ("mysql://secure:s3cret@127.0.0.1:PORT/ids", "ok"),
            ("mysql://secure:s3cret@127.0.0.1:PORT/ids?ssl-mode=DISABLED", "Access denied"),
            ("mysql://secure:s3cret@127.0.0.1:PORT/ids?ssl-mode=PREFERRED", "ok"),
            ("mysql://secure:s3cret@127.0.0.1:PORT/ids?ssl-mode=REQUIRED", "ok"),
            ("mysql://secure:s3cret@127.0.0.1:PORT/ids?ssl-mode=REQUIRED&ssl-ca=ca.crt", "ok"),
            ("mysql://secure:s3cret@127.0.0.1:PORT/ids?ssl-mode=REQUIRED&ssl-ca=other.crt", "UnknownIssuer"),
            ("mysql://secure:s3cret@127.0.0.1:PORT/ids?ssl-mode=VERIFY_CA&ssl-ca=ca.crt", "ok"),
            (
                "mysql://secure:s3cret@127.0.0.1:PORT/ids?ssl-mode=VERIFY_IDENTITY&ssl-ca=ca.crt",
                "connect by the name",
            ),
            (
                "mysql://secure:s3cret@127.0.0.1:PORT/ids?sslmode=verify-ca&sslrootcert=ca.crt",
                "connect by the name",
            ),
            ("mysql://secure:s3cret@localhost:PORT/ids?sslmode=require", "sslmode=no-verify"),
            ("SSL_CERT_FILE=ca.crt mysql://secure:s3cret@localhost:PORT/ids?sslaccept=strict", "ok"),
            (
                r#"SSL_CERT_FILE=ca.crt mysql://secure:s3cret@localhost:PORT/ids?ssl={"rejectUnauthorized":true}"#,
                "ok",
            ),
            (
                "mysql://certified@localhost:PORT/ids?ssl-ca=ca.crt&ssl-cert=client.crt&ssl-key=client.key",
                "ok",
            ),
            ("mysql://LOGIN@127.0.0.1:PORT/ids?colour=red", "colour"),
            ("mysql://LOGIN@127.0.0.1:PORT,127.0.0.1:PORT/ids", "one host"),
        ],
    );
    // A login that is denied is tried once more, and no oftener.
    let denied = || -> u32 {
        let status = "SELECT variable_value FROM information_schema.global_status WHERE variable_name = 'ACCESS_DENIED_ERRORS'";
        database.sql(status).parse().unwrap()
    };
    let before = denied();
    check(&home, &database, &[("mysql://edwards:wrong@127.0.0.1:PORT/ids", "Access denied")]);
    assert_eq!(denied() - before, 2);
    check_counters_password(&home, &database, ("MYSQL_PWD", "s3cret"));
    check_carte(&home, &database, "MARIADB", ("useSSL", "true"));
}
