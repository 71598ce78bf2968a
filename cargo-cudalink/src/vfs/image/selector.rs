//! Picking one of several images by its tag and its platform.

use super::manifests::ListedImage;
use crate::helper::util::platform::{Arch, Platform};
use crate::util::error::Failure;
use anyhow::{Result, bail, ensure};
use itertools::Itertools;

/// The user's choice of which image to read from an archive, and how.
#[derive(Clone, Debug, Default)]
pub struct ImageSelector {
    /// The image's name or the end of its name, such as `app:v1` or `v1`.
    pub tag: Option<String>,
    /// A triple such as `aarch64-unknown-linux-gnu`, or a platform such as `linux/arm64`.
    pub target: Option<String>,
    /// Whether the layers are read without being checked against their digests.
    pub skips_digests: bool,
}

/// The result of [`ImageSelector::pick`].
#[derive(Debug)]
pub(super) struct PickedImage {
    pub image: ListedImage,
    /// The other platforms that the image is available for. This is empty if the user chose one.
    pub other_platforms: Vec<String>,
}

impl ImageSelector {
    /// Picks the image that matches the tag and the platform. Fails if no image matches, or if
    /// several different images do.
    pub(super) fn pick(&self, mut images: Vec<ListedImage>) -> Result<PickedImage> {
        ensure!(!images.is_empty(), "it holds no image");

        if let Some(tag) = &self.tag {
            let help = help_to_choose_tag(&images);
            images.retain(|image| image.names.iter().any(|name| has_tag(name, tag)));
            ensure!(
                !images.is_empty(),
                Failure::new(format!("it has no image named `{tag}`"), help)
            );
        }

        let platforms: Vec<String> =
            images.iter().map(|image| image.platform.clone()).unique().collect();
        let wanted = self.wanted_platform(&platforms);
        images.retain(|image| image.platform == wanted);
        if images.is_empty() {
            let help = format!("choose one of {} with `--target`", platforms.join(", "));
            bail!(Failure::new(format!("it has no image for {wanted}"), help));
        }
        ensure!(wanted.starts_with("linux/"), "it is for {wanted}, and only Linux images are read");

        if !images.iter().all(|image| image.is_form_of(&images[0])) {
            bail!(Failure::new("it holds several images", help_to_choose_tag(&images)));
        }

        let other_platforms = match self.target {
            Some(_) => Vec::new(),
            None => platforms.into_iter().filter(|platform| *platform != wanted).collect(),
        };
        let first_complete = images.iter().position(|image| image.has_all_layers).unwrap_or(0);
        Ok(PickedImage { image: images.swap_remove(first_complete), other_platforms })
    }

    /// Returns the platform that the user named, or else the only available platform, or else Linux
    /// on this machine's architecture.
    fn wanted_platform(&self, available: &[String]) -> String {
        match (&self.target, available) {
            (Some(target), _) => image_platform(target),
            (None, [only]) => only.clone(),
            (None, _) => {
                let native_linux = Platform::new(Platform::native().arch.name(), "linux");
                image_platform(&native_linux.triple)
            }
        }
    }
}

/// Whether `tag` is an image's name or the end of it. The image `docker.io/library/app:v1` has the
/// tags `app:v1` and `v1`.
fn has_tag(name: &str, tag: &str) -> bool {
    name.strip_suffix(tag).is_some_and(|rest| rest.is_empty() || rest.ends_with(['/', ':']))
}

fn help_to_choose_tag(images: &[ListedImage]) -> String {
    let names: Vec<&String> =
        images.iter().filter_map(|image| image.names.first()).unique().collect();
    if names.is_empty() {
        return "save the one image that you mean".to_owned();
    }
    format!("write a colon after the path, and then one of: {}", names.iter().join(", "))
}

/// Converts a triple to the platform of an image, such as `linux/amd64`. Images use Go's names for
/// architectures. If `target` is a platform already, only its variant is dropped: `linux/arm64/v8`
/// becomes `linux/arm64`.
pub(super) fn image_platform(target: &str) -> String {
    if target.contains('/') {
        return target.split('/').take(2).join("/");
    }

    let platform = Platform::parse(target);
    let os = if platform.is_windows() { "windows" } else { "linux" };
    let arch = match platform.arch {
        Arch::X86_64 => "amd64",
        Arch::Aarch64 => "arm64",
        Arch::Ppc64le => "ppc64le",
        Arch::Other => target.split('-').next().unwrap_or_default(),
    };
    format!("{os}/{arch}")
}
