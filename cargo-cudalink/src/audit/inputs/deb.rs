//! A Debian package as an input. It is judged as installed on this machine or in the sysroot.

use super::collection::Inputs;
use super::directory::Directory;
use crate::audit::{DebRequirements, Policy};
use crate::loader::{CacheSource, Files, LoaderSystem};
use crate::util::error::Failure;
use crate::util::text::display_path;
use crate::vfs::archive::deb::Deb;
use crate::vfs::{Content, FileTree, Mount, MountKind, Node, NodeId, Rights};
use anyhow::{Result, bail};
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// Adds the programs and libraries of `deb`, which was read from `path`.
pub fn add(inputs: &mut Inputs, path: &Path, deb: Deb, policy: &Rc<Policy>) -> Result<()> {
    let base_machine = inputs.machine_for(policy)?;
    let base_files = &base_machine.files;
    if cfg!(windows) && base_files.sysroot().is_none() {
        bail!(Failure::new(
            format!("cannot audit {}: Windows cannot have it installed", display_path(path)),
            "pass `--sysroot` with an image of the system that it is for"
        ));
    }

    let root = base_files.rooted("/".as_ref());
    let tree = Rc::new(installed_tree(&deb.files, base_files, &root));
    let members = member_paths(&tree, &root);

    let mut storage = base_files.storage.clone();
    let source = path.to_owned();
    storage.mounts.push(Mount { tree, kind: MountKind::Package, source, top: root.clone() });
    let mut machine = LoaderSystem::new(storage, base_machine.environment.clone());
    if deb.runs_ldconfig {
        machine.environment.cache = CacheSource::Ldconfig { extra_dirs: Vec::new() };
    }

    let mut package = Directory::packed(path, policy, Rc::new(machine));
    package.deb = Some(Rc::new(DebRequirements::resolve(&deb.dependencies, base_files)));

    if inputs.entries.is_empty() {
        package.add_members(inputs, &members)
    } else {
        package.add_entries(inputs, &root)
    }
}

/// Returns a tree of the package's files at the paths where dpkg would install them on `machine`.
/// dpkg follows existing symlinks to directories, so `/lib/libfoo.so` may become
/// `/usr/lib/libfoo.so`.
fn installed_tree(package: &FileTree, machine: &Files, root: &Path) -> FileTree {
    let mut installed = FileTree::default();
    let mut pending = vec![(FileTree::ROOT, root.to_owned(), Rights::USUAL)];

    while let Some((dir_in_package, path, rights)) = pending.pop() {
        let real_path = machine.real(&path);
        let installed_dir = make_dir(&mut installed, machine, root, &real_path, rights);

        for (name, id) in package.children(dir_in_package) {
            let node = package.node(id);
            if node.is_dir() {
                pending.push((id, real_path.join(name), node.rights));
            } else {
                installed.insert(installed_dir, name, node.clone());
            }
        }
    }
    installed
}

/// Creates `dir` and its parents in `tree`, whose top directory has the path `root`. A directory
/// that exists on `machine` keeps its permissions, and any other directory gets `new_rights`.
fn make_dir(
    tree: &mut FileTree,
    machine: &Files,
    root: &Path,
    dir: &Path,
    new_rights: Rights,
) -> NodeId {
    let mut id = FileTree::ROOT;
    let mut path = root.to_owned();

    for name in dir.strip_prefix(root).unwrap_or(dir) {
        path.push(name);
        id = tree.child(id, name).unwrap_or_else(|| {
            let rights = machine.status(&path).map_or(new_rights, |status| status.rights);
            tree.insert(id, name, Node::new(Content::Dir, rights))
        });
    }
    id
}

/// Lists the installed paths of everything in `tree` but its directories.
fn member_paths(tree: &FileTree, root: &Path) -> Vec<PathBuf> {
    tree.walk()
        .filter(|(_, id)| !tree.node(*id).is_dir())
        .map(|(path, _)| root.join(path))
        .collect()
}
