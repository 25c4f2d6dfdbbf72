//! The files for containers: their own validators, and servers with the variables that they give. No engine runs them.

use std::fs;

use seqmark_tests::{DatabaseServer, Postgres, Ran, Sandbox, free_port, in_repository, prepared};
use serde_json::Value;

use crate::manual::{blocks, page};

/// Runs a server as the image would, with these variables. Paths under `/run/secrets` are in `secrets`.
fn serves(home: &Sandbox, variables: &[(&str, &str)], probes: &[String]) {
    let (port, dockerfile) = (free_port(), page("host/deploy/Dockerfile"));
    let with_variables = |mut command: std::process::Command| {
        command.envs(variables.iter().map(|(name, value)| (name, value.replace("/run/secrets", "secrets"))));
        command.env("SEQMARK_LISTEN", format!("0.0.0.0:{port}"));
        command
    };
    Ran::of(&mut with_variables(home.seqmark("serve"))).fails(1, "run `seqmark init`");
    Ran::of(&mut with_variables(home.seqmark("init"))).ok();
    let health =
        dockerfile.lines().find_map(|line| line.strip_prefix("HEALTHCHECK")?.split_once(" CMD ")).unwrap().1;
    let is_healthy = || Ran::of(with_variables(home.command("sh")).args(["-c", health])).status == Some(0);
    assert!(!is_healthy());
    let _server = home.serve_by(&mut with_variables(home.seqmark("serve")));
    assert!(is_healthy());
    for probe in probes {
        Ran::of(home.command("curl").args(["-fsk", &probe.replace("PORT", &port.to_string())])).ok();
    }
}

#[test]
fn the_dockerfile_is_valid() {
    let linter = prepared("SEQMARK_TEST_NODE").join("node_modules/.bin/dockerfile-utils");
    assert_eq!(
        Ran::of(Sandbox::default().command(linter).arg("lint").arg(in_repository("host/deploy/Dockerfile")))
            .ok(),
        ""
    );
}

#[test]
fn the_compose_file_is_valid_and_its_variables_serve() {
    let (home, database) = (Sandbox::default(), Postgres::start(Sandbox::default(), &[]));
    fs::copy(in_repository("host/deploy/compose.yaml"), home.path("compose.yaml")).unwrap();
    Ran::of(home.command("sh").args(["-ec", blocks(&page("docs/deploying.md"), "sh").next().unwrap()])).ok();
    let read =
        Ran::of(home.command(prepared("SEQMARK_TEST_COMPOSE")).args(["config", "--format", "json"])).ok();
    let read: Value = serde_json::from_str(&read).unwrap();
    assert!(
        read["secrets"]
            .as_object()
            .unwrap()
            .values()
            .all(|secret| fs::exists(secret["file"].as_str().unwrap()).unwrap())
    );
    database.sql(&format!("ALTER ROLE seqmark PASSWORD '{}'", home.read("secrets/database-password").trim()));
    home.write(
        "secrets/store",
        home.read("secrets/store").replace("@database", &format!("@{}", database.address())),
    );
    let variables = read["services"]["seqmark"]["environment"].as_object().unwrap();
    serves(
        &home,
        &variables.iter().map(|(name, value)| (&**name, value.as_str().unwrap())).collect::<Vec<_>>(),
        &[],
    );
}

#[test]
fn the_manifest_is_valid_and_its_variables_and_probes_serve() {
    let (home, database) = (Sandbox::default(), Postgres::start(Sandbox::default(), &[]));
    let (manifest, validator) = (
        in_repository("host/deploy/kubernetes.yaml"),
        prepared("SEQMARK_TEST_PYTHON").join("bin/kubernetes-validate"),
    );
    assert_eq!(
        Ran::of(home.command(validator).arg("--strict").arg(&manifest)).ok().matches(" passed ").count(),
        3
    );
    let to_json = "import json, sys, yaml; print(json.dumps(next(yaml.safe_load_all(open(sys.argv[1])))))";
    let read: Value =
        serde_json::from_str(&Ran::of(home.python().args(["-c", to_json]).arg(manifest)).ok()).unwrap();
    let container = &read["spec"]["template"]["spec"]["containers"][0];
    home.certificate();
    ["seqmark", "tls"]
        .iter()
        .for_each(|folder| fs::create_dir_all(home.path("secrets").join(folder)).unwrap());
    for (file, text) in [
        ("seqmark/store", database.url()),
        ("seqmark/admin-token", "a".repeat(48)),
        ("tls/tls.crt", home.read("cert.pem")),
        ("tls/tls.key", home.read("key.pem")),
    ] {
        home.write(&format!("secrets/{file}"), text);
    }
    let text = |value: &'_ Value, key: &str| value[key].as_str().unwrap().to_owned();
    let variables: Vec<_> = container["env"]
        .as_array()
        .unwrap()
        .iter()
        .map(|each| (text(each, "name"), text(each, "value")))
        .collect();
    let probes = ["readinessProbe", "livenessProbe"].map(|probe| {
        let get = &container[probe]["httpGet"];
        format!("{}://127.0.0.1:PORT{}", text(get, "scheme"), text(get, "path"))
    });
    serves(&home, &variables.iter().map(|(name, value)| (&**name, &**value)).collect::<Vec<_>>(), &probes);
}
