//! The directories that packages are installed in, and which package owns a file.

use super::package::{Package, PackageKind};
use crate::helper::discover::packages::Package as Record;
use crate::helper::host::FileSource;
use crate::helper::util::files::dir_of;
use crate::loader::{Files, LoaderSystem};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::{OnceCell, RefCell};
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// No package keeps a library deeper than this below site-packages.
const MAX_DEPTH_IN_SITE: usize = 10;

/// The directory in which conda records an environment's packages.
const CONDA_RECORDS: &str = "conda-meta";

/// A cache of sites, so that each is read once, however many artifacts ask.
#[derive(Debug, Default)]
pub struct PackageIndex {
    sites: RefCell<FxHashMap<PathBuf, Rc<Site>>>,
    /// The answers of [`Self::site_above`], by the directory that holds the file.
    sites_above: RefCell<FxHashMap<PathBuf, Option<PathBuf>>>,
}

/// A directory with packages: site-packages, the parent of a package that is not installed, or a
/// conda environment.
#[derive(Debug)]
pub struct Site {
    pub dir: PathBuf,
    /// The packages that have a record, in the order of their names.
    pub packages: Vec<Rc<Package>>,
    pub(super) machine: Rc<LoaderSystem>,
    /// The position in `packages` of each file's owner. It is filled at the first question.
    owners: OnceCell<FxHashMap<PathBuf, usize>>,
    /// The entries of `dir` that were listed because no record has their files.
    unrecorded: RefCell<FxHashMap<PathBuf, Rc<Package>>>,
    /// What importing each package always loads, by the package's name.
    pub(super) always_loaded: RefCell<FxHashMap<String, Rc<FxHashSet<PathBuf>>>>,
}

/// The package that a file belongs to, with the site that has the other packages.
#[derive(Clone, Debug)]
pub struct Owner {
    pub site: Rc<Site>,
    pub package: Rc<Package>,
}

impl PackageIndex {
    /// Finds the Python package that holds `file`, or else the conda package.
    pub fn owner_of(&self, machine: &Rc<LoaderSystem>, file: &Path) -> Option<Owner> {
        let file = machine.files.in_real_dir(file);
        if let Some(dir) = self.site_above(&machine.files, &file) {
            let site = self.site(machine, &dir);
            return Some(Owner { package: site.package_with(&file)?, site });
        }

        self.conda_owner_of(machine, &file)
    }

    /// Finds the conda package that has installed `file`.
    pub fn conda_owner_of(&self, machine: &Rc<LoaderSystem>, file: &Path) -> Option<Owner> {
        let file = machine.files.in_real_dir(file);
        let site = self.site(machine, environment_above(&machine.files, &file)?);
        Some(Owner { package: site.recorded_owner(&file)?, site })
    }

    /// Finds the directory from which Python would import the package that holds `file`. This is
    /// the nearest ancestor that has installed wheels. Failing that, it is the parent of the
    /// outermost directory that has an `__init__.py`, or the site-packages above that.
    pub fn site_above(&self, files: &Files, file: &Path) -> Option<PathBuf> {
        let mut cache = self.sites_above.borrow_mut();
        let entry = cache.entry(dir_of(file).to_owned());
        entry.or_insert_with(|| find_site_above(files, file).map(Path::to_owned)).clone()
    }

    /// Returns the site at `dir`, whose symlinks must be resolved.
    pub fn site(&self, machine: &Rc<LoaderSystem>, dir: &Path) -> Rc<Site> {
        let mut sites = self.sites.borrow_mut();
        sites.entry(dir.to_owned()).or_insert_with(|| Rc::new(Site::read(machine, dir))).clone()
    }
}

impl Site {
    fn read(machine: &Rc<LoaderSystem>, dir: &Path) -> Self {
        let files = &machine.files;
        let wheels = Record::all_in(files, dir).into_iter();
        let mut packages: Vec<Package> =
            wheels.map(|record| Package::from_wheel(files, record)).collect();

        let records = dir.join(CONDA_RECORDS);
        for name in files.names_in(&records) {
            if let Some(record) = Record::from_conda_record(&records, &name) {
                packages.extend(Package::from_conda(files, record));
            }
        }
        packages.sort_by(|left, right| left.name.cmp(&right.name));

        Self {
            dir: dir.to_owned(),
            packages: packages.into_iter().map(Rc::new).collect(),
            machine: machine.clone(),
            owners: OnceCell::new(),
            unrecorded: RefCell::default(),
            always_loaded: RefCell::default(),
        }
    }

    /// Returns the files of the machine that the site is on.
    pub fn files(&self) -> &Files {
        &self.machine.files
    }

    /// Finds the installed package with this name.
    pub(super) fn package_named(&self, name: &str) -> Option<&Rc<Package>> {
        self.packages.iter().find(|package| package.name == name)
    }

    /// Returns the package whose record lists `file`. Failing that, the entry of the site that
    /// holds the file counts as its package.
    pub(super) fn package_with(&self, file: &Path) -> Option<Rc<Package>> {
        if let Some(package) = self.recorded_owner(file) {
            return Some(package);
        }
        let top = self.dir.join(file.strip_prefix(&self.dir).ok()?.iter().next()?);
        Some(self.entry_as_package(top))
    }

    /// Lists an entry of the site as one package, whoever installed its files.
    pub(super) fn entry_as_package(&self, top: PathBuf) -> Rc<Package> {
        let mut unrecorded = self.unrecorded.borrow_mut();
        let entry = unrecorded.entry(top);
        entry.or_insert_with_key(|top| Rc::new(Package::from_directory(self.files(), top))).clone()
    }

    /// Returns the package whose record lists `file`.
    pub fn recorded_owner(&self, file: &Path) -> Option<Rc<Package>> {
        let owners = self.owners.get_or_init(|| {
            let mut owners = FxHashMap::default();
            for (position, package) in self.packages.iter().enumerate() {
                owners.extend(package.files.iter().map(|path| (path.clone(), position)));
            }
            owners
        });
        Some(self.packages[*owners.get(file)?].clone())
    }
}

impl Owner {
    /// Pairs a package with the site that it is in.
    pub fn new(site: &Rc<Site>, package: &Rc<Package>) -> Self {
        Self { site: site.clone(), package: package.clone() }
    }

    /// Returns the files of the machine that the package is on.
    pub fn files(&self) -> &Files {
        self.site.files()
    }

    /// Whether Python code loads the package's native files.
    pub fn is_for_python(&self) -> bool {
        !matches!(self.package.kind, PackageKind::Conda(_))
    }

    /// Whether the package was installed from an index or a channel. pip leaves a
    /// `direct_url.json` for one that was installed from a path or a URL.
    pub fn is_from_index(&self) -> bool {
        self.package.kind != PackageKind::Unrecorded && !self.has_in_dist_info("direct_url.json")
    }

    /// Whether an installer has left its name in the package's `.dist-info`, or the package is in
    /// a virtual or conda environment.
    pub fn is_in_environment(&self) -> bool {
        self.has_in_dist_info("INSTALLER")
            || environment_above(self.files(), &self.site.dir.join("_")).is_some()
    }

    fn has_in_dist_info(&self, name: &str) -> bool {
        self.package.dist_info_file(name).is_some_and(|path| self.files().exists(&path))
    }
}

/// Searches the ancestors of `file` for [`PackageIndex::site_above`].
fn find_site_above<'f>(files: &Files, file: &'f Path) -> Option<&'f Path> {
    let dirs: Vec<&Path> = file.ancestors().skip(1).take(MAX_DEPTH_IN_SITE).collect();
    if let Some(site) = dirs.iter().find(|dir| !Record::all_in(files, dir).is_empty()) {
        return Some(site);
    }

    let outermost = dirs.iter().rfind(|dir| files.is_file(&dir.join("__init__.py")))?;
    let by_name = outermost.ancestors().find(|dir| dir.ends_with("site-packages"));
    Some(by_name.unwrap_or(dir_of(outermost)))
}

/// Finds the root of the virtual or conda environment that holds `file`.
pub fn environment_above<'f>(files: &Files, file: &'f Path) -> Option<&'f Path> {
    let mut dirs = file.ancestors().skip(1);
    dirs.find(|dir| {
        files.is_dir(&dir.join(CONDA_RECORDS)) || files.is_file(&dir.join("pyvenv.cfg"))
    })
}
