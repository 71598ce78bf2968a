//! What `cargo cudalink build` adds to a build that has nothing to do.

use crate::measure::{Bench, medians, row_of_difference, seconds};
use cudalink_tests::other_crates::bare_machine;
use cudalink_tests::{Project, Runner};

const AT_MOST_SECONDS: f64 = 0.150;

pub fn run(bench: &Bench) {
    for (name, work) in [("ggml", "Second build, CMake crate"), ("cubecl", "Second build, cubecl")]
    {
        let project = Project::client(&bare_machine(), name).apart();
        let mut ours = project.command(&bench.cli);
        ours.arg("build").run().ok();

        // Cargo alone needs the same variables, or it would build again. Only a build gets exactly
        // those, so a script that prints them takes cargo's name.
        project.sandbox.script("printer/cargo", "env -0");
        let printer = project.sandbox.path("printer/cargo");
        let variables =
            project.command(&bench.cli).args(["exec", "--"]).arg(printer).arg("build").run().ok();
        let mut cargo = project.command(env!("CARGO"));
        cargo.envs(variables.stdout.split('\0').filter_map(|entry| entry.split_once('=')));
        cargo.arg("build").run().ok().never_says("Compiling");

        let times = medians(21, || seconds(&mut ours), || seconds(&mut cargo));
        row_of_difference(work, "cargo", times, AT_MOST_SECONDS);
    }
}
