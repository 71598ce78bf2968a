//! The DLLs that Windows itself provides. They are listed here, because there is usually no Windows
//! installation to look in.

use std::ffi::OsStr;

/// DLLs of every Windows 10 and later.
const SYSTEM: &str = "\
    aclui activeds advapi32 advpack amsi apphelp atl authz avicap32 avifil32 avrt bcrypt \
    bcryptprimitives bluetoothapis bthprops cabinet cfgmgr32 cldapi clfsw32 clusapi combase \
    comctl32 comdlg32 compstui computecore computenetwork computestorage comsvcs coremessaging \
    credui crypt32 cryptbase cryptnet cryptsp cryptui cryptxml cscapi d2d1 d3d10 d3d10_1 d3d11 \
    d3d12 d3d8 d3d9 d3dcompiler_47 davclnt dbgcore dbgeng dbghelp dciman32 dcomp ddraw devobj \
    dflayout dhcpcsvc dhcpcsvc6 dinput dinput8 directml dnsapi dsound dsparse dsprop dsrole \
    dsuiext dwmapi dwrite dxcore dxgi dxva2 efswrt elscore esent evr faultrep firewallapi fltlib \
    fontsub fwpuclnt gdi32 gdiplus glu32 hid hlink httpapi icm32 icmui icu icuin icuuc ieframe \
    imagehlp imm32 inkobjcore iphlpapi iscsidsc kernel32 kernelbase ksuser ktmw32 loadperf lz32 \
    magnification mapi32 mf mfcore mfplat mfplay mfreadwrite mfsensorgroup mfsrcsnk mgmtapi \
    mlang mmdevapi mpr mprapi msacm32 msasn1 mscms mscoree msctf msdelta msdmo msdrm mshtml msi \
    msimg32 mspatcha msports msvcp_win msvcrt msvfw32 mswsock msxml6 ncrypt netapi32 netutils \
    newdev ninput normaliz ntdll ntdsapi ntquery odbc32 odbccp32 ole32 oleacc oleaut32 oledlg \
    opengl32 p2p pdh powrprof prntvpt profapi projectedfslib propsys psapi quartz query qwave \
    rasapi32 rasdlg resutils rometadata rpcrt4 rstrtmgr rtutils rtworkq samcli schannel sechost \
    secur32 sensapi sensorsapi setupapi sfc shcore shdocvw shell32 shfolder shlwapi slc snmpapi \
    srvcli sspicli sti synchronization t2embed tapi32 tbs tdh traffic txfw32 ucrtbase \
    uiautomationcore urlmon user32 userenv usp10 uxtheme version virtdisk vssapi wcmapi webauthn \
    webservices websocket wecapi wer wevtapi win32u winbio windows.storage windowscodecs winhttp \
    winhvemulation winhvplatform wininet winmm winscard winspool winsqlite3 winsta wintrust \
    wintypes winusb wkscli wlanapi wldap32 wldp wmi wofutil ws2_32 wscapi wsdapi wslapi wsmsvc \
    wsnmp32 wsock32 wtsapi32 xaudio2_8 xaudio2_9 xinput1_4 xinput9_1_0 xmllite xolehlp xpsprint";

/// The registry's `KnownDLLs`: system DLLs that no copy beside the program can replace.
const KNOWN: &str = "\
    advapi32 combase comdlg32 gdi32 gdiplus imagehlp imm32 kernel32 kernelbase msvcrt normaliz \
    ntdll ole32 oleaut32 psapi rpcrt4 sechost setupapi shcore shell32 shlwapi user32 wldap32 \
    ws2_32";

/// The DLLs of the Visual C++ Redistributable. It has no debug build, such as `msvcp140d.dll`, and
/// no copy that a tool such as delvewheel has renamed.
const REDISTRIBUTABLE: &str = "\
    concrt140 msvcp140 msvcp140_1 msvcp140_2 msvcp140_atomic_wait msvcp140_codecvt_ids vcamp140 \
    vccorlib140 vcomp140 vcruntime140 vcruntime140_1 vcruntime140_threads";

/// Whether Windows resolves a name, given in lower case, before it searches any directory.
pub fn is_resolved_first(name: &str) -> bool {
    is_api_set(name) || is_listed(KNOWN, name)
}

/// Whether every Windows has a DLL of this name, given in lower case, in its system directory.
pub fn is_in_system_dir(name: &str) -> bool {
    is_listed(SYSTEM, name)
}

/// Whether a DLL is from Microsoft's Visual C++ Redistributable, which Windows itself lacks.
pub fn is_redistributable(name: &OsStr) -> bool {
    is_listed(REDISTRIBUTABLE, &name.to_string_lossy().to_lowercase())
}

/// Whether a DLL is part of Microsoft's C or C++ runtime, or is an API set that forwards to it.
pub fn is_c_runtime_dll(name: &OsStr) -> bool {
    let lower_case = name.to_string_lossy().to_lowercase();
    is_redistributable(name) || is_api_set(&lower_case) || lower_case.starts_with("ucrtbase")
}

/// Whether a lower-case name is an [API set], which Windows maps to one of its own DLLs.
///
/// [API set]: https://learn.microsoft.com/en-us/windows/win32/apiindex/windows-apisets
fn is_api_set(name: &str) -> bool {
    name.starts_with("api-ms-") || name.starts_with("ext-ms-")
}

/// Whether `list` has `name` without its extension.
fn is_listed(list: &str, name: &str) -> bool {
    let Some((stem, _extension)) = name.rsplit_once('.') else { return false };
    list.split_whitespace().any(|known| known == stem)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn debug_builds_and_renamed_copies_of_the_runtime_are_not_redistributable() {
        for name in ["VCRUNTIME140.dll", "vcruntime140_1.dll", "msvcp140_atomic_wait.dll"] {
            assert!(is_redistributable(name.as_ref()), "{name}");
        }
        for name in [
            "msvcp140d.dll",
            "vcruntime140_1d.dll",
            "msvcp140d_atomic_wait.dll",
            "msvcp140-a4c2229b.dll",
        ] {
            assert!(!is_redistributable(name.as_ref()), "{name}");
        }
    }
}
