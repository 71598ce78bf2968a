//! Windows' search: the program's directory and the system's. `PATH` and the working directory
//! are left out, because they belong to whoever starts the program.

use super::python_package::Package;
use super::search::{Hit, Query, Rules};
use super::{Files, LoadError, ObjectId, Opened, Process, SearchDir, Via};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

/// DLLs of every Windows 10 and later.
const SYSTEM: &str = "\
    aclui activeds advapi32 advpack amsi apphelp atl authz avicap32 avifil32 avrt bcrypt bcryptprimitives \
    bluetoothapis bthprops cabinet cfgmgr32 cldapi clfsw32 clusapi combase comctl32 comdlg32 compstui computecore \
    computenetwork computestorage comsvcs coremessaging credui crypt32 cryptbase cryptnet cryptsp cryptui cryptxml \
    cscapi d2d1 d3d10 d3d10_1 d3d11 d3d12 d3d8 d3d9 d3dcompiler_47 davclnt dbgcore dbgeng dbghelp dciman32 dcomp \
    ddraw devobj dflayout dhcpcsvc dhcpcsvc6 dinput dinput8 directml dnsapi dsound dsparse dsprop dsrole dsuiext \
    dwmapi dwrite dxcore dxgi dxva2 efswrt elscore esent evr faultrep firewallapi fltlib fontsub fwpuclnt gdi32 \
    gdiplus glu32 hid hlink httpapi icm32 icmui icu icuin icuuc ieframe imagehlp imm32 inkobjcore iphlpapi \
    iscsidsc kernel32 kernelbase ksuser ktmw32 loadperf lz32 magnification mapi32 mf mfcore mfplat mfplay \
    mfreadwrite mfsensorgroup mfsrcsnk mgmtapi mlang mmdevapi mpr mprapi msacm32 msasn1 mscms mscoree msctf \
    msdelta msdmo msdrm mshtml msi msimg32 mspatcha msports msvcp_win msvcrt msvfw32 mswsock msxml6 ncrypt \
    netapi32 netutils newdev ninput normaliz ntdll ntdsapi ntquery odbc32 odbccp32 ole32 oleacc oleaut32 oledlg \
    opengl32 p2p pdh powrprof prntvpt profapi projectedfslib propsys psapi quartz query qwave rasapi32 rasdlg \
    resutils rometadata rpcrt4 rstrtmgr rtutils rtworkq samcli schannel sechost secur32 sensapi sensorsapi \
    setupapi sfc shcore shdocvw shell32 shfolder shlwapi slc snmpapi srvcli sspicli sti synchronization t2embed \
    tapi32 tbs tdh traffic txfw32 ucrtbase uiautomationcore urlmon user32 userenv usp10 uxtheme version virtdisk \
    vssapi wcmapi webauthn webservices websocket wecapi wer wevtapi win32u winbio windows.storage windowscodecs \
    winhttp winhvemulation winhvplatform wininet winmm winscard winspool winsqlite3 winsta wintrust wintypes \
    winusb wkscli wlanapi wldap32 wldp wmi wofutil ws2_32 wscapi wsdapi wslapi wsmsvc wsnmp32 wsock32 wtsapi32 \
    xaudio2_8 xaudio2_9 xinput1_4 xinput9_1_0 xmllite xolehlp xpsprint";

/// System DLLs that no copy beside the program can replace.
const KNOWN: &str = "advapi32 combase comdlg32 gdi32 gdiplus imagehlp imm32 kernel32 kernelbase msvcrt normaliz ntdll \
    ole32 oleaut32 psapi rpcrt4 sechost setupapi shcore shell32 shlwapi user32 wldap32 ws2_32";

#[derive(Debug, Default)]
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

pub fn is_extension(process: &Process<'_>) -> bool {
    process.objects[ObjectId::ROOT]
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

    fn try_dir(&self, query: &Query<'_>, place: &SearchDir) -> Option<Hit> {
        let path = self.entry(query.process.files(), &place.dir, query.name)?;
        match query.process.try_open(&path) {
            Opened::Absent => None,
            Opened::Failed(why) | Opened::Damaged { why, .. } => {
                Some(Hit::Bad { path, why: LoadError::UnreadableDll(why) })
            }
            Opened::Object(object) => Some(match (object.pe(), query.process.root().pe()) {
                (Some(own), Some(program)) if own.machine == program.machine => {
                    Hit::File { path, object, via: place.via, by_origin: place.by_origin }
                }
                (Some(own), _) => {
                    Hit::Bad { path, why: LoadError::WrongMachine { arch: own.arch() } }
                }
                (None, _) => {
                    Hit::Bad { path, why: LoadError::Refused("it is an ELF file, not a DLL") }
                }
            }),
        }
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
        for place in self.places(query) {
            match self.try_dir(query, &place) {
                // The system's own DLLs are trusted to find theirs.
                Some(Hit::File { .. }) if place.via == Via::Default && is_listed(SYSTEM, &name) => {
                    return Hit::System;
                }
                Some(hit @ Hit::File { .. }) => return hit,
                Some(hit @ Hit::Bad { why: LoadError::WrongMachine { .. }, .. }) => {
                    bad = bad.or(Some(hit))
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

    fn places(&self, query: &Query<'_>) -> Vec<SearchDir> {
        let process = query.process;
        let system =
            self.system_dir(process.files(), process.root().pe().is_some_and(|pe| pe.word == 4));
        // Python's flags widen the search only while the extension itself loads.
        let is_narrow = query.is_at_run_time
            && is_extension(process)
            && !Package::around(process.files(), &process.objects[ObjectId::ROOT].path)
                .serves_run_time_loads();
        let own = process.own_search_dirs(ObjectId::ROOT).iter().filter(|_| !is_narrow).cloned();
        own.chain(system.map(|dir| SearchDir::fixed(dir, Via::Default)))
            .chain(process.library_path().iter().cloned())
            .collect()
    }

    fn own_search_dirs(&self, process: &Process<'_>, index: ObjectId) -> Vec<SearchDir> {
        let (root, files) = (&process.objects[ObjectId::ROOT], process.files());
        let added =
            is_extension(process).then(|| Package::around(files, &root.path).dll_dirs(files));
        let dirs = [root.origin.clone()].into_iter().chain(added.unwrap_or_default());
        let place = |dir| SearchDir { dir, via: Via::ApplicationDir, by_origin: true };
        dirs.filter(|_| index == ObjectId::ROOT).map(place).collect()
    }
}
