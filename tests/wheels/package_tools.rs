//! The real uv and pip, with the user's settings, and with an index that misbehaves.

use crate::prelude::*;
use cudalink_tests::index::{Hashes, Index};
use cudalink_tests::stand_ins;

const LOCK: &str = "cudalink.lock";

const UV: &str = "uv";
const OLD_PIP: &str = "pip==23.2.1";
/// The first pip that resolves without downloading.
const NEW_PIP: &str = "pip==25.3";

/// Runs a check once with each of some tools. The project's tools have no index yet, and the index
/// has CUDA 12.9 and 13.0.
fn with_each_tool(tools: &[&str], check: impl Fn(&str, &Project, &Index)) {
    for &tool in tools {
        let mut sandbox = Sandbox::new().with_callers_path();
        if tool == UV {
            sandbox = sandbox.with_on_path(&wheel(UV).join("bin"));
        } else {
            sandbox.script("no-uv/uv", "exit 127");
            sandbox = sandbox.with_on_path(&sandbox.path("no-uv")).with("PYTHONPATH", wheel(tool));
        }
        for name in ["UV_CACHE_DIR", "PIP_CACHE_DIR", "XDG_CONFIG_HOME"] {
            sandbox = sandbox.with(name, sandbox.path(name));
        }
        for name in
            ["PIP_FIND_LINKS", "PIP_INDEX_URL", "UV_DEFAULT_INDEX", "UV_FIND_LINKS", "UV_INDEX_URL"]
        {
            sandbox = sandbox.with(name, "");
        }

        let index = Index::start(&sandbox);
        index.publish(&stand_ins::CUDART_12);
        index.publish(&stand_ins::CUDART_13);
        let sandbox = sandbox.with("PIP_RETRIES", "0").with("UV_HTTP_RETRIES", "0");
        eprintln!("with {tool}");
        check(tool, &sandbox.project(LINK_CUDART, "cudart"), &index);
    }
}

fn using(project: &Project, index: &Index) -> Project {
    let url = format!("{}/simple", index.url);
    project.with("UV_DEFAULT_INDEX", &url).with("PIP_INDEX_URL", &url)
}

#[test]
fn an_index_that_is_down_changes_nothing_and_one_that_lacks_a_release_gives_another() {
    with_each_tool(&[UV, OLD_PIP], |_, project, index| {
        let project = using(project, index).with("UV_NO_CACHE", "1");
        project.sandbox.cudalink(&["install", "cudart", "--cuda=12.9"]).ok();

        for status in [503, 403] {
            index.fail("cu12", status);
            project.cudalink(&["install"]).refuses(2, "nothing was changed").never_says("Trying");
            assert!(!project.path(LOCK).exists());
        }
        index.fail("cu12", 404);
        project.cudalink(&["install"]).ok().logs("Trying").logs("Chose CUDA 13.0");
    });
}

#[test]
fn a_second_index_that_is_down_is_not_passed_over() {
    with_each_tool(&[UV, NEW_PIP], |_, project, index| {
        let second = format!("{}/second", index.url);
        let project =
            using(project, index).with("UV_INDEX", &second).with("PIP_EXTRA_INDEX_URL", &second);

        index.fail("second", 502);
        project.cudalink(&["install"]).refuses(2, "nothing was changed").logs("502");
        index.fail("second", 404);
        project.cudalink(&["install"]).ok();
    });
}

#[test]
fn an_index_without_hashes_gives_the_same_lock() {
    with_each_tool(&[UV, NEW_PIP], |_, project, index| {
        let project = using(project, index).with("UV_NO_CACHE", "1");
        project.cudalink(&["install"]).ok();
        let lock = project.read(LOCK);

        // uv hashes a wheel by itself only if the index tells no hash of any kind.
        for hashes in [Hashes::Absent, Hashes::Sha512] {
            index.tell(hashes);
            fs::remove_file(project.path(LOCK)).unwrap();
            fs::remove_dir_all(project.sandbox.path("home")).unwrap();
            project.cudalink(&["install"]).ok();
            assert_eq!(project.read(LOCK), lock);
        }
    });
}

#[test]
fn settings_for_an_index_apply_and_those_for_a_python_project_do_not() {
    with_each_tool(&[UV, OLD_PIP], |_, project, index| {
        index.demand_login();
        let (sandbox, url) = (&project.sandbox, format!("{}/simple", index.url));
        let constraints = sandbox.write("constraints.txt", "nvidia-cuda-runtime==1");

        project.write(
            "pyproject.toml",
            format!(
                "\u{feff}[project]\r\nname = 'a'\nversion = '0'\n\
                 [tool.uv]\nconstraint-dependencies = ['pillow>=10']\n\
                 override-dependencies = ['nvidia-cuda-runtime==1']\nexclude-newer = '2001-01-01'\n\
                 [tool.uv.pip]\noutput-file = 'out.txt'\nall-extras = true\nprefix = 'elsewhere'\n\
                 [[tool.uv.index]]\nname = 'corp'\nurl = '{url}'\ndefault = true"
            ),
        );
        project.write(".python-version", "system");
        sandbox.write(
            "XDG_CONFIG_HOME/uv/uv.toml",
            "required-version = '==0.1'\n[pip]\nno-deps = true",
        );
        let with_login = url.replace("//", "//u:p@");
        let for_pip = format!(
            "[global]\nindex-url = {with_login}\nquiet = 1\n[install]\nuser = true\nno-deps = true"
        );
        sandbox.write("XDG_CONFIG_HOME/pip/pip.conf", for_pip);

        let mut project =
            project.with("UV_INDEX_CORP_USERNAME", "u").with("UV_INDEX_CORP_PASSWORD", "p");
        for (name, value) in [
            ("UV_CONSTRAINT", text(&constraints)),
            ("UV_PYTHON", "2.1"),
            ("UV_RESOLUTION", "lowest"),
            ("PIP_CONSTRAINT", text(&constraints)),
            ("PIP_VERBOSE", "2"),
            ("PIP_PREFIX", "elsewhere"),
            ("PIP_REQUIRE_HASHES", "1"),
            ("PIP_REQUIRE_VIRTUALENV", "1"),
        ] {
            project = project.with(name, value);
        }

        project.cudalink(&["install"]).ok().logs("Chose CUDA 13.0").never_says("u:p@");
        assert!(!project.path("out.txt").exists() && !project.path("elsewhere").exists());
    });
}

#[test]
fn a_mirror_that_only_pip_knows_of_is_used_beside_uv() {
    with_each_tool(&[UV], |_, project, index| {
        let project = project.with("PIP_INDEX_URL", format!("{}/simple", index.url));
        project.cudalink(&["install"]).ok().logs("Chose CUDA 13.0");
        assert!(project.read(LOCK).contains("py3-none-any"));
    });
}

#[test]
fn a_dry_run_names_the_packages_and_writes_nothing() {
    with_each_tool(&[UV, OLD_PIP, NEW_PIP], |tool, project, index| {
        let project = using(project, index);
        let before = project.read("Cargo.lock");
        let preview = project.cudalink(&["install", "--dry-run"]).ok().prints("Would record");
        preview.prints(if tool == OLD_PIP { "newest wheels for" } else { "runtime 13.0.96" });
        assert!(!project.path(LOCK).exists() && !project.sandbox.path("home/sets").exists());
        assert_eq!(project.read("Cargo.lock"), before);

        project.cudalink(&["install"]).ok();
        project.cudalink(&["install", "--dry-run"]).ok().prints("Would download nothing");

        let clone = project.with("CUDALINK_HOME", project.sandbox.path("empty"));
        let json = clone.cudalink(&["install", "-n", "--message-format=json"]).ok().json();
        assert_eq!(json["downloads"][1]["version"], "13.0.96");
        assert_eq!(json["locks"], false);
    });
}

#[test]
fn a_dry_run_tells_the_size_where_the_index_does() {
    let sandbox = Sandbox::new().with_callers_path().with_on_path(&wheel("uv").join("bin"));
    let preview = sandbox.cudalink(&["install", "cublas", "--cuda=12.6", "--dry-run"]).ok();
    preview.prints("nvidia-cublas-cu12 12.6").prints(" MB)");
}
