//! Starting and stopping a server of this account's own.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use seqmark_core::Code;

use crate::surroundings::Surroundings;

const START_TIMEOUT: Duration = Duration::from_secs(30);

/// A server that the app started. It goes on running unless it is stopped.
pub struct Launched {
    child: Child,
    pub url: String,
}

/// Why no server was started.
pub enum Unstarted {
    /// There is no store at this place.
    NoStore(String),
    /// There was one, which this machine has drawn from.
    Lost,
    Failed(String),
}

/// Makes the store that [`Launched::start`] would serve.
pub fn make_store(program: &Path, around: &Surroundings) -> Result<(), Unstarted> {
    let ran = Command::new(program).arg("init").envs(around.variables()).output();
    let ran = ran.map_err(|error| cannot_run(program, &error))?;
    let cause = String::from_utf8_lossy(&ran.stderr);
    match ran.status.success() {
        true => Ok(()),
        false if cause.contains(Code::StoreRewound.as_str()) => Err(Unstarted::Lost),
        false => Err(Unstarted::Failed(format!("No store was made: {}", cause.trim()))),
    }
}

fn cannot_run(program: &Path, error: &std::io::Error) -> Unstarted {
    Unstarted::Failed(format!("Cannot run {}: {error}.", program.display()))
}

impl Launched {
    pub fn start(program: &Path, around: &Surroundings) -> Result<Launched, Unstarted> {
        let Surroundings { data_folder, server_address: listen, .. } = around;
        let log = data_folder.join("serve.log");
        let mut command = Command::new(program);
        // Its log is how we learn that it is up, and its saved token is how we get in.
        command
            .args(["serve", "--no-create", "--listen", listen])
            .envs(around.variables())
            .env_remove("SEQMARK_LOG")
            .env_remove("SEQMARK_ADMIN_TOKEN");
        // Ctrl-C in the app's terminal is not meant for the server.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let spawned = fs::create_dir_all(data_folder)
            .and_then(|()| File::create(&log))
            .and_then(|file| command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(file).spawn());
        let mut child = spawned.map_err(|error| cannot_run(program, &error))?;
        let began = Instant::now();
        loop {
            let has_ended = !matches!(child.try_wait(), Ok(None));
            let text = fs::read_to_string(&log).unwrap_or_default();
            if let Some((url, _)) =
                text.split_once("listening on ").and_then(|(_, rest)| rest.split_once(" store="))
            {
                return Ok(Launched { child, url: url.into() });
            }
            if has_ended || began.elapsed() > START_TIMEOUT {
                Launched { child, url: String::new() }.stop();
                let last = text.lines().last().unwrap_or("it said nothing.");
                let missing =
                    last.split_once("there is no store at ").and_then(|(_, rest)| rest.split_once("; check"));
                return Err(match missing {
                    Some((place, _)) => Unstarted::NoStore(place.into()),
                    None => Unstarted::Failed(format!("The server did not start: {last}")),
                });
            }
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    pub fn is_running(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    /// Asks it to finish its requests and stop, and waits until it has.
    pub fn stop(mut self) {
        if self.is_running() {
            // Each fails only if it has ended meanwhile.
            #[cfg(unix)]
            let _ = rustix::process::kill_process(
                rustix::process::Pid::from_child(&self.child),
                rustix::process::Signal::TERM,
            );
            #[cfg(not(unix))]
            let _ = self.child.kill();
            let _ = self.child.wait();
        }
    }
}
