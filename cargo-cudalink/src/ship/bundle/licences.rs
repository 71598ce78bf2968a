//! Finding the licence texts that came with a library.
//!
//! The search skips whatever it cannot read. `plan` warns if no text is found for a vendor's
//! library.

use crate::helper::discover::packages::Package;
use crate::helper::host::OnDisk;
use crate::helper::util::files::{self, dir_of, name_of};
use crate::provision::tools::LICENCES_DIR;
use serde::Deserialize;
use std::path::{Path, PathBuf};
use walkdir::{DirEntry, WalkDir};

/// Parts of the names of licence files, in lower case.
const LICENCE_WORDS: [&str; 5] = ["licen", "eula", "copying", "copyright", "notice"];

/// A toolkit's libraries lie at most this deep, in `targets/<platform>/lib`.
const MAX_DEPTH_IN_TOOLKIT: usize = 4;

/// The licence texts of the package that a library is from.
#[derive(Debug)]
pub struct Licences {
    /// The name of the package, or of the toolkit's directory.
    pub package: String,
    /// The paths of the texts. There is at least one.
    pub texts: Vec<PathBuf>,
}

/// The parts of a package's record in `conda-meta` that matter here.
#[derive(Debug, Deserialize)]
struct LicenceRecord {
    name: String,
    /// The package's files, relative to the environment.
    #[serde(default)]
    files: Vec<PathBuf>,
    /// The package's directory in the package cache.
    extracted_package_dir: Option<PathBuf>,
    link: Option<CondaLink>,
}

#[derive(Debug, Deserialize)]
struct CondaLink {
    /// The package's directory in the package cache, for records without `extracted_package_dir`.
    source: PathBuf,
}

impl Licences {
    /// Finds the licence texts of the wheel, conda package or Debian package that owns a library.
    /// If there are none and the library is from a vendor such as NVIDIA, this also looks in the
    /// toolkit that contains the library.
    pub fn find(library: &Path, is_vendors: bool) -> Option<Self> {
        let library = files::real(library);
        let from_package = Self::from_wheel(&library)
            .or_else(|| Self::from_conda(&library))
            .or_else(|| Self::from_debian(&library));

        match from_package {
            None if is_vendors => Self::from_toolkit(&library),
            found => found,
        }
    }

    /// Collects the licence files that lie at most `depth` levels below `dir`, if there are any.
    fn from_dir(package: &str, dir: &Path, depth: usize) -> Option<Self> {
        let entries = WalkDir::new(dir).max_depth(depth).sort_by_file_name().into_iter().flatten();
        let texts: Vec<PathBuf> =
            entries.map(DirEntry::into_path).filter(|path| is_licence(path, dir)).collect();

        if texts.is_empty() { None } else { Some(Self { package: package.to_owned(), texts }) }
    }

    /// Looks in the wheel's `.dist-info` directory, and then in the parent of the library's
    /// directory.
    fn from_wheel(library: &Path) -> Option<Self> {
        let package = Package::owning(&OnDisk, library)?;
        Self::from_dir(&package.name, &package.record, 2)
            .or_else(|| Self::from_dir(&package.name, dir_of(dir_of(library)), 1))
    }

    /// Looks at the copies that `install` makes, and then in conda's package cache. Conda itself
    /// does not copy licences into an environment.
    fn from_conda(library: &Path) -> Option<Self> {
        let environment = library.ancestors().find(|dir| dir.join("conda-meta").is_dir())?;
        let record = conda_record_owning(environment, library)?;

        let copies = WalkDir::new(environment.join(LICENCES_DIR).join(&record.name));
        let copies = copies.sort_by_file_name().into_iter().flatten().map(DirEntry::into_path);
        let texts: Vec<PathBuf> = copies.filter(|path| path.is_file()).collect();
        if !texts.is_empty() {
            return Some(Self { package: record.name, texts });
        }

        let cached_package =
            record.extracted_package_dir.or(record.link.map(|link| link.source))?;
        Self::from_dir(&record.name, &cached_package.join("info"), 2)
    }

    /// Looks in the documentation directory of the Debian package that installed the library.
    fn from_debian(library: &Path) -> Option<Self> {
        let package = debian_package_owning(library.to_str()?)?;
        Self::from_dir(&package, &Path::new("/usr/share/doc").join(&package), 1)
    }

    /// Looks in the directories above the library. NVIDIA's installers and archives put the licence
    /// at the toolkit's root.
    fn from_toolkit(library: &Path) -> Option<Self> {
        let mut dirs = dir_of(library).ancestors().take(MAX_DEPTH_IN_TOOLKIT);
        dirs.find_map(|dir| Self::from_dir(&name_of(dir), dir, 1))
    }
}

/// Whether `path` is a file, and its path relative to `dir` contains one of [`LICENCE_WORDS`].
fn is_licence(path: &Path, dir: &Path) -> bool {
    let below_dir = path.strip_prefix(dir).unwrap_or(path).to_string_lossy().to_lowercase();
    path.is_file() && LICENCE_WORDS.iter().any(|word| below_dir.contains(word))
}

/// Finds the record of the conda package that installed a library.
fn conda_record_owning(environment: &Path, library: &Path) -> Option<LicenceRecord> {
    let path_in_environment = library.strip_prefix(environment).ok()?;

    for entry in environment.join("conda-meta").read_dir().ok()?.flatten() {
        // The directory also has files that are not records, such as `history`.
        if let Ok(text) = files::read_text(&entry.path())
            && let Ok(record) = serde_json::from_str::<LicenceRecord>(&text)
            && record.files.iter().any(|file| file == path_in_environment)
        {
            return Some(record);
        }
    }
    None
}

/// Finds the name of the Debian package that installed a library. dpkg lists each package's files
/// in `<package>[:<architecture>].list`.
fn debian_package_owning(library: &str) -> Option<String> {
    if !library.starts_with("/usr/") && !library.starts_with("/lib") {
        return None;
    }
    // Where `/lib` is a symlink to `/usr/lib`, a package may list either path.
    let without_usr = library.strip_prefix("/usr").unwrap_or(library);

    let dpkg = Path::new("/var/lib/dpkg/info");
    for name in files::names_in(dpkg).ok()? {
        if let Some(package_and_architecture) = name.strip_suffix(".list")
            && let Ok(list) = files::read_text(&dpkg.join(&name))
            && list.lines().any(|path| path == library || path == without_usr)
        {
            return package_and_architecture.split(':').next().map(str::to_owned);
        }
    }
    None
}
