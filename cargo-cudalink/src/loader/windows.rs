//! Windows' search: the program's directory and the system's. `PATH` and the working directory
//! are left out, because they belong to whoever starts the program.

use super::search::{Hit, Query, Rules};
use super::{Files, Opened, Place, Process, Via};
use crate::helper::host::files::dir_of;
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

/// DLLs of every Windows 10 and later.
const SYSTEM: &str = "advapi32 authz avicap32 avrt bcrypt bcryptprimitives bluetoothapis cabinet cfgmgr32 combase \
    comctl32 comdlg32 credui crypt32 cryptbase cryptui d2d1 d3d11 d3d12 d3d9 d3dcompiler_47 dbgcore dbgeng dbghelp \
    dcomp dhcpcsvc dinput8 dnsapi dsound dwmapi dwrite dxcore dxgi dxva2 esent fwpuclnt gdi32 gdiplus glu32 hid \
    httpapi icu imagehlp imm32 iphlpapi kernel32 kernelbase ktmw32 mf mfplat mfreadwrite mmdevapi mpr mscoree msi \
    msimg32 msvcp_win msvcrt mswsock ncrypt netapi32 normaliz ntdll ntdsapi odbc32 ole32 oleacc oleaut32 opengl32 pdh \
    powrprof propsys psapi rpcrt4 rstrtmgr sechost secur32 setupapi shcore shell32 shlwapi sspicli synchronization \
    tdh ucrtbase uiautomationcore urlmon user32 userenv usp10 uxtheme version wevtapi windowscodecs winhttp wininet \
    winmm winscard winspool wintrust winusb wlanapi wldap32 ws2_32 wsock32 wtsapi32 xinput1_4 xmllite";

/// System DLLs that no copy beside the program can replace.
const KNOWN: &str = "advapi32 combase comdlg32 gdi32 gdiplus imagehlp imm32 kernel32 kernelbase msvcrt normaliz ntdll \
    ole32 oleaut32 psapi rpcrt4 sechost setupapi shcore shell32 shlwapi user32 wldap32 ws2_32";

#[derive(Default)]
pub struct Windows {
    /// Each directory's entries by their lower-case names.
    listings: RefCell<FxHashMap<PathBuf, FxHashMap<OsString, OsString>>>,
}

/// Whether a DLL is from Microsoft's Visual C++ Redistributable, which Windows itself lacks.
pub fn is_redistributable(name: &OsStr) -> bool {
    let name = name.to_string_lossy().to_lowercase();
    ["vcruntime140", "msvcp140", "vcomp140", "concrt140"]
        .iter()
        .any(|stem| name.starts_with(stem) && !name.ends_with("d.dll"))
}

fn is_listed(list: &str, name: &str) -> bool {
    name.rsplit_once('.')
        .is_some_and(|(stem, _)| list.split_whitespace().any(|known| known == stem))
}

fn is_extension(process: &Process<'_>) -> bool {
    process.objects[0]
        .path
        .extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("pyd"))
}

impl Windows {
    fn entry(&self, files: &Files, dir: &Path, name: &OsStr) -> Option<PathBuf> {
        let mut listings = self.listings.borrow_mut();
        let listing = listings.entry(dir.to_owned()).or_insert_with(|| {
            files.list(dir).into_iter().map(|name| (name.to_ascii_lowercase(), name)).collect()
        });
        listing.get(&name.to_ascii_lowercase()).map(|name| dir.join(name))
    }

    fn try_dir(&self, query: &Query<'_>, place: &Place) -> Option<Hit> {
        let path = self.entry(query.process.files(), &place.dir, query.name)?;
        match query.process.try_open(&path) {
            Opened::Absent => None,
            Opened::Failed(why) | Opened::Damaged { why, .. } => {
                Some(Hit::Bad { path, why: why.replace("an ELF file", "a DLL") })
            }
            Opened::Object(object) => Some(match (object.pe(), query.process.root().pe()) {
                (Some(own), Some(program)) if own.machine == program.machine => {
                    Hit::File { path, object, via: place.via, by_origin: place.by_origin }
                }
                (Some(own), _) => Hit::Bad {
                    path,
                    why: format!("it is built for another machine ({})", own.arch().name()),
                },
                (None, _) => Hit::Bad { path, why: "it is an ELF file, not a DLL".to_owned() },
            }),
        }
    }

    /// A package that calls `os.add_dll_directory` is taken to add the usual places for DLLs.
    fn added_by_package(&self, files: &Files, extension: &Path) -> Vec<PathBuf> {
        let packages: Vec<_> = extension
            .ancestors()
            .skip(1)
            .map_while(|dir| Some((dir, files.read(&dir.join("__init__.py"))?)))
            .collect();
        let adds = packages
            .iter()
            .any(|(_, source)| memchr::memmem::find(source, b"add_dll_directory").is_some());
        let Some(site) = packages.last().filter(|_| adds).map(|(top, _)| dir_of(top)) else {
            return Vec::new();
        };
        let below =
            |dir: &Path| files.list(dir).into_iter().map(|name| dir.join(name)).collect::<Vec<_>>();
        let vendored = below(site)
            .into_iter()
            .filter(|dir| dir.extension().is_some_and(|extension| extension == "libs"));
        let wheels = below(&site.join("nvidia"))
            .into_iter()
            .flat_map(|dir| [dir.join("bin"), dir.join("bin").join("x86_64")]);
        vendored
            .chain(wheels)
            .chain(packages.iter().map(|(dir, _)| dir.join("lib")))
            .filter(|dir| files.is_dir(dir))
            .collect()
    }

    fn system_dir(&self, files: &Files, is_32_bit: bool) -> Option<PathBuf> {
        let windows = match &files.sysroot {
            Some(root) => self.entry(files, root, "windows".as_ref())?,
            None => std::env::var_os("SystemRoot").filter(|_| cfg!(windows))?.into(),
        };
        self.entry(files, &windows, if is_32_bit { "syswow64" } else { "system32" }.as_ref())
    }
}

impl Rules for Windows {
    fn find(&self, query: &Query<'_>) -> Hit {
        let name = query.name.to_string_lossy().to_lowercase();
        let is_python = is_extension(query.process)
            && name.strip_prefix("python3").is_some_and(|rest| !rest.contains(['-', '_']));
        if name.starts_with("api-ms-")
            || name.starts_with("ext-ms-")
            || is_listed(KNOWN, &name)
            || is_python
        {
            return Hit::System;
        }
        let mut bad = None;
        for place in self.places(query.process, query.requester) {
            match self.try_dir(query, &place) {
                // The system's own DLLs are trusted to find theirs.
                Some(Hit::File { .. }) if place.via == Via::Default && is_listed(SYSTEM, &name) => {
                    return Hit::System;
                }
                Some(hit @ Hit::File { .. }) => return hit,
                Some(Hit::Bad { path, why }) if why.contains("another machine") => {
                    bad = bad.or(Some(Hit::Bad { path, why }))
                }
                Some(hit) => return hit,
                None => {}
            }
        }
        if is_listed(SYSTEM, &name) || is_redistributable(query.name) {
            Hit::System
        } else {
            bad.unwrap_or(Hit::Missing)
        }
    }

    fn places(&self, process: &Process<'_>, _: usize) -> Vec<Place> {
        let system =
            self.system_dir(process.files(), process.root().pe().is_some_and(|pe| pe.word == 4));
        let own = process.own_places(0).iter().cloned();
        own.chain(system.map(|dir| Place::fixed(dir, Via::Default)))
            .chain(process.library_path().iter().cloned())
            .collect()
    }

    fn own_places(&self, process: &Process<'_>, index: usize) -> Vec<Place> {
        let root = &process.objects[0];
        let added = if is_extension(process) {
            self.added_by_package(process.files(), &root.path)
        } else {
            Vec::new()
        };
        let dirs = [root.origin.clone()].into_iter().chain(added).filter(|_| index == 0);
        dirs.map(|dir| Place { dir, via: Via::ApplicationDir, by_origin: true }).collect()
    }
}
