//! Listing the images in a [`BlobStore`], which may hold several tags, each for several platforms.
//!
//! The formats are in the [OCI's image specification] and in [Docker's].
//!
//! [OCI's image specification]: https://github.com/opencontainers/image-spec
//! [Docker's]: https://github.com/moby/docker-image-spec/blob/main/spec.md

use super::blob_store::{Blob, BlobStore, DOCKER_MANIFEST};
use super::config::ImageConfig;
use crate::util::limits::IMAGE_MANIFESTS;
use anyhow::{Result, ensure};
use serde::Deserialize;
use serde::de::IgnoredAny;
use std::collections::BTreeMap;

/// The file that lists the manifests of an OCI layout.
const TOP_INDEX: &str = "index.json";

/// The annotations in which containerd and the OCI keep an image's name.
const NAME_ANNOTATIONS: [&str; 2] =
    ["io.containerd.image.name", "org.opencontainers.image.ref.name"];

/// The platforms of signatures and attestations, which are stored like images. `/` is an empty
/// operating system with an empty architecture.
const NON_IMAGE_PLATFORMS: [&str; 2] = ["/", "unknown/unknown"];

/// An image as its manifest and configuration describe it, before its layers are read.
#[derive(Debug)]
pub struct ListedImage {
    /// The image's names, such as `docker.io/library/app:v1`.
    pub names: Vec<String>,
    /// The operating system and the architecture, such as `linux/amd64`.
    pub platform: String,
    pub config: ImageConfig,
    /// The file that `config` was read from.
    pub config_blob: Blob,
    /// The layers, lowest first.
    pub layers: Vec<Blob>,
    /// The digest of each layer's uncompressed content.
    pub diff_ids: Vec<String>,
    /// Whether the store has the files of all layers.
    pub has_all_layers: bool,
    /// The name of the multi-platform index that lists the image, if there is one.
    index: Option<String>,
}

/// An OCI index, which has `manifests`, or the manifest of one image, which has the other fields.
#[derive(Debug, Deserialize)]
struct OciManifest {
    manifests: Option<Vec<Descriptor>>,
    config: Option<Descriptor>,
    layers: Option<Vec<Descriptor>>,
}

/// A reference from an OCI manifest to a blob.
#[derive(Debug, Deserialize)]
struct Descriptor {
    digest: String,
    size: Option<u64>,
    annotations: Option<BTreeMap<String, String>>,
    platform: Option<IgnoredAny>,
}

/// A manifest that is still to be read, with what the indexes above it say.
#[derive(Debug)]
struct PendingManifest {
    blob: Blob,
    names: Vec<String>,
    index: Option<String>,
}

/// One entry of the `manifest.json` of `docker save`.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct SavedImage {
    config: String,
    repo_tags: Option<Vec<String>>,
    layers: Vec<String>,
}

/// The content of an image's configuration blob.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct ImageConfigFile {
    os: String,
    architecture: String,
    config: Option<ImageConfig>,
    rootfs: RootFs,
}

#[derive(Debug, Default, Deserialize)]
struct RootFs {
    diff_ids: Option<Vec<String>>,
}

impl Descriptor {
    /// Returns the blob that the descriptor refers to. `sha256:4f4f` is in `blobs/sha256/4f4f`.
    fn blob(&self) -> Blob {
        let name = format!("blobs/{}", self.digest.replacen(':', "/", 1));
        Blob { name, size: self.size, digest: Some(self.digest.clone()) }
    }

    /// Returns the image names in the descriptor's annotations.
    fn names(&self) -> Vec<String> {
        let Some(annotations) = &self.annotations else { return Vec::new() };
        NAME_ANNOTATIONS.iter().filter_map(|key| annotations.get(*key)).cloned().collect()
    }
}

impl ListedImage {
    /// Reads `config_blob`, and describes the image that has this configuration and `layers`.
    fn load(
        store: &BlobStore,
        names: Vec<String>,
        config_blob: Blob,
        layers: Vec<Blob>,
    ) -> Result<Self> {
        let ImageConfigFile { os, architecture, config, rootfs } = store.read_json(&config_blob)?;
        Ok(Self {
            names,
            platform: format!("{os}/{architecture}"),
            config: config.unwrap_or_default(),
            config_blob,
            has_all_layers: layers.iter().all(|layer| store.has(&layer.name)),
            index: None,
            layers,
            diff_ids: rootfs.diff_ids.unwrap_or_default(),
        })
    }

    /// Whether two entries for one platform describe the same image, perhaps under different names
    /// or with different compressions. Of several that one index lists, [engines take the first].
    ///
    /// [engines take the first]: https://github.com/opencontainers/image-spec/blob/main/image-index.md
    pub fn is_form_of(&self, other: &Self) -> bool {
        let has_same_files = self.layers == other.layers || !self.diff_ids.is_empty();
        (self.config_blob == other.config_blob && has_same_files)
            || (self.index.is_some() && self.index == other.index)
    }
}

/// Lists the images in `store`.
pub fn list_images(store: &BlobStore) -> Result<Vec<ListedImage>> {
    let mut images =
        if store.is_oci_layout() { list_oci_layout(store)? } else { list_docker_save(store)? };
    images.retain(|image| !NON_IMAGE_PLATFORMS.contains(&image.platform.as_str()));
    Ok(images)
}

fn list_docker_save(store: &BlobStore) -> Result<Vec<ListedImage>> {
    let saved_images: Vec<SavedImage> = store.read_json(&Blob::named(DOCKER_MANIFEST))?;
    check_manifest_count(saved_images.len())?;

    let mut images = Vec::new();
    for SavedImage { config, repo_tags, layers } in saved_images {
        let names = repo_tags.unwrap_or_default();
        let layers = layers.iter().map(|name| Blob::named(name)).collect();
        images.push(ListedImage::load(store, names, Blob::named(&config), layers)?);
    }
    Ok(images)
}

/// Lists the images of an OCI layout, by following nested indexes down to the images' manifests. An
/// image gets the names from every descriptor between `index.json` and its manifest.
fn list_oci_layout(store: &BlobStore) -> Result<Vec<ListedImage>> {
    let mut images = Vec::new();
    let top = PendingManifest { blob: Blob::named(TOP_INDEX), names: Vec::new(), index: None };
    let mut pending = vec![top];
    let mut manifest_count = 0;

    while let Some(PendingManifest { blob, names, index }) = pending.pop() {
        let OciManifest { manifests, config, layers } = store.read_json(&blob)?;
        let mut children = manifests.unwrap_or_default();
        manifest_count += children.len();
        check_manifest_count(manifest_count)?;

        // The top index lists an archive's images, unless its entries name their platforms.
        let is_nested = blob.name != TOP_INDEX;
        if is_nested || children.iter().all(|child| child.platform.is_some()) {
            drop_platforms_not_pulled(store, &mut children);
        }
        for child in children.iter().rev() {
            pending.push(PendingManifest {
                blob: child.blob(),
                names: [names.clone(), child.names()].concat(),
                index: is_nested.then(|| blob.name.clone()),
            });
        }

        if let Some(config) = config {
            let layers = layers.iter().flatten().map(Descriptor::blob).collect();
            images.push(ListedImage {
                index,
                ..ListedImage::load(store, names, config.blob(), layers)?
            });
        }
    }
    Ok(images)
}

/// Removes the descriptors of the images that the store lacks. `docker save` and containerd write
/// an index of all platforms, but include only the images that were pulled. If none was, the list is
/// left as it is, so that reading it reports the damage.
fn drop_platforms_not_pulled(store: &BlobStore, manifests: &mut Vec<Descriptor>) {
    if manifests.iter().any(|manifest| is_pulled(store, manifest)) {
        manifests.retain(|manifest| is_pulled(store, manifest));
    }
}

/// Whether the store has a manifest and its configuration. A manifest that cannot be read counts as
/// pulled, so that the error is reported when it is read again.
fn is_pulled(store: &BlobStore, manifest: &Descriptor) -> bool {
    let blob = manifest.blob();
    store.has(&blob.name)
        && match store.read_json(&blob) {
            Ok(OciManifest { config: Some(config), .. }) => store.has(&config.blob().name),
            Ok(_) | Err(_) => true,
        }
}

fn check_manifest_count(count: usize) -> Result<()> {
    ensure!(count <= IMAGE_MANIFESTS, "it has more than {IMAGE_MANIFESTS} manifests");
    Ok(())
}
