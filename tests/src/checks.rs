//! Checks that tests of several tiers make, each on its own installation.

use crate::packages::CUDART_12;
use crate::{Project, Run, Runner, SITE, Sandbox, cli, run_bare, text};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// A directory name that every shell must quote.
pub const ODD_NAME: &str = "it's a \"$(venv)\" \\ é";

/// The output of `readelf -d`.
pub fn dynamic_section(file: &Path) -> Run {
    Command::new("readelf").arg("-d").arg(file).run().ok()
}

/// Whether this machine has a driver of its own, which changes what some programs print.
pub fn has_driver() -> bool {
    Command::new("/sbin/ldconfig").arg("-p").run().stdout.contains("libcuda.so.1")
}

/// The root of the installation that a build would take the runtime from.
pub fn chosen(sandbox: &Sandbox) -> PathBuf {
    let doctor = sandbox.cudalink(&["doctor", "cudart", "--message-format=json"]).ok().json();
    doctor["choices"][0]["chosen"]["root"].as_str().unwrap().into()
}

/// Runs the command with ten seconds of processor time and 256 MB of memory.
pub fn capped(sandbox: &Sandbox, arguments: &[&str]) -> Run {
    let script = "ulimit -t 10; ulimit -d 262144; exec \"$@\"";
    sandbox.command("sh").args(["-c", script, "sh", text(cli())]).args(arguments).run()
}

/// A command that file modes apply to, even where the tests run as root.
pub fn without_privileges(sandbox: &Sandbox, program: &Path) -> Command {
    if sandbox.command("id").arg("-u").run().ok().stdout.trim() != "0" {
        return sandbox.command(program);
    }
    let mut command = sandbox.command("setpriv");
    command.args(["--bounding-set=-all", "--inh-caps=-all", text(program)]);
    command
}

/// A shell with root's rights, which takes its script as one more argument.
pub fn root_shell(sandbox: &Sandbox) -> Command {
    let is_root = sandbox.command("id").arg("-u").run().ok().stdout.trim() == "0";
    let mut command = sandbox.command(if is_root { "env" } else { "sudo" });
    command.args(["sh", "-ec"]);
    command
}

/// Has a shell read the settings of `env` from `settings.ps1`. `script` must print `CUDALINK_ROOT`.
pub fn round_trips(format: &str, shell: &[&str], script: &str) {
    let sandbox = Sandbox::new();
    let sandbox =
        sandbox.with_callers_path().with("VIRTUAL_ENV", sandbox.venv(ODD_NAME, &[CUDART_12]));
    sandbox.write("settings.ps1", sandbox.cudalink(&["env", "--format", format]).ok().stdout);

    let printed = sandbox.command(shell[0]).args(&shell[1..]).arg(script).run().ok().stdout;
    assert_eq!(printed.trim_end(), text(&sandbox.path(ODD_NAME).join(SITE)));
}

/// Bundles a project, moves the bundle, deletes the directory `source`, and runs the program.
pub fn run_elsewhere(project: &Project, source: &str) -> Run {
    let sandbox = &project.sandbox;
    let (dist, moved) = (sandbox.path("dist"), sandbox.path("moved, far"));
    project
        .cudalink(&["bundle", "--out", text(&dist)])
        .ok()
        .prints("B  bin/")
        .never_says("no licence text");
    fs::rename(dist, &moved).unwrap();
    fs::remove_dir_all(sandbox.path(source)).unwrap();

    sandbox.audit(&moved, &["--portable"]).is_clean();
    for entry in moved.join("lib").read_dir().unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        let never_shipped = ["libc.so", "libm.so", "ld-linux", "libcuda.so"];
        assert!(!never_shipped.iter().any(|start| name.starts_with(start)), "{name}");
    }

    let program = moved.join("bin").read_dir().unwrap().next().unwrap().unwrap().path();
    run_bare(&program).ok()
}

/// A program that links the driver must get the machine's own, and never the stub it was linked to.
pub fn assert_links_without_a_driver(sandbox: &Sandbox) {
    let project = sandbox.project(r#"link = ["cuda"]"#, "driver");
    dynamic_section(&project.linked_by_gnu_ld(&[])).prints("[libcuda.so.1]");
    dynamic_section(&project.binary()).prints("[libcuda.so.1]").never_says("RPATH");

    let runs = [project.run_bare(), project.cargo(&["run"])];
    let audit = project.audit(&[]).is_clean();
    if has_driver() {
        for run in runs {
            run.ok().prints("driver status 0");
        }
        audit.loads("libcuda.so.1", "/".as_ref());
    } else {
        for run in runs {
            run.exits(127).logs("libcuda.so.1: cannot open");
        }
        audit.has("note[missing-library]", "cannot start without it");
    }
}
