//! An archive as an input. It is judged as the directory that it unpacks to.

use super::collection::{InputPurpose, Inputs};
use super::directory::Directory;
use super::packed::{self, OpenedArchive, Packed};
use super::{deb, image};
use crate::audit::Policy;
use crate::loader::LoaderSystem;
use crate::util::error::Failure;
use crate::util::text::display_path;
use crate::vfs::archive::TopDir;
use crate::vfs::{FileTree, Mount, MountKind, Status};
use anyhow::{Context, Result, bail};
use std::path::Path;
use std::rc::Rc;

/// Adds the programs and libraries of an archive, a Debian package or an image.
pub fn add(inputs: &mut Inputs, path: &Path, policy: &Rc<Policy>) -> Result<()> {
    let name = display_path(path);
    if inputs.purpose != InputPurpose::Judge {
        let problem = format!("{name} is an archive or an image, whose files cannot be changed");
        bail!(Failure::new(problem, "name the files before they are packed"));
    }

    // Record the archive's status, so that the audit notices if the archive changes meanwhile. A
    // metadata error is ignored: a path with a tag, such as `image.tar:v1`, has no metadata, and
    // `packed::open` reports any other failure.
    if let Ok(metadata) = path.metadata()
        && metadata.is_file()
    {
        let files = &inputs.machine_for(policy)?.files;
        files.read_log.record_read(path, &Status::on_disk(path, &metadata));
    }

    let OpenedArchive { real_path, content } =
        packed::open(path, TopDir::Subdirectory, &inputs.image_selector)
            .with_context(|| format!("cannot audit {name}"))?;
    match content {
        Packed::Image(image) => image::add(inputs, &image, policy),
        Packed::Deb(package) => deb::add(inputs, &real_path, package, policy),
        Packed::Files(tree) => add_as_directory(inputs, &real_path, tree, policy),
    }
}

/// Mounts the archive's files as if the archive were a directory, and adds them to the inputs.
fn add_as_directory(
    inputs: &mut Inputs,
    archive: &Path,
    tree: Rc<FileTree>,
    policy: &Rc<Policy>,
) -> Result<()> {
    let base_machine = inputs.machine_for(policy)?;
    let mut storage = base_machine.files.storage.clone();
    storage.mounts.push(Mount::in_place(tree, MountKind::Directory, archive));

    let machine = Rc::new(LoaderSystem::new(storage, base_machine.environment.clone()));
    Directory::packed(archive, policy, machine).add_all_or_entries(inputs)
}
