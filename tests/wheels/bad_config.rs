//! Mistakes get a message that names the cause, and the ways people type get the same result.

use crate::prelude::*;

#[test]
fn mistakes_in_the_table() {
    let project = Sandbox::new().with_venv(&[CUDART_12]).project("lnik = []", "cudart");
    project.build().refuses(101, "Cargo.toml:9: unknown key `lnik`").logs("did you mean `link`?");
    for (table, message) in [
        (r#"link = ["cudnnn"]"#, "did you mean `cudnn`?"),
        ("link = [true]", "`link` must be a string"),
        (r#"link = [{ version = "1" }]"#, "`name` is missing"),
        (r#"link = [{ name = "cudart", statik = true }]"#, "did you mean `static`?"),
        (r#"link = [{ name = "cuda", static = true }]"#, "cannot be static"),
        (r#"cuda-version = "twelve""#, "is not a version requirement"),
        (r#"cuda = 12"#, "did you mean `cuda-version`?"),
        (r#"optional = "yes""#, "must be true or false"),
        (r#"feature = "gpu""#, "unknown feature `gpu`"),
        (r#"rpath = "absolut""#, "did you mean `absolute`?"),
        (r#"driver = "lasy""#, "did you mean `lazy`?"),
    ] {
        project.set_table(table);
        project.cudalink(&["doctor"]).refuses(2, message);
    }
}

#[test]
fn tables_as_people_type_them() {
    let project = Sandbox::new().with_venv(&[CUDART_12]).project("", "cudart");
    for table in [
        r#"link = "cudart""#,
        r#"link = ["libCUDART"]"#,
        "link = [\"cudart>=12\"]\ncuda-version = 12",
        "link = [\" cudart \"]\ncuda-version = 12.9",
    ] {
        project.set_table(table);
        project.cudalink(&["doctor"]).ok().prints("chooses CUDA 12.9");
    }
    project.write(
        "Cargo.toml",
        format!("\u{feff}{}", project.read("Cargo.toml").replace('\n', "\r\n")),
    );
    project.run_bare().ok().prints("cudart 12090");
}

#[test]
fn variables_as_people_type_them() {
    let sandbox = Sandbox::new().with_venv(&[CUDART_12]);
    let doctor = |name: &str, value: &str| {
        sandbox.command(cli()).env(name, value).args(["doctor", "cudart"]).run()
    };
    let venv = text(&sandbox.path("venv")).to_owned();
    for (name, value) in [
        ("CUDALINK_ROOT", ""),
        ("CUDALINK_ROOT", &format!("{venv}/")),
        ("CUDALINK_ROOT", &format!(":{venv}:")),
        ("CUDALINK_ROOT", "venv"),
    ] {
        doctor(name, value).ok().prints("chooses CUDA 12.9");
    }
    for (name, value) in [
        ("CUDALINK_CUDA_VERSION", " 12 "),
        ("CUDALINK_SOURCES", "Conda, Wheels"),
        ("CUDALINK_RPATH", ""),
    ] {
        doctor(name, value).ok().prints("chooses CUDA 12.9");
    }
    doctor("CUDALINK_SOURCES", "whel").refuses(2, "CUDALINK_SOURCES: unknown source `whel`");
    doctor("CUDALINK_CUDA_VERSION", "latest").refuses(2, "CUDALINK_CUDA_VERSION");
}

#[test]
fn a_damaged_installation_loses_with_the_cause() {
    let sandbox = Sandbox::new();
    let library = sandbox.toolkit("cuda", &[CUDART_12]).join("lib64/libcudart.so.12");
    let project = sandbox.with("CUDA_HOME", sandbox.path("cuda")).project(LINK_CUDART, "cudart");
    let whole = fs::read(&library).unwrap();
    write(&library, &whole[..whole.len() / 2]);
    project.build().refuses(101, "libcudart.so.12: it is truncated");
    symlink("gone", &library);
    project.build().refuses(101, "dangling symlink to gone");
    write(&library, [&whole[..18], &[183, 0], &whole[20..]].concat());
    project.build().refuses(101, "built for aarch64");
    project
        .with("VIRTUAL_ENV", sandbox.venv("venv", &[CUDART_13]))
        .run_bare()
        .ok()
        .prints("cudart 13000");
}

#[test]
fn an_unreadable_directory_is_named() {
    let sandbox = Sandbox::new();
    let lib = sandbox.unpack(&[CUDART_12], "cuda/lib", None);
    let is_root = sandbox.command("id").arg("-u").run().stdout.trim() == "0";
    // Root reads everything unless it gives up the right to.
    let run = |arguments: &[&str]| {
        let prefix: &[&str] = if is_root {
            &["setpriv", "--bounding-set=-dac_override,-dac_read_search"]
        } else {
            &["env"]
        };
        sandbox
            .with("CUDA_HOME", sandbox.path("cuda"))
            .command(prefix[0])
            .args(&prefix[1..])
            .arg(cli())
            .args(arguments)
            .run()
    };
    set_mode(&lib, 0o000);
    let (doctor, audit) = (run(&["doctor", "cudart"]), run(&["audit", "cuda"]));
    set_mode(&lib, 0o755);
    doctor.exits(1).prints("cuda/lib: Permission denied");
    audit.refuses(2, "Permission denied");
}

#[test]
fn a_root_without_cuda_is_no_reason_to_fall_back() {
    let sandbox = Sandbox::new();
    let project = sandbox.project("link = [\"cudart\"]\noptional = true", "optional");
    project
        .with("CUDALINK_ROOT", sandbox.path("system"))
        .build()
        .refuses(101, "holds no CUDA library");
    let empty = project.with("CUDALINK_ROOT", sandbox.venv("venv", &[]));
    empty.build().ok().logs("because CUDALINK_ROOT is set");
    empty.cudalink(&["doctor"]).ok();
    empty.with("CUDALINK_REQUIRE", "1").cudalink(&["doctor"]).exits(1);
}

#[test]
fn a_root_may_be_named_through_a_directory_that_goes_away() {
    let sandbox = Sandbox::new();
    sandbox.venv("venv", &[CUDART_12]);
    let program =
        sandbox.with("CUDALINK_ROOT", "../venv").project(LINK_CUDART, "cudart").binary_at("copy");
    fs::remove_dir_all(sandbox.path("app")).unwrap();
    run_bare(&program).ok();
}

#[test]
fn a_second_choice_in_one_script_is_refused() {
    let project = Sandbox::new().with_venv(&[CUDART_12]).project("", "cudart");
    let script = |first: &str| {
        format!(
            r#"fn main() {{ for name in ["{first}", "cudart"] {{ cudalink_build::Config::new().link(name).optional(true).emit().unwrap() }} }}"#
        )
    };
    project.write("build.rs", script("cudart"));
    project.build().exits(101).logs("has linked CUDA already");
    project.write("build.rs", script("nvrtc"));
    project.run_bare().ok().prints("cudart 12090");
}

#[test]
fn a_hint_keeps_to_the_release() {
    let hint = |wheels: &[&str], table: &str| {
        Sandbox::new().with_venv(wheels).project(table, "empty").cudalink(&["doctor"]).exits(1)
    };
    hint(&[CUDART_12_4], r#"link = ["cudart", "cusparse"]"#)
        .prints("'cuda-toolkit[cusparse]==12.4.*'");
    hint(&[], "link = [\"cudart\"]\ncuda-version = \"12.4\"")
        .prints("nvidia-cuda-runtime-cu12==12.4.*");
    let sandbox = Sandbox::new();
    sandbox.venv(".venv", &[CUDART_12]);
    sandbox
        .cudalink(&["doctor", "cudart", "nvrtc"])
        .exits(1)
        .prints("pip --python")
        .prints(".venv install");
    for (name, message) in [
        ("libcudart.so.12", "write `cudart`"),
        ("cudart_static", "`static`"),
        ("cuda >=13", "takes no version"),
    ] {
        Sandbox::new().cudalink(&["doctor", name]).refuses(2, message);
    }
}
