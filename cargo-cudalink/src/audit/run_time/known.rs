//! The `dlopen` calls of vendors' libraries. The catalog says what each library opens. This file
//! works out how much the program depends on each call, and which file names the loaded release
//! tries.
//!
//! The *opener* is the library that calls `dlopen`. A *front*, such as `libcudnn.so.9`, forwards
//! calls to the *parts* that it opens, such as `libcudnn_graph.so.9`.

use crate::audit::case::Case;
use crate::audit::contents::cuda_major;
use crate::audit::parts;
use crate::helper::binary::Symbol;
use crate::helper::catalog::{
    self, Abi, CUDART, DlopenNeed, FileName, KNOWN_MAJORS, LibrarySpec, Naming, Opens, Role,
    unversioned_name, versioned_so_name,
};
use crate::helper::discover::evidence::strings_starting_with;
use crate::helper::util::text::push_unique;
use crate::loader::{GroupId, LoadedObject, ObjectId, Request, RequestKind};
use crate::project::dlopen::{Dlopen, Likelihood};
use crate::project::lazy_loads::LazyLoads;
use crate::util::text::lossy;
use cudalink_build::Version;
use itertools::Itertools;
use memchr::memmem;
use std::ffi::{OsStr, OsString};
use std::iter;

/// A value for the `words` of [`Opener::is_called`] that matches every function, because every name
/// contains the empty string.
const ANY_FUNCTION: &[&str] = &[""];

/// Returns the `dlopen` calls that the catalog lists for a loaded object.
pub fn dlopens(case: &Case<'_>, id: ObjectId) -> Vec<Dlopen> {
    let Some(name) = case.own_name(id) else { return Vec::new() };
    let opener = Opener { case, id, loaded: &case.process.objects[id], name };
    catalog::dlopens_of(name).filter_map(|opens| opener.dlopen(opens)).collect()
}

/// A loaded library that opens other libraries.
#[derive(Debug)]
struct Opener<'c> {
    case: &'c Case<'c>,
    id: ObjectId,
    loaded: &'c LoadedObject,
    name: FileName<'c>,
}

impl Opener<'_> {
    /// Turns an entry of the catalog into the call that this release of the opener makes. Returns
    /// `None` if the call is not made, or if the names that it tries cannot be worked out.
    fn dlopen(&self, opens: &Opens) -> Option<Dlopen> {
        let stem = opens.opened;
        let mut usual_name = None;

        let names = match opens.naming {
            Naming::BesideOpener => return self.plug_in_dlopen(opens),
            Naming::Soname => self.sonames_of(catalog::by_name(stem)?, opens.need),
            Naming::Unversioned => vec![self.unversioned_name(stem).into()],
            Naming::OpenersVersion { full_version_since } => {
                let names = self.names_with_own_version(stem, full_version_since)?;
                usual_name = names.last().cloned();
                names
            }
            Naming::OpenersMinor { .. } if self.is_bound_to_linked_copy(stem) => return None,
            Naming::OpenersMinor { version_function } => {
                let from_code = self.name_from_code(stem, version_function);
                vec![from_code.or_else(|| self.name_in_strings(stem))?.into()]
            }
            Naming::PerGpu => self.names_per_gpu(stem)?,
        };

        Some(Dlopen {
            names,
            usual_name,
            likelihood: self.likelihood(opens),
            evidence: self.evidence(opens),
            ..Dlopen::default()
        })
    }

    /// Decides how much this program depends on a call that the catalog lists.
    fn likelihood(&self, opens: &Opens) -> Likelihood {
        match opens.need {
            // The driver comes with the machine that runs the program, so it may be missing on the
            // audited machine.
            DlopenNeed::Always if opens_driver(opens) => Likelihood::IfInstalled,
            _ if opens_driver(opens) => Likelihood::Extra,
            DlopenNeed::Always => Likelihood::Always,
            DlopenNeed::Optional => Likelihood::Optional,
            DlopenNeed::Possible => Likelihood::Possible,
            DlopenNeed::Extra => Likelihood::Extra,
            DlopenNeed::ByCalls(words) => self.likelihood_by_calls(words),
        }
    }

    /// Decides how much this program depends on a library that only some of the opener's functions
    /// need. Those functions have one of `words` in their names.
    fn likelihood_by_calls(&self, words: &[&str]) -> Likelihood {
        if self.is_called(words) {
            return Likelihood::Always;
        }

        // A front opens a part only to forward a call. So if the program visibly calls other
        // functions of the front, it never needs this part. If no call is visible at all, the
        // program finds its functions in some other way, and may call any of them.
        if self.is_front_or_part() && self.is_called(ANY_FUNCTION) {
            Likelihood::NeverCalled
        } else {
            Likelihood::Optional
        }
    }

    /// Returns a string whose presence in the opener shows that this release makes the call.
    /// Returns `None` if the call is assumed without such evidence.
    fn evidence(&self, opens: &Opens) -> Option<String> {
        let stem = opens.opened;
        match opens.naming {
            // The file name was read from the opener, which is evidence enough.
            Naming::OpenersMinor { .. } => None,
            Naming::PerGpu => Some(stem.to_owned()),
            _ if opens.need != DlopenNeed::Always => {
                Some(if self.name.is_dll { stem.to_owned() } else { format!("lib{stem}.so") })
            }
            // Some builds of the opener do not use the library. Those do not contain its stem, even
            // as part of a function's name.
            Naming::Soname if !opens_driver(opens) => Some(stem.to_owned()),
            _ => None,
        }
    }

    /// Whether the opener belongs to a library that is split into a front and parts, as cuDNN is.
    fn is_front_or_part(&self) -> bool {
        parts::library_of(self.name).is_some()
    }

    /// Whether any object calls a function of the opener that has one of `words` in its name.
    fn is_called(&self, words: &[&str]) -> bool {
        let mut requests = self.case.process.requests.iter();
        requests
            .any(|request| request.found() == Some(self.id) && self.is_called_by(request, words))
    }

    /// Whether the object that made `request` calls a function of the opener that has one of
    /// `words` in its name.
    fn is_called_by(&self, request: &Request, words: &[&str]) -> bool {
        // A framework such as PyTorch is assumed to call every function.
        if self.case.family_of(request.requester).is_some_and(|spec| !spec.is_from_nvidia()) {
            return true;
        }

        let caller = &self.case.process.objects[request.requester].object;
        let library = &self.loaded.object;
        let lazy = LazyLoads::read(caller);
        if lazy.libraries.iter().any(|name| request.name == name.as_str()) {
            let mut functions = lazy.calls.iter().map(|call| &call.function);
            functions.any(|name| contains_any(name.as_bytes(), words) && library.exports(name))
        } else if request.kind == RequestKind::Opened {
            // The caller gets the functions from `dlsym`, so their names are among its strings.
            let mut exports = library.binary.exported_names().into_iter();
            exports.any(|name| contains_any(name, words) && caller.mentions(&lossy(name)))
        } else {
            let mut imports = caller.imported_names().into_iter();
            imports.any(|name| contains_any(name, words) && library.exports(&lossy(name)))
        }
    }

    /// Whether a library with this stem is linked, and defines a symbol that the opener leaves
    /// undefined. NVRTC looks for its builtins through weak symbols before it opens them.
    fn is_bound_to_linked_copy(&self, stem: &str) -> bool {
        let Some(symbols) = self.loaded.object.symbols() else { return false };
        let mut copies = self.case.with_stem(stem).map(|id| &self.case.process.objects[id]);
        copies.any(|copy| {
            let mut undefined = symbols.all().filter(Symbol::is_undefined);
            copy.group == self.loaded.group
                && undefined.any(|symbol| copy.object.exports(&lossy(symbol.name())))
        })
    }

    fn unversioned_name(&self, stem: &str) -> String {
        unversioned_name(stem, self.name.is_dll)
    }

    /// Lists the sonames under which the opener may look for another library of the catalog.
    fn sonames_of(&self, library: &LibrarySpec, need: DlopenNeed) -> Vec<OsString> {
        // If the program has linked a copy of `library`, a front or part uses that copy. Whether
        // the copy is of the right CUDA major is checked by a rule, not here.
        if self.is_front_or_part()
            && let Some(soname) = self.linked_soname(library)
        {
            return vec![soname];
        }

        let abis: Vec<u32> = match library.abi {
            Abi::Own(_) if need == DlopenNeed::Possible => library.likely_abis(None),
            Abi::Own(known) => known.last().copied().into_iter().collect(),
            Abi::SameAsCuda | Abi::PerCuda(_) => {
                let majors = self.possible_cuda_majors().into_iter();
                majors.filter_map(|major| library.abi_in(major)).unique().collect()
            }
        };
        abis.into_iter().map(|abi| library.file_name(Some(abi), self.name.is_dll).into()).collect()
    }

    /// Returns the soname of the copy of `library` that is loaded at start, if there is one.
    fn linked_soname(&self, library: &LibrarySpec) -> Option<OsString> {
        let mut copies = self.case.with_stem(library.name).map(|id| &self.case.process.objects[id]);
        copies.find(|copy| copy.group == GroupId::START)?.object.soname.clone()
    }

    /// Lists the CUDA majors that the opener may be built for, newest first.
    fn possible_cuda_majors(&self) -> Vec<u32> {
        if let Some(major) = self.certain_cuda_major() {
            return vec![major];
        }

        let newest_first = KNOWN_MAJORS.into_iter().rev();
        match (self.name.family(), self.name.abi()) {
            (Some(spec), Some(abi)) => {
                newest_first.filter(|major| spec.abi_fits(abi, *major)).collect()
            }
            _ => newest_first.collect(),
        }
    }

    /// Returns the CUDA major that the opener is built for, if its name or its content shows it.
    fn certain_cuda_major(&self) -> Option<u32> {
        match self.name.family() {
            Some(spec) if matches!(spec.abi, Abi::SameAsCuda) => self.name.abi(),
            Some(spec) if spec.matching_parts.is_some() => self.case.cuda_major_of(spec),
            // NVIDIA's libraries link cudart statically, so they contain no `libcudart.so.N` to
            // read the major from.
            Some(spec) if spec.is_from_nvidia() => None,
            _ => cuda_major::from_mark(&self.loaded.object, CUDART.name),
        }
    }

    /// Lists the names that end in the opener's own version. The longest version comes first, and
    /// the soname last: `libfoo.so.9.1.0`, `libfoo.so.9.1`, `libfoo.so.9`.
    fn names_with_own_version(&self, stem: &str, full_version_since: u32) -> Option<Vec<OsString>> {
        let major = self.name.abi()?;
        if self.name.is_dll {
            return Some(vec![format!("{stem}64_{major}.dll").into()]);
        }

        let mut versions = Vec::new();
        if major >= full_version_since
            && let Some(release) = parts::release(self.case, self.id)
        {
            let numbers = [0, 1, 2].map(|index| release.parts().get(index).copied().unwrap_or(0));
            versions.push(Version::new(&numbers));
            versions.push(Version::new(&numbers[..2]));
        }
        versions.push(Version::new(&[major]));
        Some(versions.iter().map(|version| versioned_so_name(stem, version).into()).collect())
    }

    /// Returns `lib{stem}.so.MAJOR.MINOR`, with the numbers read from the x86-64 machine code of
    /// the opener's version function.
    ///
    /// The function stores them with `movl $major, (%rdi)` and `movl $minor, (%rsi)`. Reading these
    /// instructions is much faster than finding the file name, which lies megabytes into the
    /// opener's strings.
    fn name_from_code(&self, stem: &str, version_function: &str) -> Option<String> {
        const LONGEST_FUNCTION: u64 = 48;
        const RDI: u8 = 7;
        const RSI: u8 = 6;

        let code = self.loaded.object.code_of(version_function, LONGEST_FUNCTION)?;
        let major = constant_stored_through(code, RDI)?;
        let minor = constant_stored_through(code, RSI)?;
        Some(format!("lib{stem}.so.{major}.{minor}"))
    }

    /// Finds the first file name with this stem among the opener's strings.
    fn name_in_strings(&self, stem: &str) -> Option<String> {
        let prefix = if self.name.is_dll { stem.to_owned() } else { format!("lib{stem}") };
        let object = &self.loaded.object;

        object.remember(&format!("file name {stem}"), || {
            let constants = object.binary.read_only_data().into_iter();
            constants
                .flat_map(|data| strings_starting_with(data, prefix.as_bytes()))
                // The name may be part of an error message.
                .map(|text| text.trim_end_matches(['.', ',', ':']))
                .find(|text| FileName::parse(text).is_some_and(|name| name.has_stem(stem)))
                .map(str::to_owned)
        })
    }

    /// Lists the names of a library that comes as one file for each GPU, as TensorRT's builder
    /// resources do.
    ///
    /// Which file is opened depends on the machine's GPU, so any file of the opener's release is
    /// accepted. The last name in the list is for the releases that have a single file for all
    /// GPUs.
    fn names_per_gpu(&self, stem: &str) -> Option<Vec<OsString>> {
        let files = self.case.process.files();
        let release = FileName::from_path(&files.real(&self.loaded.path))?.version?;

        // Use the name in the opener's strings if it is complete. TensorRT 8 contains only the
        // unversioned name, and appends its release at run time.
        if let Some(name) = self.name_in_strings(stem)
            && !lacks_so_version(&name)
        {
            return Some(vec![name.into()]);
        }

        let mut names = Vec::new();
        let search_dirs = self.case.search_dirs().iter().map(|place| place.dir.as_path());
        for dir in iter::once(self.loaded.origin()).chain(search_dirs) {
            for file in files.list(dir) {
                if is_per_gpu_file(&file, stem, release) {
                    push_unique(&mut names, file);
                }
            }
        }

        names.push(if self.name.is_dll {
            format!("{stem}_{release}.dll").into()
        } else {
            versioned_so_name(stem, release).into()
        });
        Some(names)
    }

    /// Returns the call for a plug-in in the opener's directory, such as a provider of ONNX
    /// Runtime.
    ///
    /// The plug-in is opened only if the program asks for it. A client crate such as `ort` may show
    /// whether it does.
    fn plug_in_dlopen(&self, opens: &Opens) -> Option<Dlopen> {
        let likelihood = match self.case.clients().uses_plug_in(opens.opened) {
            Some(true) => Likelihood::Always,
            _ if opens.need == DlopenNeed::Extra => return None,
            // The client crates do not say. But a program that declares that it opens this library
            // presumably means to use the library's GPU plug-ins.
            None if self.is_loaded_by_required_dlopen() => Likelihood::IfInstalled,
            _ => Likelihood::Extra,
        };

        let file = self.unversioned_name(opens.opened);
        let name = if self.name.is_dll { file.into() } else { self.case.beside(self.id, &file) };
        Some(Dlopen { names: vec![name], likelihood, ..Dlopen::default() })
    }

    fn is_loaded_by_required_dlopen(&self) -> bool {
        self.case.dlopens.get(&self.loaded.group).is_some_and(Dlopen::is_required)
    }
}

fn opens_driver(opens: &Opens) -> bool {
    catalog::by_name(opens.opened).is_some_and(|spec| spec.role == Role::Driver)
}

fn contains_any(symbol: &[u8], words: &[&str]) -> bool {
    words.iter().any(|word| memmem::find(symbol, word.as_bytes()).is_some())
}

/// Finds `movl $VALUE, (%register)` in x86-64 code, and returns the value. Only a value below 256
/// is found.
fn constant_stored_through(code: &[u8], register: u8) -> Option<u8> {
    const MOVL: u8 = 0xc7;

    code.windows(6).find_map(|instruction| match *instruction {
        [MOVL, target, value, 0, 0, 0] if target == register => Some(value),
        _ => None,
    })
}

/// Whether a name has the form `libfoo.so`, with no number after it.
fn lacks_so_version(name: &str) -> bool {
    FileName::parse(name).is_some_and(|name| !name.is_dll && name.version.is_none())
}

/// Whether a file is of `release`, and its stem is `stem` with any suffix, such as `_sm90`.
fn is_per_gpu_file(file: &OsStr, stem: &str, release: Version) -> bool {
    let Some(name) = file.to_str().and_then(FileName::parse) else { return false };
    name.stem.starts_with(stem)
        && name.version.is_some_and(|version| version.parts().starts_with(release.parts()))
}
