//! A directory that the user names: a toolkit, a conda prefix, a venv or a site-packages.

use super::{installed, python, system};
use crate::catalog::{self, LibrarySpec};
use crate::discover::{Installation, Layout, Source};
use crate::error::{Error, Result};
use crate::host::{Host, files};
use crate::text::printable;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The installations in a directory, whatever kind it is.
pub fn under(host: &Host, origin: &str, root: &Path) -> Vec<Installation> {
    if root.join("pyvenv.cfg").is_file() {
        return python::venv(host, origin, root);
    }
    if is_site(host, root) {
        let is_set = root.join(installed::DESCRIPTION).is_file();
        let source = if is_set { Source::Installed } else { Source::Wheel };
        return vec![Installation { source, ..Installation::wheels(host, origin, root) }];
    }
    let mut found = match root.join("conda-meta").is_dir() {
        true => vec![Installation::conda(host, origin, root)],
        false => system::toolkits_in(host, origin, root),
    };
    found.extend(
        python::sites_in(host, root).iter().map(|site| Installation::wheels(host, origin, site)),
    );
    found
}

fn is_site(host: &Host, dir: &Path) -> bool {
    let is_wheels = |name: &String| name.ends_with(".dist-info");
    let has_components =
        || host.list(&dir.join("nvidia")).iter().any(|name| name.starts_with("cu"));
    dir.ends_with("site-packages")
        || dir.ends_with("dist-packages")
        || host.list(dir).iter().any(is_wheels)
        || has_components()
}

/// The installation that a dependency's receipt names.
pub fn reopen(host: &Host, origin: &str, roots: &[PathBuf]) -> Installation {
    match roots {
        [root] if is_site(host, root) => Installation::wheels(host, origin, root),
        [root] if root.join("conda-meta").is_dir() => Installation::conda(host, origin, root),
        _ => Installation::prefix(origin, roots.to_vec()),
    }
}

/// `CUDALINK_ROOT`.
pub fn listed(host: &Host, warnings: &mut Vec<String>) -> Result<Vec<Installation>> {
    const NAME: &str = "CUDALINK_ROOT";
    // One directory with the separator in its name is not a list, and gets its own error later.
    let whole = host.setting_path(NAME).filter(|whole| whole.is_dir());
    let roots = whole.map_or_else(
        || host.split_paths(host.setting(NAME).unwrap_or_default()),
        |whole| vec![whole],
    );
    let mut found = Vec::new();
    for root in &roots {
        check_directory(NAME, root)?;
        let inside = under(host, NAME, root);
        if roots.len() > 1
            && !system::is_split_output(root)
            && inside.iter().all(|installation| is_bare(host, installation))
        {
            warnings.push(format!("{NAME} lists {}, which holds no CUDA library", root.display()));
        }
        found.extend(inside);
    }
    let is_mistaken = |installation: &Installation| {
        let has = |dir: &&str| installation.root().join(dir).exists();
        installation.layout == Layout::Prefix
            && !["bin", "include", "lib", "lib64", "targets"].iter().any(has)
            && is_bare(host, installation)
    };
    if found.iter().all(is_mistaken) {
        let list = host.setting_text(NAME).unwrap_or_default();
        return Err(Error::config(format!(
            "{NAME} names {}, which holds no CUDA library",
            printable(&list)
        ))
        .with_help(
            "point it at a toolkit, a conda prefix, a venv or a site-packages, or unset it",
        ));
    }
    Ok(system::merge_split_outputs(found))
}

fn is_bare(host: &Host, installation: &Installation) -> bool {
    let installation = Arc::new(installation.clone());
    installation.layout == Layout::Prefix
        && catalog::libraries().all(|spec| installation.copies(host, spec).is_empty())
}

fn check_directory(variable: &str, dir: &Path) -> Result<()> {
    let Err(cause) = dir.read_dir() else { return Ok(()) };
    let problem = match dir.read_link() {
        Ok(target) if !dir.exists() => format!("it is a dangling symlink to {}", target.display()),
        _ if cause.kind() == std::io::ErrorKind::NotFound => "it does not exist".to_owned(),
        _ if dir.is_file() => "it is a file, not a directory".to_owned(),
        _ => format!("it cannot be read: {cause}"),
    };
    Err(Error::config(format!(
        "{variable} names {}, but {problem}",
        printable(&dir.to_string_lossy())
    ))
    .with_help(format!("point {variable} at the installation's directory, or unset it")))
}

/// The only installation that a library may come from. torch-sys compiles against `LIBTORCH`.
pub fn deciding(host: &Host, spec: &LibrarySpec) -> Result<Option<Arc<Installation>>> {
    let Some(dir) = (spec.name == "torch").then(|| host.path("LIBTORCH")).flatten() else {
        return Ok(None);
    };
    check_directory("LIBTORCH", &dir)?;
    let site = files::dir_of(&dir);
    Ok(Some(Arc::new(match dir.ends_with("torch") && is_site(host, site) {
        true => Installation::wheels(host, "LIBTORCH", site),
        false => Installation::prefix("LIBTORCH", vec![dir]),
    })))
}
