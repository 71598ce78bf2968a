//! Linkers besides GNU ld and lld, which the other tests use.

use crate::prelude::*;

/// Checks each way to link NVRTC, which cannot find its builtins by itself. `build` returns the
/// program of a project.
fn check_each_way(sandbox: &Sandbox, build: impl Fn(&Project) -> PathBuf) {
    for (table, program) in [
        ("link = [\"nvrtc\"]\ndriver = \"lazy\"", "nvrtc"),
        // Nothing calls the driver, so the program must not need it.
        ("link = [\"cuda\"]\nload = [\"nvrtc\"]", "open_nvrtc"),
        ("link = [\"nvrtc\"]\nlazy = true", "nvrtc"),
    ] {
        let own = sandbox.project(table, program);
        let dependent = dependent_of(&sys_crate(sandbox, table, program));
        for project in [own, dependent] {
            let binary = build(&project);
            run_bare(&binary).ok().prints("nvrtc status 0");
            let audit = sandbox.audit(&binary, &["--deny", "warnings"]).passes();
            audit.loads("libnvrtc-builtins", &sandbox.path("venv"));
        }
    }
}

/// A program whose two crates chose different CUDA majors.
fn with_two_majors(sandbox: &Sandbox) -> Project {
    let sites = [CUDART_12, CUDART_13].map(|runtime| text(&wheel(runtime)).to_owned());
    let sandbox = sandbox.with("CUDALINK_ROOT", sites.join(":"));
    let sys = sys_crate(&sandbox, &format!("{LINK_CUDART}\ncuda-version = 13"), "cudart");

    let dependency = format!("[dependencies]\n{} = {{ path = \"../sys\" }}", sys.name);
    let program =
        sandbox.project(&format!("{LINK_CUDART}\ncuda-version = 12\n{dependency}"), "empty");
    program.write("src/main.rs", "fn main() { sys::run() }");
    program
}

#[test]
fn mold() {
    check_each_way(&Sandbox::new().with_venv(&[NVRTC_13, CUDART_13]), |project| {
        let binary = project.artifacts(&["rustc", "--", "-Clink-arg=-fuse-ld=mold"]).remove(0);
        project.command("readelf").args(["-p", ".comment"]).arg(&binary).run().prints("mold");
        binary
    });
    with_two_majors(&Sandbox::new())
        .cargo(&["rustc", "--", "-Clink-arg=-fuse-ld=mold"])
        .refuses(101, "two crates differ in their CUDA major");
}

#[test]
#[ignore = "slow: fetches zig, which first builds its own libraries"]
fn zig() {
    let tools = wheel_with_dependencies("cargo-zigbuild");
    let sandbox = Sandbox::new()
        .with_venv(&[NVRTC_13, CUDART_13])
        .with_on_path(&tools.join("bin"))
        .with("CARGO_ZIGBUILD_ZIG_PATH", tools.join("ziglang/zig"))
        .with("XDG_CACHE_HOME", cache().join("zig"));

    check_each_way(&sandbox, |project| {
        project.artifacts(&["zigbuild", "--target", "x86_64-unknown-linux-gnu.2.28"]).remove(0)
    });

    let with_nvcc = sandbox.with("CUDALINK_ROOT", sandbox.site("with-nvcc", &NVCC_13));
    let project = kernels(&with_nvcc, "sources = [\"k.cu\"]", &[NOTHING], LAUNCH_NOTHING);
    let built = project.artifacts(&["zigbuild", "--target", "x86_64-unknown-linux-gnu.2.28"]);
    run_bare(&built[0]).ok().prints("cuda ");

    let untouched = Project::bare(&sandbox, "untouched", "").apart();
    untouched.write("src/main.rs", CALLS_CUDART);
    let target = "x86_64-unknown-linux-gnu";
    untouched
        .cudalink(&["exec", "--", "cargo", "zigbuild", "--target", &format!("{target}.2.17")])
        .ok();
    let program = sandbox.path(&format!("target/{target}/debug/{}", untouched.name));
    run_bare(&program).ok().prints("13000");
    sandbox.audit(&program, &["--glibc=2.17"]).is_clean();

    with_two_majors(&sandbox)
        .cargo(&["zigbuild", "--target", "x86_64-unknown-linux-gnu.2.28"])
        .refuses(101, "two crates differ in their CUDA major");
}
