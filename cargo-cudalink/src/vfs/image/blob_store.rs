//! Reading the files that an image is made of.

use super::digests::DigestCheck;
use crate::util::error::Failure;
use crate::util::limits::IMAGE_MANIFEST_BYTES;
use crate::vfs::{Extent, FileTree, Storage};
use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

/// The file in which `docker save` lists the images that it wrote.
pub(super) const DOCKER_MANIFEST: &str = "manifest.json";

/// The archive or directory that holds the manifests, configurations and layers of some images.
#[derive(Debug)]
pub struct BlobStore {
    /// The path of the archive or directory.
    pub path: PathBuf,
    storage: Storage,
}

/// One file of a [`BlobStore`], with what a manifest says about the file.
#[derive(Clone, Debug, PartialEq)]
pub struct Blob {
    /// The file's relative path in the store.
    pub name: String,
    pub size: Option<u64>,
    /// The hash of the content, such as `sha256:4f4f…`.
    pub digest: Option<String>,
}

impl Blob {
    /// Refers to a file whose size is unknown. `docker save` and crane name some files after their
    /// digests, as in `4f4f….json`.
    pub fn named(name: &str) -> Self {
        let stem = name.trim_end_matches(".json").rsplit(['/', ':']).next().unwrap_or_default();
        let is_digest = stem.len() == 64 && stem.bytes().all(|byte| byte.is_ascii_hexdigit());
        Self {
            name: name.to_owned(),
            size: None,
            digest: is_digest.then(|| format!("sha256:{stem}")),
        }
    }

    /// Fails if the blob has a digest, and `content` does not match it.
    pub fn verify(&self, content: &Extent) -> Result<()> {
        match self.digest.as_ref().and_then(|digest| DigestCheck::new(&self.name, digest)) {
            Some(check) => check.verify(content),
            None => Ok(()),
        }
    }
}

impl BlobStore {
    /// Makes a store that reads from a directory on the disk.
    pub fn from_dir(path: &Path) -> Self {
        Self { path: path.to_owned(), storage: Storage::default() }
    }

    /// Makes a store that reads from `tree`, which holds the files of the archive at `path`.
    /// Symlinks are resolved inside the archive.
    pub fn from_archive(path: &Path, tree: Rc<FileTree>) -> Self {
        Self { path: path.to_owned(), storage: Storage::from_root_tree(tree, path) }
    }

    /// Whether the archive or directory holds images rather than ordinary files.
    pub fn holds_images(&self) -> bool {
        self.is_oci_layout() || self.has_docker_manifest()
    }

    /// Whether the store has a `manifest.json` that lists layers. The name alone proves nothing,
    /// because many programs have a `manifest.json` of their own.
    fn has_docker_manifest(&self) -> bool {
        #[derive(Deserialize)]
        struct EntryWithLayers {
            #[serde(rename = "Layers")]
            _layers: IgnoredAny,
        }

        let manifest = self.read_json::<Vec<EntryWithLayers>>(&Blob::named(DOCKER_MANIFEST));
        manifest.is_ok_and(|entries| !entries.is_empty())
    }

    /// Whether the store has the file that marks the OCI's image layout.
    pub(super) fn is_oci_layout(&self) -> bool {
        self.has("oci-layout")
    }

    /// Whether the store has a file at the relative path `name`.
    pub(super) fn has(&self, name: &str) -> bool {
        let resolved = self.storage.resolve(&self.path.join(name));
        resolved.is_ok_and(|path| self.storage.status(&path).is_ok())
    }

    /// Opens a blob, and checks its size. The digest is not checked.
    pub(super) fn open(&self, blob: &Blob) -> Result<Extent> {
        let Blob { name, size, .. } = blob;
        ensure!(stays_inside_store(name), "`{name}` would escape the image");

        let extent = self
            .storage
            .resolve(&self.path.join(name))
            .and_then(|path| self.storage.content(&path))
            .with_context(|| format!("cannot read {name}"))
            .with_context(Failure::damaged)?;

        match size {
            Some(size) if *size != extent.len => {
                let problem = anyhow!("{name} has {} bytes, and should have {size}", extent.len);
                Err(problem.context(Failure::damaged()))
            }
            _ => Ok(extent),
        }
    }

    /// Parses a manifest or a configuration, after checking its size and digest.
    pub(super) fn read_json<T: DeserializeOwned>(&self, blob: &Blob) -> Result<T> {
        let extent = self.open(blob)?;
        ensure!(extent.len <= IMAGE_MANIFEST_BYTES, "{} is too large for a manifest", blob.name);
        blob.verify(&extent)?;

        serde_json::from_slice(&extent.map()?)
            .with_context(|| format!("cannot read {}", blob.name))
            .with_context(Failure::damaged)
    }
}

/// Whether a path is relative and has no `..`.
fn stays_inside_store(path: &str) -> bool {
    Path::new(path)
        .components()
        .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}
