//! Which CUDA release an installation holds, and which one an add-on was built for.

use super::{Installation, Layout};
use crate::Version;
use crate::binary::{self, Binary, Finder};
use crate::catalog::{
    self, Abi, CudaMark, FileName, HeaderVersion, KNOWN_MAJORS, LibrarySpec, NUMBERED_AS_CUDA, Role,
};
use crate::host::{Host, files};
use crate::text::push_unique;
use std::path::{Path, PathBuf};
use std::sync::Arc;

impl Installation {
    pub(super) fn conda_cuda(&self) -> Option<Version> {
        let package = self.package("cuda-version").or(self.package("cudatoolkit"));
        package.filter(|_| self.layout == Layout::Conda).map(|package| package.version.truncated(2))
    }

    /// The releases that it holds parts of, one for each major, preferred first.
    pub fn releases(self: &Arc<Self>, host: &Host) -> Vec<Version> {
        let mut releases: Vec<Version> = self.declared_release(host).into_iter().collect();
        if self.layout == Layout::Conda && !releases.is_empty() {
            return releases;
        }
        let mut add = |version: Version| match releases
            .iter_mut()
            .find(|known| known.major() == version.major())
        {
            Some(known) if known.minor().is_none() => *known = version.truncated(2),
            Some(_) => {}
            None => releases.push(version.truncated(2)),
        };
        for (index, spec) in
            NUMBERED_AS_CUDA.iter().filter_map(|name| catalog::by_name(name)).enumerate()
        {
            let copies = self.copies(host, spec);
            copies.iter().flatten().filter_map(|found| found.version).for_each(&mut add);
            if index == 0 {
                let meta_package = self.package("cuda-toolkit").map(|package| package.version);
                meta_package.into_iter().chain(self.release_in_headers(host)).for_each(&mut add);
                // The runtime settles it, and looking further would watch files that do not matter.
                if copies.iter().any(Result::is_ok) && self.layout != Layout::Wheels {
                    break;
                }
            }
            if self.layout == Layout::Wheels
                && self.wheel_majors().len() == 1
                && copies.iter().any(Result::is_ok)
            {
                break;
            }
        }
        self.release_in_name().into_iter().for_each(&mut add);
        self.wheel_majors().into_iter().for_each(|major| add(Version::new(&[major])));
        releases
    }

    /// For a place that nothing else dates: the majors that these libraries can belong to.
    pub(super) fn releases_by_soname(
        self: &Arc<Self>,
        host: &Host,
        specs: &[&'static LibrarySpec],
    ) -> Vec<Version> {
        let mut releases = Vec::new();
        for found in specs.iter().flat_map(|spec| self.copies(host, spec)).flatten() {
            let majors: Vec<u32> = match (found.cuda_major, found.spec.abi, found.abi()) {
                (Some(major), ..) | (_, Abi::SameAsCuda, Some(major)) => vec![major],
                (.., abi) => KNOWN_MAJORS
                    .into_iter()
                    .rev()
                    .filter(|m| abi.is_none_or(|abi| found.spec.abi_fits(abi, *m)))
                    .collect(),
            };
            majors.into_iter().for_each(|major| push_unique(&mut releases, Version::new(&[major])));
        }
        releases
    }

    fn declared_release(&self, host: &Host) -> Option<Version> {
        if self.layout != Layout::Prefix {
            return self.conda_cuda();
        }
        let text = host.read_text(&self.root().join("version.json"))?;
        let after_key = text.split_once("\"cuda\"")?.1.split_once("\"version\"")?.1;
        Some(Version::leading(after_key.trim_start_matches([' ', ':', '"']))?.truncated(2))
    }

    fn release_in_headers(&self, host: &Host) -> Option<Version> {
        let driver = catalog::by_name("cuda").filter(|_| self.packages.is_empty())?;
        in_header(host, &self.header_dir(host, driver, None)?, driver)
    }

    /// `cuda-12.9`, `v12.9`, or the HPC SDK's `cuda/12.9`.
    fn release_in_name(&self) -> Option<Version> {
        let parent = files::name_of(files::dir_of(self.root())).to_lowercase();
        let name = files::name_of(self.root());
        let version = name
            .strip_prefix("cuda-")
            .or((parent == "cuda").then(|| name.trim_start_matches('v')))?;
        Version::exact(version).filter(|_| self.layout == Layout::Prefix)
    }

    /// The majors of the toolkit wheels, newest first.
    fn wheel_majors(&self) -> Vec<u32> {
        let toolkit = || catalog::libraries().filter(|spec| spec.role != Role::AddOn);
        let wheels = self.packages.iter().filter(|_| self.layout == Layout::Wheels);
        let major = |package: &super::packages::Package| {
            let name = package.plain_name();
            let spec = toolkit().find(|spec| spec.wheel.name == name)?;
            package
                .cuda_suffix()
                .or(matches!(spec.abi, Abi::SameAsCuda).then(|| package.version.major()))
        };
        // The deprecated `-cu13` placeholders are numbered 0.0.1 and hold nothing.
        let mut majors: Vec<u32> =
            wheels.filter(|package| package.version.major() > 0).filter_map(major).collect();
        majors.sort_by(|a, b| b.cmp(a));
        majors.dedup();
        majors
    }
}

/// A library's version from its header's macros.
pub fn in_header(host: &Host, include_dir: &Path, spec: &LibrarySpec) -> Option<Version> {
    let read = |header: &str| host.read_text(&include_dir.join(header));
    let (text, macros) = match *spec.header_version.as_ref()? {
        HeaderVersion::Packed(name) => {
            let number = macro_value(&read(spec.header)?, name)?;
            return Some(Version::new(&[number / 1000, number % 1000 / 10]));
        }
        HeaderVersion::Macros(macros) => (read(spec.header)?, macros),
        HeaderVersion::MacrosIn { headers, macros } => {
            (headers.iter().copied().find_map(read)?, macros)
        }
    };
    let parts: Vec<u32> = macros.iter().map_while(|name| macro_value(&text, name)).collect();
    (!parts.is_empty()).then(|| Version::new(&parts))
}

/// A numeric macro, directly or through one other macro, as TensorRT writes its version.
pub fn macro_value(header: &str, name: &str) -> Option<u32> {
    let definition = |name: &str| {
        header.lines().find_map(|line| {
            let mut words = line.trim_start().strip_prefix('#')?.split_whitespace();
            (words.next()? == "define" && words.next()? == name).then(|| words.next())?
        })
    };
    let value = definition(name)?;
    value.parse().ok().or_else(|| definition(value)?.parse().ok())
}

/// The files beside `library` with a stem, such as `cudnn_graph`, shortest name first.
pub fn siblings(library: &Path, stem: &str) -> Vec<PathBuf> {
    siblings_among(library, &files::names_in(files::dir_of(library)).unwrap_or_default(), stem)
}

pub fn siblings_among(library: &Path, names: &[String], stem: &str) -> Vec<PathBuf> {
    let has_stem = |name: &&String| {
        name.len() > stem.len() && FileName::parse(name).is_some_and(|name| name.has_stem(stem))
    };
    let mut paths: Vec<_> =
        names.iter().filter(has_stem).map(|name| library.with_file_name(name)).collect();
    // The soname is the shortest name that has a number.
    paths.sort_by_key(|path| {
        (path.extension().is_some_and(|e| e == "so"), path.as_os_str().len(), path.clone())
    });
    paths
}

/// The CUDA major that an add-on was built for, from the toolkit libraries that its files name.
pub fn built_for(library: &Path) -> Option<u32> {
    let spec = catalog::identify(&files::name_of(library))?;
    let library = files::real(library);
    let abi = |path: &Path| FileName::parse(&files::name_of(path))?.abi();
    spec.cuda_marks.iter().find_map(|CudaMark { part: stem, mark }| {
        let mut parts = siblings(&library, stem).into_iter();
        let part = parts.find(|part| abi(part).is_none() || abi(part) == abi(&library))?;
        marked_major(&Binary::open(&part).ok()?, mark, binary::find)
    })
}

/// The number that follows `mark` among a file's dependencies or strings.
pub fn marked_major(binary: &Binary, mark: &str, find: Finder) -> Option<u32> {
    let needed = binary.needed();
    let linked =
        needed.iter().filter_map(|name| FileName::parse(name)).find(|name| name.has_stem(mark));
    let prefix = match binary {
        _ if mark.starts_with('+') => mark.to_owned(),
        Binary::Elf(_) => format!("lib{mark}.so."),
        Binary::Pe(_) => format!("{mark}64_"),
    };
    let in_strings = || {
        let mut strings = binary
            .read_only_data()
            .into_iter()
            .flat_map(|data| strings_from(data, prefix.as_bytes(), find));
        strings
            .find_map(|text| Version::leading(text.get(prefix.len()..)?))
            .map(|version| version.major())
    };
    linked.and_then(|name| name.abi()).or_else(in_strings)
}

/// Each run of printable text in `data` that starts with `prefix`.
pub fn strings_from<'a>(
    mut data: &'a [u8],
    prefix: &'a [u8],
    find: Finder,
) -> impl Iterator<Item = &'a str> {
    std::iter::from_fn(move || {
        let text = &data[find(data, prefix)?..];
        data = text.get(1..)?;
        let len = text.iter().take(256).take_while(|byte| byte.is_ascii_graphic()).count();
        std::str::from_utf8(&text[..len]).ok()
    })
}
