//! One image, with its layers stacked into the file system that its containers see.

use super::blob_store::BlobStore;
use super::config::ImageConfig;
use super::layers::{self, StackedLayers};
use super::manifests::list_images;
use super::selector::{ImageSelector, PickedImage, image_platform};
use super::users::Accounts;
use crate::helper::util::files::dir_of;
use crate::helper::util::platform::Arch;
use crate::vfs::{FileTree, NodeId, Storage};
use anyhow::Result;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// A container image whose layers have been read.
#[derive(Debug)]
pub struct Image {
    /// The archive or directory that holds the image. The image's files appear below this path.
    pub path: PathBuf,
    pub tree: Rc<FileTree>,
    pub config: ImageConfig,
    /// The operating system and the architecture, such as `linux/amd64`.
    pub platform: String,
    /// The large files of all layers, including those that later layers delete or replace.
    pub large_files: Vec<(PathBuf, NodeId)>,
    /// The other platforms that the archive has this image for. This is empty if the user chose the
    /// platform.
    pub other_platforms: Vec<String>,
    accounts: Accounts,
}

impl Image {
    /// Reads the image in `store` that `selector` picks.
    pub fn read(store: &BlobStore, selector: &ImageSelector) -> Result<Self> {
        let PickedImage { image, other_platforms } = selector.pick(list_images(store)?)?;
        let StackedLayers { tree, large_files } =
            layers::stack(store, &image, selector.skips_digests)?;
        let tree = Rc::new(tree);
        let accounts = Accounts::read(&Storage::from_root_tree(tree.clone(), &store.path))?;

        Ok(Self {
            path: store.path.clone(),
            tree,
            config: image.config,
            platform: image.platform,
            large_files,
            other_platforms,
            accounts,
        })
    }

    /// Removes the file at `path`, which is a real path below [`Self::path`]. No [`Storage`] of the
    /// image may exist meanwhile.
    pub fn remove_file(&mut self, path: &Path) {
        let tree = Rc::get_mut(&mut self.tree).expect("the image's files are not in use");
        if let Ok(relative) = path.strip_prefix(&self.path)
            && let Some((dir, name)) = tree.find(dir_of(relative)).zip(relative.file_name())
        {
            tree.start_layer();
            tree.remove_from_lower_layers(dir, name);
        }
    }

    /// Returns the architecture that the image is labelled with, or `None` if CUDA does not support
    /// that architecture.
    pub fn arch(&self) -> Option<Arch> {
        [Arch::X86_64, Arch::Aarch64, Arch::Ppc64le]
            .into_iter()
            .find(|arch| image_platform(&format!("{}-linux", arch.name())) == self.platform)
    }

    /// Returns the reason why the `User` of the image's configuration cannot be looked up in the
    /// image's `/etc/passwd` and `/etc/group`, or `None` if the lookup succeeds.
    pub fn user_problem(&self) -> Option<String> {
        self.accounts.look_up(self.config.user()).err()
    }

    /// Returns the image's files with the permissions of `user`, which defaults to the `User` of
    /// the image's configuration. If the user cannot be looked up, no permissions are checked, as
    /// for root.
    pub fn storage_as(&self, user: Option<&str>) -> Storage {
        let user = self.accounts.look_up(user.unwrap_or(self.config.user())).ok();
        Storage { user, ..self.storage_as_root() }
    }

    /// Returns the image's files with no permission checks.
    pub fn storage_as_root(&self) -> Storage {
        Storage::from_root_tree(self.tree.clone(), &self.path)
    }
}
