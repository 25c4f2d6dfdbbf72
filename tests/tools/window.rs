//! The real window, under Xvfb, with a real keyring on a private session bus.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use seqmark_tests::{ADMIN_TOKEN, Ran, Running, Sandbox, eventually, program};

/// Starts a daemon that announces its address on its first line.
fn announced(command: &mut Command) -> (Running, String) {
    let mut daemon = Running::start(command.stdout(Stdio::piped()).stderr(Stdio::null()));
    let mut line = String::new();
    BufReader::new(daemon.0.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    (daemon, line.trim().into())
}

#[test]
fn an_operator_connects_once_and_the_keyring_remembers_the_token() {
    let home = Sandbox::default();
    let server = home.serve("");
    let (_screen, display) = announced(home.command("Xvfb").args([
        "-displayfd",
        "1",
        "-screen",
        "0",
        "1280x800x24",
        "-nolisten",
        "tcp",
        // Or it would turn a client away just after another has left.
        "-noreset",
    ]));
    let in_home = |program: &std::ffi::OsStr| {
        let mut command = home.command(program);
        for variable in ["HOME", "XDG_RUNTIME_DIR", "XDG_DATA_HOME"] {
            command.env(variable, home.path(""));
        }
        command.env("DISPLAY", format!(":{display}")).env_remove("WAYLAND_DISPLAY");
        command
    };
    // With no services to start on demand, so that nothing outlives the test.
    let config = format!(
        r#"<busconfig><listen>unix:path={}</listen><policy context="default"><allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy></busconfig>"#,
        home.path("bus").display()
    );
    let (_bus, bus) = announced(
        in_home("dbus-daemon".as_ref())
            .args(["--nofork", "--print-address", "--config-file"])
            .arg(home.write("bus.xml", config)),
    );
    let desktop = |program: &str| {
        let mut command = in_home(program.as_ref());
        command.env("DBUS_SESSION_BUS_ADDRESS", &bus);
        command
    };
    let password = std::fs::File::open(home.write("password", "keyring password")).unwrap();
    let _keyring = Running::start(
        desktop("gnome-keyring-daemon")
            .args(["--foreground", "--unlock", "--components=secrets"])
            .stdin(password)
            .stdout(Stdio::null()),
    );
    let secrets = || Ran::of(desktop("secret-tool").args(["search", "service", "seqmark-admin"]));
    eventually("the keyring is up", || (secrets().status == Some(0)).then_some(()));

    let xdotool = |line: &str| Ran::of(desktop("xdotool").args(line.split(' '))).ok();
    let start = |url: Option<&str>| {
        let mut app = desktop(program("seqmark-admin").to_str().unwrap());
        url.map(|url| app.args(["--url", url]).env("SEQMARK_TOKEN", ADMIN_TOKEN));
        let app = Running::start(&mut app);
        let window = eventually("the window shows", || {
            let found = Ran::of(desktop("xdotool").args([
                "search",
                "--onlyvisible",
                "--pid",
                &app.0.id().to_string(),
            ]));
            found.out.lines().next().map(String::from)
        });
        xdotool(&format!("windowfocus --sync {window} sleep 2"));
        app
    };
    // Each step waits for a frame or two, as a person would.
    let enter = |text: &str, key: &str| {
        xdotool(&format!("type {text}"));
        xdotool(&format!("sleep 1 key {key} sleep 1"));
    };
    let app = start(None);
    enter(&server.url, "Tab");
    enter(ADMIN_TOKEN, "Return");
    eventually("the keyring has the token", || secrets().out.contains(ADMIN_TOKEN).then_some(()));
    eventually("the connection is saved", || home.path("admin.json").exists().then_some(()));
    assert!(!home.read("admin.json").contains(ADMIN_TOKEN));
    drop(app);

    let other_home = Sandbox::default();
    let other = other_home.serve("");
    for (url, server) in [(None, &server), (Some(&*other.url), &other)] {
        let _app = start(url);
        xdotool("sleep 1 key ctrl+n sleep 2");
        enter("orders", "Return");
        eventually("the sequence is created", || {
            (server.call("GET /v1/sequences/orders", "").status == 200).then_some(())
        });
    }
}

#[test]
fn with_no_display_it_says_so_in_a_sentence() {
    let home = Sandbox::default();
    for display in ["", home.path("gone").to_str().unwrap()] {
        let mut app = home.command(program("seqmark-admin"));
        let ran =
            Ran::of(app.env("DISPLAY", display).env_remove("WAYLAND_DISPLAY").env_remove("WAYLAND_SOCKET"));
        assert!(ran.err.lines().count() == 1 && !ran.err.contains(".rs"), "{ran:?}");
        ran.fails(1, "Seqmark cannot open a display.");
    }
}
