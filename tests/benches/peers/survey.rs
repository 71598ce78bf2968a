//! The audit of every library in the real Python packages, each beside `ldd -r`.

use crate::measure::{Bench, medians};
use cudalink_tests::packages::wheels_for_python;
use cudalink_tests::{python_packages, text};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

pub const COLUMNS: &[&str] =
    &["Libraries", "Count", "Median ratio", "Slower than `ldd -r`", "The slowest"];

/// The times for one library, in seconds.
struct Timing {
    library: PathBuf,
    /// The audit's time, less the program's start-up.
    ours: f64,
    ldd: f64,
    /// Whether `ldd` finds every library. If not, it stops early, where the audit reads Python code.
    resolves: bool,
}

pub fn run(bench: &Bench) {
    let mut start = bench.cudalink(&["--version"]);
    let (start_up, _) = medians(51, || seconds_to_any_end(&mut start), || 0.0);

    let sites = python_packages::ALL
        .iter()
        .map(|package| wheels_for_python(package.python, package.requirements));
    let libraries: Vec<PathBuf> = sites.flat_map(|site| libraries_below(&site)).collect();
    let timings: Vec<Timing> =
        libraries.into_iter().map(|library| time(bench, library, start_up)).collect();

    let (whole, lacking): (Vec<&Timing>, Vec<&Timing>) =
        timings.iter().partition(|timing| timing.resolves);
    print_row("`ldd` finds all that they link", whole);
    print_row("`ldd` does not", lacking);
}

fn time(bench: &Bench, library: PathBuf, start_up: f64) -> Timing {
    let mut audit = bench.cudalink(&["audit", text(&library)]);
    let mut ldd = bench.tool("ldd", &["-r", text(&library)]);
    let resolves = !String::from_utf8_lossy(&ldd.output().unwrap().stdout).contains("not found");

    let (ours, ldd) =
        medians(3, || seconds_to_any_end(&mut audit), || seconds_to_any_end(&mut ldd));
    Timing { library, ours: ours - start_up, ldd, resolves }
}

/// The seconds that a command takes. It may fail, as some of the libraries cannot load.
fn seconds_to_any_end(command: &mut Command) -> f64 {
    let start = Instant::now();
    command.stdout(Stdio::null()).stderr(Stdio::null()).status().expect("the command starts");
    start.elapsed().as_secs_f64()
}

fn libraries_below(dir: &Path) -> Vec<PathBuf> {
    let mut libraries = Vec::new();
    for entry in fs::read_dir(dir).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        if entry.file_type().unwrap().is_dir() {
            libraries.extend(libraries_below(&entry.path()));
        } else if name.ends_with(".so") || name.contains(".so.") {
            libraries.push(entry.path());
        }
    }
    libraries
}

fn print_row(kind: &str, mut timings: Vec<&Timing>) {
    timings.sort_by(|left, right| (left.ours / left.ldd).total_cmp(&(right.ours / right.ldd)));
    let median = timings[timings.len() / 2];
    let slower = timings.iter().filter(|timing| timing.ours > timing.ldd).count();
    let slowest = timings.iter().max_by(|left, right| left.ours.total_cmp(&right.ours)).unwrap();

    println!(
        "| {kind} | {} | {:.2} | {slower}{} | {}, {:.0} ms |",
        timings.len(),
        median.ours / median.ldd,
        if slower == 0 { "" } else { " MISSED" },
        slowest.library.file_name().unwrap().display(),
        slowest.ours * 1e3
    );
}
