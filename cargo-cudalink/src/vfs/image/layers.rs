//! Stacking an image's layers into one tree. See [`layer.md`] of the OCI's image specification.
//!
//! [`layer.md`]: https://github.com/opencontainers/image-spec/blob/main/layer.md

use super::blob_store::{Blob, BlobStore};
use super::digests::DigestCheck;
use super::manifests::ListedImage;
use crate::util::limits::IMAGE_LAYERS;
use crate::util::text::os_string;
use crate::vfs::archive::{ArchiveEntry, ArchiveReader, TreeBuilder};
use crate::vfs::{Extent, FileTree, NodeId};
use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use std::cmp::Reverse;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{iter, thread};

/// The name prefix of a *whiteout*, an entry that deletes files of lower layers. The entry
/// `.wh.name` deletes `name`.
const WHITEOUT_PREFIX: &[u8] = b".wh.";
/// The name of the whiteout that empties its directory of all entries from lower layers.
const OPAQUE_WHITEOUT: &str = ".wh..wh..opq";

/// The smallest file that is reported as wasted space if a later layer deletes or replaces it.
const SMALLEST_LARGE_FILE: u64 = 100_000;

/// The files of an image, once all its layers are applied.
#[derive(Debug)]
pub struct StackedLayers {
    pub tree: FileTree,
    /// The large files of all layers, including those that later layers delete or replace.
    pub large_files: Vec<(PathBuf, NodeId)>,
}

/// Reads the layers of `image`, lowest first, into one tree, and checks them against their digests
/// unless `skips_digests` is set.
pub fn stack(store: &BlobStore, image: &ListedImage, skips_digests: bool) -> Result<StackedLayers> {
    ensure!(image.layers.len() <= IMAGE_LAYERS, "it has more than {IMAGE_LAYERS} layers");

    // Opening all layers first reveals a missing or truncated one before any long read.
    let layers = image.layers.iter().map(|blob| store.open(blob)).collect::<Result<Vec<_>>>()?;
    if skips_digests {
        return read_layers(&layers);
    }

    // The manifest of `docker save` may have no digests. The configuration's `diff_ids` serve then,
    // which are digests of the layers' uncompressed content.
    let mut stored = Vec::new();
    let mut decompressed = Vec::new();
    for (position, (blob, layer)) in image.layers.iter().zip(&layers).enumerate() {
        match (&blob.digest, image.diff_ids.get(position)) {
            (None, Some(diff_id)) if ArchiveReader::is_compressed(layer)? => {
                decompressed.extend(DigestCheck::new(&blob.name, diff_id).zip(Some(layer)));
            }
            (None, diff_id) => {
                stored.push((Blob { digest: diff_id.cloned(), ..blob.clone() }, layer))
            }
            (Some(_), _) => stored.push((blob.clone(), layer)),
        }
    }

    let stacked = read_while_verifying(&layers, &stored)?;
    for (check, layer) in decompressed {
        check.verify_decompressed(layer)?;
    }
    Ok(stacked)
}

/// Reads `layers` while other threads hash the `blobs`. A wrong digest is reported in preference
/// to an error in reading, because it is the cause.
fn read_while_verifying(layers: &[Extent], blobs: &[(Blob, &Extent)]) -> Result<StackedLayers> {
    // One layer cannot be hashed in parts, so the largest are started first.
    let queue = Mutex::new(blobs.iter().sorted_by_key(|(_, content)| Reverse(content.len)));
    let next_blob = || queue.lock().expect("taking a blob does not panic").next();
    let verify_remaining =
        || iter::from_fn(next_blob).try_for_each(|(blob, content)| blob.verify(content));

    let thread_count = thread::available_parallelism()?.get().min(blobs.len());
    thread::scope(|scope| {
        let threads: Vec<_> = (0..thread_count).map(|_| scope.spawn(verify_remaining)).collect();
        let stacked = read_layers(layers);
        for thread in threads {
            thread.join().expect("hashing does not panic")?;
        }
        stacked
    })
}

fn read_layers(layers: &[Extent]) -> Result<StackedLayers> {
    let mut reader = ArchiveReader::new(layers.iter().map(|layer| layer.len).sum());
    let mut tree = FileTree::default();
    let mut large_files = Vec::new();
    for (number, layer) in (1..).zip(layers) {
        reader
            .read_layer(&mut tree, layer, &mut |builder, entry| {
                apply_entry(builder, entry, &mut large_files)
            })
            .with_context(|| format!("cannot read layer {number}"))?;
    }
    Ok(StackedLayers { tree, large_files })
}

/// Applies one entry of a layer: a whiteout deletes files, and any other entry adds one.
fn apply_entry(
    builder: &mut TreeBuilder<'_>,
    entry: ArchiveEntry,
    large_files: &mut Vec<(PathBuf, NodeId)>,
) -> Result<()> {
    let name = entry.path.file_name().unwrap_or_default();
    if let Some(deleted_name) = name.as_encoded_bytes().strip_prefix(WHITEOUT_PREFIX) {
        apply_whiteout(builder, &entry.path, os_string(deleted_name));
        return Ok(());
    }

    let path = entry.path.clone();
    let node = builder.add(entry)?;
    if builder.tree.status(node).size >= SMALLEST_LARGE_FILE {
        large_files.push((path, node));
    }
    Ok(())
}

fn apply_whiteout(builder: &mut TreeBuilder<'_>, whiteout: &Path, deleted_name: OsString) {
    // Ignore a whiteout whose parent is not a directory. A layer that replaces a directory with a
    // file may still have whiteouts for the directory's entries, which are gone already.
    let Ok(dir) = builder.make_dir(whiteout.parent().unwrap_or(whiteout)) else { return };

    let deleted_names = if whiteout.ends_with(OPAQUE_WHITEOUT) {
        builder.tree.children(dir).map(|(name, _)| name.to_owned()).collect()
    } else {
        vec![deleted_name]
    };
    for name in deleted_names {
        builder.tree.remove_from_lower_layers(dir, &name);
    }
}
