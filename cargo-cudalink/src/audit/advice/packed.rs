//! Advice for a file in an archive, a package or an image. Nobody can change such a file in place,
//! so the advice is about how to pack it.

use super::copies;
use crate::audit::case::Case;
use crate::audit::finding::Finding;
use crate::audit::vendor::is_in_catalog;
use crate::helper::catalog::without_so_version;
use crate::helper::host::FileSource;
use crate::helper::util::files::{dir_of, name_of, with_slashes};
use crate::helper::util::text::shell_word;
use crate::loader::ld_cache::{self, LdCache};
use crate::loader::{Environment, ObjectId, Request, ldconfig};
use crate::util::text::{display_path, os_string, relative_path_in_one_tree};
use crate::vfs::{Mount, MountKind};
use itertools::Itertools;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

/// The advice that cures most faults of an archive.
pub const PACK_A_BUNDLE: &str = "pack the output of `cargo cudalink bundle`";

/// Lists the directories of a mount that have the library `name`, with any version after `.so`.
pub fn dirs_with(mount: &Mount, name: &str) -> Vec<PathBuf> {
    let unversioned = without_so_version(name);
    mount
        .tree
        .walk()
        .filter(|(path, _)| without_so_version(&name_of(path)) == unversioned)
        .map(|(path, _)| mount.top.join(dir_of(&path)))
        .unique()
        .collect()
}

/// Finds the directory of a copy of the requested library that is packed with the artifact.
pub fn dir_of_packed_copy(case: &Case<'_>, request: &Request) -> Option<PathBuf> {
    let dirs = dirs_with(case.subject.mount()?, &name_of(request.name.as_ref()));
    Some(dir_of(&copies::find(case, request, &dirs)?).to_owned())
}

/// Whether the stored `/etc/ld.so.cache` leads to a file for the library called `name`.
pub fn is_in_stored_cache(case: &Case<'_>, name: &OsStr) -> bool {
    let files = case.process.files();
    let cache = LdCache::read(files, ldconfig::CACHE.as_ref());
    let Some((cache, program)) = cache.zip(case.process.root().elf()) else { return false };

    let path = cache.lookup(name.as_encoded_bytes(), ld_cache::flags_for(program), || &[]);
    path.is_some_and(|path| files.is_file(&files.rooted(os_string(path).as_ref())))
}

/// Returns the help for a missing library that is packed with the artifact, in `dir`.
pub fn help_with_copy(case: &Case<'_>, mount: &Mount, dir: &Path) -> String {
    let dir_in_mount = dir.strip_prefix(&mount.top).unwrap_or(dir);
    let installed_dir = with_slashes(&Path::new("/").join(dir_in_mount));

    match mount.kind {
        MountKind::Root => {
            let files = case.process.files();
            let has_config = files.exists(&files.rooted(ldconfig::CONFIG.as_ref()));
            let config = if has_config { "/etc/ld.so.conf.d" } else { ldconfig::CONFIG };
            let add_to_path =
                how_to_extend_library_path(case.process.environment(), &installed_dir);
            format!(
                "in the Dockerfile, have {config} list that directory and then run `ldconfig`, or {add_to_path}"
            )
        }
        MountKind::Package => format!(
            "{}, or list that directory in /etc/ld.so.conf.d and trigger ldconfig",
            link_with_rpath(&installed_dir)
        ),
        MountKind::Directory => {
            // Both directories are in the mount, so a relative path exists.
            let origin = case.process.objects[ObjectId::ROOT].origin();
            let relative = relative_path_in_one_tree(origin, dir).unwrap_or_default();
            let rpath = format!("$ORIGIN/{}", with_slashes(&relative));
            format!("{}, or {PACK_A_BUNDLE}", link_with_rpath(&rpath))
        }
    }
}

/// Says how to put `dir` on a container's library path. `ENV` may be of no use if a script has
/// changed that variable.
fn how_to_extend_library_path(environment: &Environment, dir: &str) -> String {
    const VARIABLE: &str = "LD_LIBRARY_PATH";
    let images_value = environment.container_variables.as_ref().and_then(|all| all.get(VARIABLE));

    if environment.variable(VARIABLE)
        != images_value.map(String::as_str).filter(|value| !value.is_empty())
    {
        format!("add {dir} where the start script sets {VARIABLE}")
    } else if environment.variable(VARIABLE).is_some() {
        format!("add `ENV {VARIABLE}=\"{dir}:${VARIABLE}\"`")
    } else {
        format!("add `ENV {VARIABLE}=\"{dir}\"`")
    }
}

fn link_with_rpath(rpath: &str) -> String {
    format!("link with `{}`", shell_word(&format!("-Wl,--disable-new-dtags,-rpath,{rpath}")))
}

/// Returns the help for a missing library that is not packed with the artifact.
pub fn help_without_copy(mount: &Mount, name: &str) -> String {
    match mount.kind {
        MountKind::Root if is_in_catalog(name) => {
            "copy the output of `cargo cudalink bundle` into the image, or start from one of \
             NVIDIA's that has the library"
                .to_owned()
        }
        MountKind::Root => "install the package that has it in the image, or copy in the output \
                            of `cargo cudalink bundle --sysroot BASE_IMAGE`"
            .to_owned(),
        MountKind::Package => format!("depend on the package that has it, or {PACK_A_BUNDLE}"),
        MountKind::Directory => PACK_A_BUNDLE.to_owned(),
    }
}

/// Rewrites paths such as `image.tar/bin/app` in a finding's help as `/bin/app`, which is the path
/// that a Dockerfile or packaging script would use. If there is such a path, the help also gets the
/// prefix "where image.tar is built, ".
pub fn name_files_as_packed(mount: &Mount, finding: &mut Finding) {
    let source = display_path(&mount.source);
    let shown_prefix = format!("{source}/");
    if !finding.help.contains(&shown_prefix) {
        return;
    }

    // The help may have the mount's full path, or its path from the working directory.
    let full_prefix = format!("{}/", with_slashes(&mount.source));
    let new_prefix = if mount.kind == MountKind::Directory { "" } else { "/" };
    let help = finding.help.replace(&full_prefix, new_prefix).replace(&shown_prefix, new_prefix);
    finding.help = format!("where {source} is built, {help}");
}
