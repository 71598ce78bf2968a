//! Wheels: the site-packages directories of Python environments, found without running Python.

use super::activated;
use crate::discover::Installation;
use crate::host::{Host, files};
use crate::text::push_unique;
use std::path::{Path, PathBuf};

/// pip's isolated build environment, then the interpreter that pyo3 builds for, then the active venv.
pub fn active(host: &Host) -> Vec<Installation> {
    let mut found = Vec::new();
    for entry in host.path_list("PYTHONPATH") {
        // pip lists `pip-build-env-*/site`, and installs into the directories beside it.
        let build_env =
            entry.ancestors().take(5).find(|dir| files::name_of(dir).starts_with("pip-build-env-"));
        let sites = match build_env {
            Some(dir) => ["overlay", "normal"]
                .iter()
                .flat_map(|part| sites_in(host, &dir.join(part)))
                .collect(),
            None => Vec::from_iter(host.is_dir(&entry.join("nvidia")).then_some(entry)),
        };
        found.extend(sites.iter().map(|site| Installation::wheels(host, "PYTHONPATH", site)));
    }
    if let Some(python) = host.var("PYO3_PYTHON").map(Path::new) {
        let is_bare_name = python.components().count() == 1;
        let path = if is_bare_name {
            host.on_path(&python.to_string_lossy())
        } else {
            host.path("PYO3_PYTHON")
        };
        found.extend(path.iter().flat_map(|path| of_interpreter(host, "PYO3_PYTHON", path)));
    }
    found.extend(host.path("VIRTUAL_ENV").iter().flat_map(|dir| venv(host, "VIRTUAL_ENV", dir)));
    activated(found)
}

pub fn on_path(host: &Host) -> Vec<Installation> {
    let python = host.on_path("python3").or_else(|| host.on_path("python"));
    python.map(|python| of_interpreter(host, "python on PATH", &python)).unwrap_or_default()
}

pub fn venv(host: &Host, origin: &str, dir: &Path) -> Vec<Installation> {
    let mut sites = sites_in(host, dir);
    let settings = host.read_text(&dir.join("pyvenv.cfg")).unwrap_or_default();
    let setting = |key: &str| {
        settings
            .lines()
            .filter_map(|line| line.split_once('='))
            .find(|(name, _)| name.trim() == key)
            .map(|(_, value)| value.trim())
    };
    if let (Some("true"), Some(home)) = (setting("include-system-site-packages"), setting("home")) {
        sites.extend(global_sites(host, &Path::new(home).join("python3")));
    }
    if sites.is_empty() {
        // It stays a candidate, so that the report says what became of it.
        sites.push(dir.to_owned());
    }
    sites.iter().map(|site| Installation::wheels(host, origin, site)).collect()
}

/// The site-packages directories of a prefix.
pub fn sites_in(host: &Host, prefix: &Path) -> Vec<PathBuf> {
    let versions =
        ["lib", "lib64"].iter().flat_map(|lib| host.versioned(&prefix.join(lib), "python"));
    let unix = versions.flat_map(|(_, dir)| [dir.join("site-packages"), dir.join("dist-packages")]);
    let mut real = Vec::new();
    let mut is_new = |site: &PathBuf| {
        let before = real.len();
        push_unique(&mut real, files::real(site));
        real.len() > before
    };
    unix.chain([prefix.join("Lib").join("site-packages")])
        .filter(|site| site.is_dir() && is_new(site))
        .collect()
}

fn of_interpreter(host: &Host, origin: &str, python: &Path) -> Vec<Installation> {
    let python = behind_shim(host, python).unwrap_or_else(|| python.to_owned());
    match python.ancestors().skip(1).take(2).find(|dir| dir.join("pyvenv.cfg").is_file()) {
        Some(dir) => venv(host, origin, dir),
        None => global_sites(host, &python)
            .iter()
            .map(|site| Installation::wheels(host, origin, site))
            .collect(),
    }
}

/// Only a shim knows which interpreter it stands for.
fn behind_shim(host: &Host, python: &Path) -> Option<PathBuf> {
    if !files::dir_of(python).ends_with("shims") {
        return None;
    }
    host.var("PYENV_VERSION");
    host.watch(&host.project_dir.join(".python-version"));
    let output = host
        .command(python)
        .args(["-I", "-c", "import sys; print(sys.executable)"])
        .output()
        .ok()?;
    let answer = PathBuf::from(String::from_utf8(output.stdout).ok()?.trim_end());
    answer.is_file().then_some(answer)
}

/// The user's site-packages and the system's, for an interpreter outside any venv.
fn global_sites(host: &Host, python: &Path) -> Vec<PathBuf> {
    let python = files::real(python);
    let bin = files::dir_of(&python);
    let prefix = if bin.ends_with("bin") { files::dir_of(bin) } else { bin };
    let mut system = sites_in(host, &prefix.join("local"));
    system.extend(sites_in(host, prefix));
    let in_name = files::name_of(&python).strip_prefix("python").and_then(crate::Version::leading);
    let of_site = |site: &PathBuf| {
        files::name_of(files::dir_of(site)).strip_prefix("python").and_then(crate::Version::leading)
    };
    let version = in_name
        .into_iter()
        .chain(system.iter().filter_map(of_site))
        .find(|version| version.minor().is_some());
    system.retain(|site| {
        of_site(site).is_none_or(|own| own.minor().is_none() || Some(own) == version)
    });

    let base = host.path("PYTHONUSERBASE").or_else(|| Some(host.home()?.join(".local")));
    let unix = base
        .zip(version)
        .map(|(base, version)| base.join(format!("lib/python{version}/site-packages")));
    let windows = || {
        Some(host.path("APPDATA")?.join("Python").join(prefix.file_name()?).join("site-packages"))
    };
    let user = if cfg!(windows) { windows() } else { unix };
    user.filter(|site| host.var("PYTHONNOUSERSITE").is_none() && host.is_dir(site))
        .into_iter()
        .chain(system)
        .collect()
}
