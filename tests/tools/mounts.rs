//! What a container or a virtual machine shows of itself, staged in a mount namespace.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::FileExt;
use std::process::{Command, Stdio};

use seqmark_tests::{ADMIN_TOKEN, Ran, Running, Sandbox, program};

const BLOCK_IDS: i64 = 100_000_000;
/// Far more than a pipe holds.
const LINES_MAX: usize = 500_000;

/// A command that runs after some mounts, which nobody else sees.
fn after(home: &Sandbox, mounts: &str, command: &Command) -> Command {
    let mut within = home.command("unshare");
    within.args(["--map-root-user", "--mount", "sh", "-ec", &format!("{mounts}; exec \"$@\""), "sh"]);
    within.arg(command.get_program()).args(command.get_args());
    within.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    within
}

/// A draw of `a` from a file, by the command and by each package.
fn each_draw(home: &Sandbox, store: &str) -> [Command; 3] {
    let (mut node, mut python) = (home.node("once.js"), home.python());
    node.args([store, "a"]);
    python.args(["-c", "import seqmark, sys; print(seqmark.open(sys.argv[1]).next('a'))", store]);
    [home.seqmark(&format!("next a --store {store}")), node, python]
}

#[test]
fn a_volume_serves_wherever_it_is_mounted_and_its_file_alone_does_not() {
    let home = Sandbox::default();
    home.run("create a --store volume/ids.db").ok();
    let mut ids = 1..;
    for place in ["data", "other"] {
        let mounts = format!("mkdir -p {place}; mount --bind volume {place}");
        for draw in each_draw(&home, &format!("{place}/ids.db")) {
            assert_eq!(Ran::of(&mut after(&home, &mounts, &draw)).ok().parse().ok(), ids.next());
        }
    }
    for draw in each_draw(&home, "alone.db") {
        Ran::of(&mut after(&home, "touch alone.db; mount --bind volume/ids.db alone.db", &draw))
            .fails(1, "mount its folder instead");
    }
}

#[test]
fn the_packages_and_the_command_agree_on_what_is_a_copy_or_a_link() {
    for maker in 0..3 {
        let home = Sandbox::default();
        let node = "import { open, sqlite } from 'seqmark'; await (await open(sqlite(process.argv[1], { create: true }))).create('a')";
        let python = "import seqmark; seqmark.open('ids.db', create=True).create('a')";
        match maker {
            0 => home.run("create a --store ids.db"),
            1 => Ran::of(
                Command::new("node")
                    .current_dir(seqmark_tests::prepared("SEQMARK_TEST_NODE"))
                    .args(["--input-type=module", "-e", node])
                    .arg(home.path("ids.db")),
            ),
            _ => Ran::of(home.python().args(["-c", python])),
        }
        .ok();
        for place in 0..3 {
            let draw = |store: &str| Ran::of(&mut each_draw(&home, store)[place]);
            let (copy, link) = (format!("copy-{place}.db"), format!("link-{place}.db"));
            fs::copy(home.path("ids.db"), home.path(&copy)).unwrap();
            fs::hard_link(home.path("ids.db"), home.path(&link)).unwrap();
            draw(&copy).fails(1, "its file is a copy");
            draw(&link).fails(1, "is a hard link");
            assert_eq!(draw("ids.db").ok(), (place + 1).to_string());
        }
    }
}

/// Each device, with its flags, and the place of the word that a resumed snapshot changes.
const DEVICES: [(&str, u32, u64); 3] = [("vmclock0", 1 << 8, 104), ("vmclock0", 0, 16), ("sysgenid", 0, 0)];
const OWN_DEVICES: &str = "touch dev/null; mount --bind /dev/null dev/null; mount --rbind dev /dev";

fn with_device(name: &str, flags: u32) -> (Sandbox, File) {
    let home = Sandbox::default();
    home.run(&format!("create a --block-size {BLOCK_IDS}")).ok();
    fs::create_dir(home.path("dev")).unwrap();
    let device = File::create(home.path(&format!("dev/{name}"))).unwrap();
    device.set_len(4_096).and_then(|()| device.write_all_at(&flags.to_le_bytes(), 24)).unwrap();
    (home, device)
}

#[test]
fn a_server_drops_its_block_when_a_snapshot_is_resumed() {
    for (name, flags, word) in DEVICES {
        let (home, device) = with_device(name, flags);
        let mut serve = home.seqmark("serve --listen 127.0.0.1:0");
        let server =
            home.serve_by(&mut after(&home, OWN_DEVICES, serve.env("SEQMARK_ADMIN_TOKEN", ADMIN_TOKEN)));
        assert_eq!([server.next("a"), server.next("a")], [1, 2]);
        device.write_all_at(&[1], word).unwrap();
        assert_eq!([server.next("a"), server.next("a")], [BLOCK_IDS + 1, BLOCK_IDS + 2], "{name}");
    }
}

#[test]
fn so_does_each_library() {
    for (name, flags, word) in DEVICES {
        // Java cannot ask `sysgenid` without waiting for it.
        for library in 0..if name.contains("sysgenid") { 4 } else { 5 } {
            let (home, device) = with_device(name, flags);
            let mut drawer = match library {
                0 => home.command(program("draw-forever")),
                1 => home.node("draw.js"),
                2 => home.python_on("draw.py"),
                3 => home.driver("go"),
                _ => home.driver("java"),
            };
            let mut drawer = after(&home, OWN_DEVICES, drawer.args(["seqmark.db", "a"]));
            let mut drawer = Running::start(drawer.stdout(Stdio::piped()));
            let lines = BufReader::new(drawer.0.stdout.take().unwrap()).lines();
            let mut ids = lines.map(|line| line.unwrap().parse::<i64>().unwrap());
            assert!(ids.by_ref().take(1_000).eq(1..=1_000), "{library}");
            device.write_all_at(&[1], word).unwrap();
            let later: Vec<_> = ids.take(LINES_MAX).skip_while(|id| *id <= BLOCK_IDS).take(2).collect();
            assert_eq!(later, [BLOCK_IDS + 1, BLOCK_IDS + 2], "{name} in library {library}");
        }
    }
}
