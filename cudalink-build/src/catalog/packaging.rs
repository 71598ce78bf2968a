//! The parts of a row that tell which packages and archives hold a library.

/// The Python package that holds a library.
#[derive(Debug)]
pub struct Wheel {
    /// In this name, `{}` stands for the CUDA major.
    pub name: &'static str,
    /// The package that held it up to CUDA 12, if that was another one.
    pub earlier_name: Option<&'static str>,
    /// Its extra in the `cuda-toolkit` meta-package. Add-ons have none.
    pub toolkit_extra: Option<&'static str>,
    /// Its directories under site-packages, besides the merged `nvidia/cuNN`.
    pub dirs: &'static [&'static str],
    pub edition: Option<WheelEdition>,
    /// Whether some builds carry copies of the toolkit's libraries beside their own.
    pub bundles_cuda: bool,
}

/// A second package with the same library.
#[derive(Debug)]
pub struct WheelEdition {
    /// The name of the directory that it installs into.
    pub dir_name: &'static str,
    /// What its package name has more than the usual one.
    pub name_suffix: &'static str,
}

/// The packages of conda-forge that hold a library.
#[derive(Debug)]
pub struct Conda {
    pub name: &'static str,
    /// Whether its headers and archives are in packages of their own, whose names end in `-dev` and
    /// `-static`.
    pub is_split: bool,
    /// The package with its headers, if that is named otherwise.
    pub headers: Option<&'static str>,
}

/// A static archive, by the stem of its file name.
#[derive(Debug)]
pub struct Archive {
    pub stem: &'static str,
    /// Whether some releases lack it.
    pub is_optional: bool,
    /// For an archive that links only after nvcc has linked its GPU code: the stem of an edition
    /// that does without, which some releases have.
    pub without_device_link: Option<&'static str>,
}

impl Wheel {
    /// The defaults of an add-on's wheel.
    pub(super) const fn new(name: &'static str, dirs: &'static [&'static str]) -> Self {
        Self {
            name,
            earlier_name: None,
            toolkit_extra: None,
            dirs,
            edition: None,
            bundles_cuda: false,
        }
    }

    /// The defaults of a wheel that the `cuda-toolkit` meta-package pins.
    pub(super) const fn of_toolkit(
        name: &'static str,
        extra: &'static str,
        dirs: &'static [&'static str],
    ) -> Self {
        Self { toolkit_extra: Some(extra), ..Self::new(name, dirs) }
    }
}

impl Conda {
    pub(super) const fn split(name: &'static str) -> Option<Self> {
        Some(Self { name, is_split: true, headers: None })
    }

    pub(super) const fn whole(name: &'static str) -> Option<Self> {
        Some(Self { name, is_split: false, headers: None })
    }

    pub(super) const fn with_headers(name: &'static str, headers: &'static str) -> Option<Self> {
        Some(Self { name, is_split: false, headers: Some(headers) })
    }

    /// The package that brings both the library and its headers.
    pub fn for_building(&self) -> String {
        match self.headers {
            Some(headers) => headers.to_owned(),
            None if self.is_split => format!("{}-dev", self.name),
            None => self.name.to_owned(),
        }
    }

    pub fn for_archives(&self) -> String {
        if self.is_split { format!("{}-static", self.name) } else { self.name.to_owned() }
    }
}

impl Archive {
    pub(super) const fn required(stem: &'static str) -> Self {
        Self { stem, is_optional: false, without_device_link: None }
    }

    pub(super) const fn optional(stem: &'static str) -> Self {
        Self { is_optional: true, ..Self::required(stem) }
    }
}
