use cudalink_tests::{Runner, Sandbox, build_cli};
use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;

pub struct Bench {
    pub sandbox: Sandbox,
    cli: PathBuf,
}

impl Bench {
    pub fn new() -> Self {
        Self { sandbox: Sandbox::new(), cli: build_cli(&["--release", "-p", "cargo-cudalink"]) }
    }

    pub fn cudalink(&self, arguments: &[impl AsRef<OsStr>]) -> Command {
        self.tool(&self.cli, arguments)
    }

    pub fn tool(&self, program: impl AsRef<OsStr>, arguments: &[impl AsRef<OsStr>]) -> Command {
        let mut command = self.sandbox.command(program);
        command.args(arguments);
        command
    }
}

/// The seconds that a command takes from start to exit. It must succeed.
pub fn seconds(command: &mut Command) -> f64 {
    let start = Instant::now();
    let status =
        command.stdout(Stdio::null()).stderr(Stdio::null()).status().expect("the command starts");
    let elapsed = start.elapsed().as_secs_f64();
    assert!(
        status.success(),
        "{command:?} failed: {}",
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).run().all()
    );
    elapsed
}

/// The median of each, taking turns so that both meet the same load, after one round to warm up.
pub fn medians(
    rounds: usize,
    mut ours: impl FnMut() -> f64,
    mut peers: impl FnMut() -> f64,
) -> (f64, f64) {
    let (mut ours, mut peers): (Vec<f64>, Vec<f64>) =
        (0..=rounds).map(|_| (ours(), peers())).skip(1).unzip();
    [&mut ours, &mut peers].into_iter().for_each(|times| times.sort_by(f64::total_cmp));
    (ours[rounds / 2], peers[rounds / 2])
}

/// The smallest limit on writable memory, in megabytes, under which it still succeeds.
pub fn heap(command: &Command) -> f64 {
    let fits = |kilobytes: u32| {
        let mut limited = Command::new("sh");
        limited
            .args(["-c", &format!("ulimit -c 0; ulimit -d {kilobytes}; exec \"$@\""), "sh"])
            .arg(command.get_program())
            .args(command.get_args());
        command.get_envs().for_each(|(name, value)| {
            _ = match value {
                Some(value) => limited.env(name, value),
                None => limited.env_remove(name),
            }
        });
        // Printing a backtrace with no memory left can hang.
        limited
            .env("RUST_BACKTRACE", "0")
            .current_dir(command.get_current_dir().unwrap_or(".".as_ref()))
            .run()
            .code
            == Some(0)
    };
    let (mut low, mut high) = (0, 1 << 19);
    while high - low > 64 {
        let middle = (low + high) / 2;
        if fits(middle) { high = middle } else { low = middle }
    }
    f64::from(high) / 1024.0
}

pub fn row(work: &str, peer: &str, (ours, peers): (f64, f64), at_most: f64, heap: &str) {
    let time = |seconds: f64| {
        if seconds < 1.0 { format!("{:.1} ms", seconds * 1e3) } else { format!("{seconds:.2} s") }
    };
    let verdict = if ours / peers <= at_most { "" } else { " MISSED" };
    println!(
        "| {work} | {} | {peer} | {} | {:.3} | {at_most}{verdict} | {heap} |",
        time(ours),
        time(peers),
        ours / peers
    );
}

pub fn compare(
    work: &str,
    mut ours: Command,
    peer: &str,
    mut peers: Command,
    rounds: usize,
    at_most: f64,
) {
    let times = medians(rounds, || seconds(&mut ours), || seconds(&mut peers));
    row(work, peer, times, at_most, &format!("{:.1} MB", heap(&ours)));
}
