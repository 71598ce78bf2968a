//! Toolkits that `.pc` files describe. Their names carry the version (`cudart-13.2.pc`), so the
//! pkg-config program could not be asked for them by name.

use super::system;
use crate::Version;
use crate::catalog;
use crate::discover::Installation;
use crate::host::{Host, files};
use crate::text::push_unique;

use std::path::{Path, PathBuf};

pub fn described(host: &Host) -> Vec<Installation> {
    let list = |name| host.setting(name).map(|list| host.split_paths(list));
    let defaults = || {
        let multiarch = format!("usr/lib/{}", host.target.multiarch());
        let parents =
            ["usr/local/lib", "usr/local/share", &multiarch, "usr/lib64", "usr/lib", "usr/share"];
        parents.iter().map(|parent| host.system_path(parent).join("pkgconfig")).collect()
    };
    let mut found = Vec::new();
    for dirs in [
        list("PKG_CONFIG_PATH").unwrap_or_default(),
        list("PKG_CONFIG_LIBDIR").unwrap_or_else(defaults),
    ] {
        // Each directory's files of one release make one installation.
        for dir in dirs {
            let mut described: Vec<_> = host
                .list(&dir)
                .iter()
                .filter_map(|name| Some((release_of(name)?, dir.join(name))))
                .collect();
            described.sort_by(|a, b| b.cmp(a));
            for release in described.chunk_by(|a, b| a.0 == b.0) {
                let mut roots = Vec::new();
                release
                    .iter()
                    .flat_map(|(_, file)| roots_in(host, file))
                    .for_each(|root| push_unique(&mut roots, root));
                found
                    .extend((!roots.is_empty()).then(|| Installation::prefix("pkg-config", roots)));
            }
        }
    }
    system::merge_split_outputs(found)
}

/// `Some` for the file of a catalog library, with the release in its name if there is one.
fn release_of(file_name: &str) -> Option<Option<Version>> {
    let stem = file_name.strip_suffix(".pc")?;
    let versioned = stem
        .rsplit_once('-')
        .and_then(|(name, version)| Some((name, Some(Version::exact(version)?))));
    let (name, release) = versioned.unwrap_or((stem, None));
    catalog::by_name(name).map(|_| release)
}

fn roots_in(host: &Host, file: &Path) -> Vec<PathBuf> {
    let text = host.read_text(file).unwrap_or_default();
    let mut variables =
        vec![("pcfiledir".to_owned(), files::dir_of(file).to_string_lossy().into_owned())];
    let mut dirs = Vec::new();
    for line in text.lines().map(str::trim).filter(|line| !line.starts_with('#')) {
        let Some(at) = line.find(['=', ':']) else { continue };
        let substitute = |value: String, (name, known): &(String, String)| {
            value.replace(&format!("${{{name}}}"), known)
        };
        let value = variables.iter().fold(line[at + 1..].trim().to_owned(), substitute);
        match line[..at].trim() {
            _ if value.len() > 4096 => {}
            "Libs" | "Cflags" => dirs.extend(
                value
                    .split_whitespace()
                    .filter_map(|flag| flag.strip_prefix("-L").or(flag.strip_prefix("-I")))
                    .map(str::to_owned),
            ),
            name => {
                dirs.extend(
                    matches!(name, "libdir" | "includedir").then(|| value.replace("\\ ", " ")),
                );
                variables.push((name.to_owned(), value));
            }
        }
    }
    let sysroot =
        host.setting_path("PKG_CONFIG_SYSROOT_DIR").unwrap_or_else(|| host.system_path(""));
    let in_sysroot = |dir: &String| {
        if Path::new(dir).starts_with(&sysroot) {
            dir.into()
        } else {
            sysroot.join(dir.trim_start_matches('/'))
        }
    };
    dirs.iter()
        .map(in_sysroot)
        .filter(|dir| dir.is_dir())
        .map(|dir| toolkit_of(&files::real(&dir)))
        .collect()
}

/// The toolkit's root above one of its usual directories, so that nvcc is found too.
fn toolkit_of(dir: &Path) -> PathBuf {
    let is_usual =
        |dir: &Path| matches!(&*files::name_of(dir), "lib" | "lib64" | "include" | "stubs");
    let root = dir.ancestors().find(|dir| !is_usual(dir)).unwrap_or(dir);
    let targets = files::dir_of(root);
    if targets.ends_with("targets") { files::dir_of(targets) } else { root }.to_owned()
}
