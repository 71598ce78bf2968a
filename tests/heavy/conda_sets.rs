//! Sets from conda-forge, through each of the real tools.

use crate::prelude::*;

const LOCK: &str = "cudalink.lock";

/// A sandbox whose only tool for conda packages is this one.
fn with_only(sandbox: &Sandbox, tool: &str) -> Sandbox {
    let dir = sandbox.path(&format!("only-{tool}"));
    symlink(conda(&[tool]).join("bin").join(tool), &dir.join(tool));
    // mamba would trust only the certificates in its own environment, and not a mirror's.
    let certificates = std::env::var_os("SSL_CERT_FILE").unwrap_or_default();
    sandbox.with("MAMBA_SSL_VERIFY", certificates).with(
        "PATH",
        format!(
            "{}:{}:/usr/bin:/bin",
            text(&dir),
            text(Path::new(env!("CARGO")).parent().unwrap())
        ),
    )
}

#[test]
fn an_old_driver_gets_condas_nvcc_in_every_clone() {
    let table = "min-driver = 550\ngpus = ['sm_70']\nkernels.sources = ['a.cu']";
    let project = bare_machine().project(table, "cudart");
    project.write("a.cu", "#include <cudalink.h>\nCUDALINK_KERNEL nothing() {}");
    project.cudalink(&["install", "--from", "wheels"]).refuses(2, "have no nvcc");
    project.cudalink(&["install"]).ok().logs("Chose CUDA 12.4");
    project.cudalink(&["env", "--write"]).ok();
    assert!(!project.read(LOCK).contains('/'));

    let clone = project.clone_elsewhere();
    clone.cudalink(&["install", "--locked"]).ok().never_says("warning");
    clone.run_bare().ok().prints("cudart 12040");
    clone.cudalink(&["audit", "--deny", "warnings"]).ok();
}

#[test]
#[ignore = "slow: installs one set with each tool"]
fn every_tool_writes_the_same_lock_and_refuses_another_hash() {
    let sandbox = Sandbox::new();
    let project = sandbox.project("link = ['cudart']\ncuda-version = 12.9", "cudart");
    let mut locks = Vec::new();

    for tool in ["mamba", "pixi", "conda"] {
        let sandbox = with_only(&sandbox, tool).with("CUDALINK_HOME", sandbox.path(tool));
        let project = Project { sandbox, ..project.clone() };
        project.cudalink(&["install", "--from", "conda"]).ok();
        let lock = project.read(LOCK);

        project.cudalink(&["uninstall", "1"]).ok();
        let hash = lock.rsplit('"').nth(1).unwrap();
        project.write(LOCK, lock.replace(hash, &"0".repeat(hash.len())));
        project.cudalink(&["install"]).refuses(2, "hash mismatch");
        project.cudalink(&["list"]).ok().prints("No set");

        project.write(LOCK, &lock);
        project.cudalink(&["install", "--locked"]).ok();
        project.run_bare().ok().prints("cudart 12090");
        let shared = project
            .command("find")
            .arg(project.sandbox.path(tool))
            .args(["-type", "f", "-links", "+1"])
            .run();
        assert_eq!(shared.ok().stdout, "", "{tool}");

        fs::remove_file(project.path(LOCK)).unwrap();
        locks.push(lock);
    }
    assert!(locks.iter().all(|lock| *lock == locks[0]), "{locks:#?}");
}

#[test]
fn adding_to_a_set_from_conda_keeps_its_packages() {
    let project = bare_machine().project(LINK_CUDART, "cudart");
    project.cudalink(&["install", "--from", "conda", "--cuda", "12.8"]).ok();
    let first = project.read(LOCK);

    project.cudalink(&["install", "nvrtc"]).ok().logs("Chose CUDA 12.8");
    let second = project.read(LOCK);
    let mut hashes = first.lines().filter(|line| line.starts_with("sha256"));
    assert!(hashes.all(|line| second.contains(line)) && second.contains("cuda-nvrtc"), "{second}");
}

#[test]
fn the_users_pins_do_not_apply_and_the_licences_outlive_the_cache() {
    let sandbox = bare_machine();
    let settings = "pinned_packages: ['cuda-version 11.*']\ncreate_default_packages: [python]";
    let sandbox = sandbox.with("CONDARC", sandbox.write("condarc.yml", settings));
    let project =
        sandbox.with("CONDA_PKGS_DIRS", sandbox.path("cache")).project(LINK_CUDART, "cudart");
    let install = ["install", "--from", "conda", "--cuda", "12.8"];

    project
        .cudalink(&[&install[..], &["--dry-run"]].concat())
        .ok()
        .prints("cuda-cudart 12.8")
        .prints(" MB");
    assert!(!project.path(LOCK).exists());

    project.cudalink(&install).ok().logs("Linking cuda-cudart").never_says("activate");
    assert!(!project.read(LOCK).contains("python"));
    fs::remove_dir_all(sandbox.path("cache")).unwrap();
    project
        .cudalink(&["bundle", "--out=dist"])
        .ok()
        .prints("cuda-cudart_linux-64/LICENSE")
        .never_says("no licence");
}

#[test]
fn a_name_that_is_dropped_takes_its_conda_packages_along() {
    let project = bare_machine().project(LINK_CUDART, "cudart");
    project.cudalink(&["install", "--from", "conda", "--cuda", "12.8"]).ok();
    let first = project.read(LOCK);

    project.cudalink(&["install", "nvjpeg"]).ok();
    project.cudalink(&["install", "--drop", "nvjpeg"]).ok().logs("Fresh");
    assert_eq!(project.read(LOCK), first);
}

#[test]
fn a_mirror_that_is_down_is_an_error_rather_than_a_reason_for_another_release() {
    let sandbox = bare_machine();
    let mirror = index::Index::start(&sandbox);
    sandbox.write("served/conda-forge/noarch/repodata.json", r#"{"packages": {}}"#);

    let settings = format!("channels: ['{}/conda-forge']\nremote_max_retries: 0", mirror.url);
    let sandbox = sandbox.with("CONDARC", sandbox.write("condarc.yml", settings));
    let sandbox = sandbox.with("CONDA_PKGS_DIRS", sandbox.path("cache"));
    for status in [503, 403] {
        mirror.fail("linux-64", status);
        let run = sandbox.cudalink(&["install", "static cufft"]);
        run.refuses(2, "nothing was changed").never_says("Trying");
    }
}

#[test]
fn the_login_in_a_mirrors_url_reaches_the_mirror() {
    let sandbox = bare_machine();
    let mirror = index::Index::start(&sandbox);
    mirror.demand_login();
    let record = |name| {
        format!(
            r#""{name}-12.9-0.tar.bz2": {{"name": "{name}", "version": "12.9", "build": "0", "build_number": 0, "depends": [], "size": 7}}"#
        )
    };
    let packages = ["cuda-version", "libcurand-dev"].map(record).join(", ");
    sandbox.write(
        "served/conda-forge/linux-64/repodata.json",
        format!(r#"{{"packages": {{{packages}}}}}"#),
    );
    sandbox.write("served/conda-forge/noarch/repodata.json", r#"{"packages": {}}"#);

    let settings = format!("channels: ['{}/conda-forge']", mirror.url.replace("//", "//u:p@"));
    let sandbox = sandbox.with("CONDARC", sandbox.write("condarc.yml", settings));
    let sandbox = sandbox.with("CONDA_PKGS_DIRS", sandbox.path("cache"));
    let preview =
        sandbox.cudalink(&["install", "curand", "--from=conda", "--cuda=12", "--dry-run"]);
    preview.ok().prints("libcurand-dev 12.9 (7 B)").never_says("u:p@");
}

const CALLS: &str = r#"unsafe extern "C" {
    fn cufftGetVersion(version: &mut i32) -> i32;
    fn cufftPlan1d(plan: &mut i32, size: i32, kind: i32, batch: i32) -> i32;
    #[cfg(feature = "jpeg")]
    fn nvjpegCreateSimple(handle: &mut usize) -> i32;
}
fn main() {
    let (mut version, mut plan) = (0, 0);
    unsafe { cufftGetVersion(&mut version) };
    unsafe { cufftPlan1d(&mut plan, 8, 0x29, 1) };
    #[cfg(feature = "jpeg")]
    unsafe { nvjpegCreateSimple(&mut 0) };
    println!("cufft {version}");
}"#;

#[test]
fn static_cufft_and_nvjpeg_link_with_or_without_the_shared_runtime() {
    let archives = "{ name = 'cufft', static = true }, { name = 'nvjpeg', static = true }";
    let table = |more: &str| {
        format!("link = [{more}{archives}]\n[features]\ndefault = ['jpeg']\njpeg = []")
    };
    let project = bare_machine().project(&table(""), "empty");
    project.write("src/main.rs", CALLS);

    project.cudalink(&["install"]).ok().logs("have no static cufft");
    project.run_bare().ok().prints("cufft 1");
    dynamic_section(&project.binary()).never_says("libcu").never_says("libnv");

    project.set_table(&table("'cudart', "));
    project.run_bare().ok().prints("cufft 1");
    dynamic_section(&project.binary()).prints("libcudart.so").never_says("libcufft");
    project.cudalink(&["audit"]).ok();
}

#[test]
fn static_cufft_of_cuda_13_gets_a_device_link() {
    let sandbox = Sandbox::new();
    let prefix = sandbox.path("conda");
    link_tree(&conda(&["libcufft-static", "cuda-version=13.1", "cuda-nvcc-impl"]), &prefix);
    let culibos = wheel("nvidia-cuda-culibos==13.1.115").join("nvidia/cu13/lib/libculibos.a");
    link_tree(&culibos, &prefix.join(CONDA_LIB).join("libculibos.a"));

    let table = "link = [{ name = 'cufft', static = true }]\n[features]\njpeg = []";
    let project = sandbox.with("CUDALINK_ROOT", &prefix).project(table, "empty");
    project.write("src/main.rs", CALLS);
    project.run_bare().ok().prints("cufft 121");

    fs::remove_file(prefix.join("bin/nvcc")).unwrap();
    project.build().fails().logs("lacks nvcc, which must link the GPU code of static cufft");
}
