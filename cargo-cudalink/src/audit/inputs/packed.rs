//! Opening an archive, a Debian package or an image. The kind is detected from the content.

use super::image::runtime;
use crate::helper::util::files;
use crate::util::error::Failure;
use crate::vfs::archive::deb::Deb;
use crate::vfs::archive::{ArchiveFormat, ArchiveReader, TopDir, UnreadFormat};
use crate::vfs::image::{BlobStore, Image, ImageSelector};
use crate::vfs::{Extent, FileTree};
use anyhow::{Result, bail, ensure};
use goblin::elf::header::ELFMAG;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// What an archive turned out to hold.
#[derive(Debug)]
pub enum Packed {
    /// Ordinary files, from a tar or zip archive.
    Files(Rc<FileTree>),
    Deb(Deb),
    Image(Box<Image>),
}

/// The result of [`open`].
#[derive(Debug)]
pub struct OpenedArchive {
    /// The archive's real path, without an image tag such as `:v1`. The archive's files appear
    /// below this path.
    pub real_path: PathBuf,
    pub content: Packed,
}

/// Whether `path` names an archive, a package or an image, even of a format that is not read.
/// Returns false for a wheel.
pub fn is_packed(path: &Path) -> bool {
    let (path, _tag) = split_tag(path);
    if path.is_dir() {
        return BlobStore::from_dir(&path).holds_images();
    }
    if path.extension().is_some_and(|extension| extension == "whl") {
        return false;
    }

    // A read error can be ignored. The caller then opens the path as another kind of input, which
    // reports the error.
    let head = Extent::from_file(&path).and_then(|file| file.head(ArchiveFormat::HEAD_SIZE));
    let Ok(head) = head else { return false };
    if UnreadFormat::detect(&path, &head).is_some() {
        return true;
    }
    !head.starts_with(ELFMAG)
        && (ArchiveFormat::from_head(&head).is_some()
            || ArchiveFormat::from_extension(&path).is_some())
}

/// Reads a path that [`is_packed`] accepts. `top` says whether a tar archive holds a system's `/`
/// or an ordinary directory. A tag in the path is added to `selector`.
pub fn open(path: &Path, top: TopDir, selector: &ImageSelector) -> Result<OpenedArchive> {
    let (path, tag) = split_tag(path);
    let real_path = files::real(&path);
    let selector = ImageSelector { tag, ..selector.clone() };

    let content = if real_path.is_dir() {
        read_image(&BlobStore::from_dir(&real_path), &selector)?
    } else {
        read_archive(&real_path, top, &selector)?
    };
    ensure!(
        selector.tag.is_none() || matches!(content, Packed::Image(_)),
        "it is no image, so it has no tags"
    );
    Ok(OpenedArchive { real_path, content })
}

fn read_archive(path: &Path, top: TopDir, selector: &ImageSelector) -> Result<Packed> {
    let source = Extent::from_file(path)?;
    let format = detect_format(path, &source.head(ArchiveFormat::HEAD_SIZE)?)?;

    let mut reader = ArchiveReader::new(source.len);
    let tree = match format {
        ArchiveFormat::Tar => Rc::new(reader.read_tar(&source, top)?),
        ArchiveFormat::Zip => Rc::new(reader.read_zip(&source)?),
        ArchiveFormat::Deb => return Ok(Packed::Deb(Deb::read(&source, &mut reader)?)),
    };
    // This ends the progress bar, before an image's layers get a bar of their own.
    drop(reader);

    let store = BlobStore::from_archive(path, tree.clone());
    if store.holds_images() { read_image(&store, selector) } else { Ok(Packed::Files(tree)) }
}

/// Tells the format of a file from `head`, its first bytes. Fails if that format is not read.
fn detect_format(path: &Path, head: &[u8]) -> Result<ArchiveFormat> {
    let format = ArchiveFormat::from_head(head);
    // A tar archive starts with the name of a file, which may look like another format's mark.
    if format != Some(ArchiveFormat::Tar)
        && let Some(unread) = UnreadFormat::detect(path, head)
    {
        bail!(unread.refusal());
    }

    match (format, ArchiveFormat::from_extension(path)) {
        (Some(format), _) => Ok(format),
        // A zip archive is read from its end, so anything may come before it.
        (None, Some(ArchiveFormat::Zip)) => Ok(ArchiveFormat::Zip),
        // A tar archive without entries has only zeros.
        (None, _) if *head == [0; ArchiveFormat::HEAD_SIZE] => Ok(ArchiveFormat::Tar),
        (None, _) => bail!(Failure::new(
            "it is named like an archive, but does not start like one",
            "check with `file` what it is; a failed download may leave a web page or nothing"
        )),
    }
}

fn read_image(store: &BlobStore, selector: &ImageSelector) -> Result<Packed> {
    let mut image = Image::read(store, selector)?;
    runtime::remove_placeholders(&mut image);
    Ok(Packed::Image(Box::new(image)))
}

/// Splits a path such as `layout:v1` into an existing path and a tag, as skopeo and umoci do. A
/// path that exists as it is has no tag.
fn split_tag(path: &Path) -> (PathBuf, Option<String>) {
    if let Some(text) = path.to_str()
        && !path.exists()
    {
        for (colon, _) in text.match_indices(':') {
            let (file, tag) = (&text[..colon], &text[colon + 1..]);
            let is_drive_letter = cfg!(windows) && file.len() == 1;
            if !is_drive_letter && Path::new(file).exists() {
                return (file.into(), Some(tag.to_owned()));
            }
        }
    }
    (path.to_owned(), None)
}
