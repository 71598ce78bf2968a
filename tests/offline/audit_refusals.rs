//! Files that the loader finds and then refuses, on some releases of glibc or on some machines.

use crate::prelude::*;

const OPEN_PLUGIN: &str = r#"#include <dlfcn.h>
int main(void) { return !dlopen("libplug.so", RTLD_NOW); }"#;

/// An image whose loader and libc say that they are of this release, such as `2.41`.
fn image_with_glibc(sandbox: &Sandbox, release: &str) -> String {
    let image = minimal_root(sandbox);
    for original in sandbox.audit("/bin/true".as_ref(), &[]).loaded() {
        let file = sandbox.path(&format!("image{}", text(&original)));
        let mut bytes = fs::read(&file).unwrap();
        let at = bytes.windows(16).position(|window| window == b"release version ").unwrap();
        bytes[at + 16..][..4].copy_from_slice(release.as_bytes());
        write(&file, bytes);
        set_mode(&file, 0o755);
    }
    format!("--sysroot={}", text(&image))
}

fn opener(sandbox: &Sandbox, flags: &[&str]) -> PathBuf {
    let source = dlopen_note("libplug.so", "required") + "\n" + OPEN_PLUGIN;
    sandbox.cc().program("dist/app", &source, &[flags, &[&rpath("$ORIGIN")]].concat())
}

/// Holds the audit against the real loader. `reason` is what the audit must say of a refusal.
#[track_caller]
fn assert_verdict(sandbox: &Sandbox, app: &Path, loads: bool, reason: &str) {
    assert_eq!(run_bare(app).code == Some(0), loads);
    if loads {
        sandbox.audit(app, &[]).is_clean();
    } else {
        sandbox.audit(app, &[]).is(&["error[bad-library]"]).has("error[bad-library]", reason);
    }
}

#[test]
fn an_executable_stack_is_refused_from_2_41() {
    let sandbox = Sandbox::new();
    let helper = sandbox.cc().library("dist/libhelper.so", "", &[]);
    let plugin = |flag| sandbox.cc().library("dist/libplug.so", "", &[text(&helper), flag]);
    let (app, dist) = (opener(&sandbox, &[]), sandbox.path("dist"));
    plugin("-Wl,-z,execstack");

    let old = image_with_glibc(&sandbox, "2.40");
    sandbox.audit(&app, &[&old]).is_clean();
    sandbox.audit(&app, &[&old, "--portable"]).has("warning[bad-library]", "glibc from 2.41");

    // The helper is found through the program, and is not reported as missing.
    let new = image_with_glibc(&sandbox, "2.41");
    sandbox.audit(&dist, &[&new]).is(&["error[bad-library]"]);
    sandbox.audit(&opener(&sandbox, &["-Wl,-z,execstack"]), &[&new]).is_clean();

    opener(&sandbox, &[]);
    let plain = plugin("-Wl,-z,noexecstack");
    sandbox.audit(&dist, &[&new]).is_clean();
    if cfg!(target_arch = "x86_64") {
        edit_last_segment(&plain, PT_GNU_STACK, SEGMENT_TYPE, &[0; 4]);
        sandbox.audit(&dist, &[&new]).is(&["error[bad-library]"]);
    }
}

#[test]
fn a_misaligned_segment_is_refused_up_to_2_34() {
    let sandbox = Sandbox::new();
    let library = sandbox.cc().library("dist/libplug.so", "int g = 1;", &[]);
    let old = image_with_glibc(&sandbox, "2.34");
    sandbox.audit(&library, &[&old, "--glibc=2.28"]).is_clean();

    edit_last_segment(&library, PT_LOAD, SEGMENT_ALIGNMENT, &0x20_0000_u64.to_le_bytes());
    sandbox.audit(&library, &[&old]).is(&["error[bad-library]"]);

    let new = image_with_glibc(&sandbox, "2.35");
    sandbox.audit(&library, &[&new]).is_clean();
    sandbox.audit(&library, &[&new, "--portable"]).is(&["warning[bad-library]"]);
    sandbox.audit(&library, &[&new, "--glibc=2.28"]).has("error[bad-library]", "glibc 2.28");
    sandbox.audit(&library, &[&new, "--glibc=2.35", "--portable"]).is_clean();
}

#[test]
fn static_tls_has_little_room_at_run_time() {
    let sandbox = Sandbox::new();
    let app = opener(&sandbox, &[]);

    for (size, model, loads) in [
        (1600, "initial-exec", true),
        (1800, "initial-exec", false),
        (4096, "global-dynamic", true),
    ] {
        let source = format!("static __thread char b[{size}]; char *f(void) {{ return b; }}");
        let library =
            sandbox.cc().library("dist/libplug.so", &source, &[&format!("-ftls-model={model}")]);
        assert_verdict(&sandbox, &app, loads, "static TLS");

        // By itself it may be meant for linking, which works.
        sandbox.audit(&library, &[]).is_clean();
        let linked =
            sandbox.cc().program("dist/linked", MAIN, &[text(&library), &rpath("$ORIGIN")]);
        run_bare(&linked).ok();
        sandbox.audit(&linked, &[]).is_clean();
    }
}

#[test]
fn static_tls_is_needed_for_the_variables_of_another_library_too() {
    let sandbox = Sandbox::new();
    let app = opener(&sandbox, &[]);

    for (size, model, loads) in
        [(64, "initial-exec", true), (4096, "initial-exec", false), (4096, "global-dynamic", true)]
    {
        let owner =
            sandbox.cc().library("dist/libown.so", &format!("__thread char b[{size}];"), &[]);
        let source = "extern __thread char b[]; char *f(void) { return b; }";
        let flags = [text(&owner), &format!("-ftls-model={model}")];
        sandbox.cc().library("dist/libplug.so", source, &flags);
        assert_verdict(&sandbox, &app, loads, "static TLS");
    }
}

#[cfg(target_arch = "x86_64")]
#[test]
fn a_library_cannot_start_with_an_indirect_function_of_the_program() {
    const INDIRECT: &str = r#"static int zero(void) { return 0; }
        static void *choose(void) { return zero; }
        int g(void) __attribute__((ifunc("choose")));"#;
    let sandbox = Sandbox::new();

    for (g, binding, loads) in [
        (INDIRECT, "-Wl,-z,now", false),
        (INDIRECT, "-Wl,-z,lazy", true),
        ("int g(void) { return 0; }", "-Wl,-z,now", true),
    ] {
        let calls_g = "int g(void); int f(void) { return g(); }";
        let library = sandbox.cc().library("libf.so", calls_g, &[binding]);
        let source = format!("{g} {CALL_F}");
        let app = sandbox.cc().program("app", &source, &[text(&library), &rpath("$ORIGIN")]);
        assert_verdict(&sandbox, &app, loads, "indirect function `g`");
    }
}

#[cfg(target_arch = "x86_64")]
#[test]
fn a_library_may_forbid_direct_access_to_its_protected_symbols() {
    const USES_VARIABLE: &str = "extern int v; int main(void) { return v; }";
    const USES_ADDRESS: &str =
        "int f(void); int main(void) { int (*volatile p)(void) = f; return p(); }";
    let sandbox = Sandbox::new();
    let definitions = format!("int v; {DEFINE_F}");
    let library = |flags: &[&str]| sandbox.cc().library("libf.so", &definitions, flags);

    for source in [USES_VARIABLE, USES_ADDRESS] {
        for (code, access, loads) in [
            ("-fno-pie", "-mno-direct-extern-access", false),
            ("-fno-pie", "-mdirect-extern-access", true),
            ("-fPIC", "-mno-direct-extern-access", true),
        ] {
            // The linker would object, so the library changes after the program is linked.
            let plain = library(&[]);
            let flags = [code, "-no-pie", text(&plain), &rpath("$ORIGIN")];
            let app = sandbox.cc().program("app", source, &flags);
            library(&["-fvisibility=protected", access]);
            assert_verdict(&sandbox, &app, loads, "forbids the direct access");
        }
    }
}

#[test]
fn segments_must_be_in_order() {
    let sandbox = Sandbox::new();
    let app = opener(&sandbox, &[]);
    let library = sandbox.cc().library("dist/libplug.so", "int g = 1;", &[]);
    assert_verdict(&sandbox, &app, true, "");

    // An empty segment at offset and address 0, after all the others.
    edit_last_segment(&library, PT_GNU_STACK, SEGMENT_TYPE, &PT_LOAD.to_le_bytes());
    assert_verdict(&sandbox, &app, false, "out of order");
}

#[test]
fn a_token_in_a_needed_name_is_refused_in_secure_mode() {
    let sandbox = Sandbox::new();
    let library = sandbox.cc().library("libf.so", DEFINE_F, &["-Wl,-soname,$ORIGIN/libf.so"]);
    let app = sandbox.cc().program("app", CALL_F, &[text(&library)]);
    assert_verdict(&sandbox, &app, true, "");

    set_mode(&app, 0o4755);
    sandbox.audit(&app, &[]).has("error[bad-library]", "a privileged program");
}

#[cfg(target_arch = "x86_64")]
#[test]
fn an_isa_level_is_held_against_this_processor_and_a_common_one() {
    let sandbox = Sandbox::new();
    let app = |level| sandbox.cc().program("app", MAIN, &[&format!("-Wl,-z,x86-64-v{level}")]);

    sandbox.audit(&app(2), &["--portable"]).is_clean();
    let app = app(4);
    let runs_here = run_bare(&app).code == Some(0);
    assert_eq!(sandbox.audit(&app, &[]).passed(), runs_here);
    let level = if runs_here { "warning" } else { "error" };
    sandbox.audit(&app, &["--portable"]).has(&format!("{level}[bad-library]"), "x86-64-v4");
}

#[test]
fn tables_that_no_loader_accepts() {
    let sandbox = Sandbox::new();
    let app = opener(&sandbox, &[]);
    let source = "extern int optind; int *p = &optind;
        int puts(const char *); int f() { return puts(\"\"); }";
    let library = sandbox.cc().library("dist/libplug.so", source, &[]);
    let sound = fs::read(&library).unwrap();
    assert_verdict(&sandbox, &app, true, "");

    let sections = sandbox.command("readelf").arg("-SW").arg(&library).run().ok().stdout;
    for (section, offset, reason) in
        [(".gnu.version_r", 0, "unknown format"), (".rela.plt", 8, "unknown type")]
    {
        let (_, row) = sections.split_once(&format!("{section} ")).unwrap();
        let start = usize::from_str_radix(row.split_whitespace().nth(2).unwrap(), 16).unwrap();
        let mut bytes = sound.clone();
        bytes[start + offset] = 99;
        write(&library, bytes);
        assert_verdict(&sandbox, &app, false, reason);
    }
}

#[test]
fn a_program_as_a_library_is_refused_from_2_30() {
    let sandbox = Sandbox::new();
    let app = opener(&sandbox, &[]);
    sandbox.cc().program("dist/libplug.so", MAIN, &["-pie", "-fPIE"]);

    assert!(sandbox.audit(&app, &[&image_with_glibc(&sandbox, "2.29")]).passed());
    assert!(!sandbox.audit(&app, &[&image_with_glibc(&sandbox, "2.30")]).passed());
}

#[test]
fn a_library_that_only_its_owner_can_reach() {
    let sandbox = Sandbox::new();
    let image = format!("--sysroot={}", text(&minimal_root(&sandbox)));
    let library = sandbox.cc().library("image/home/lib/libf.so", DEFINE_F, &[]);
    let app = sandbox.cc().program("image/app", CALL_F, &[text(&library), &rpath("/home/lib")]);
    for path in ["app", "home", "home/lib", "home/lib/libf.so"] {
        set_mode(&sandbox.path("image").join(path), 0o755);
    }
    sandbox.audit(&app, &[&image]).is_clean();

    set_mode(&sandbox.path("image/home"), 0o700);
    sandbox.audit(&app, &[&image]).is(&["warning[private-library]"]);
    set_mode(&app, 0o700);
    sandbox.audit(&app, &[&image]).is_clean();
}

/// patchelf can leave the dynamic segment just past the end of the segment that should hold it.
#[test]
fn what_lies_in_the_rest_of_a_mapped_page_is_read() {
    const FILE_AND_MEMORY_SIZES: usize = 32;
    let sandbox = Sandbox::new();
    let flags = ["-nostartfiles", "-Wl,-z,norelro,-z,now"];
    // The list of constructors comes first in the segment, so the dynamic section is past the cut.
    let source = "void _exit(int); __attribute__((constructor)) void _start() { _exit(0); }";
    let app = sandbox.cc().program("app", source, &flags);
    let cut_last_segment = |size_in_memory: u64| {
        let sizes = [1, size_in_memory].map(u64::to_le_bytes).concat();
        edit_last_segment(&app, PT_LOAD, FILE_AND_MEMORY_SIZES, &sizes);
        set_mode(&app, 0o755);
    };

    cut_last_segment(1);
    run_bare(&app).ok();
    sandbox.audit(&app, &[]).is_clean();

    // With a `.bss`, the kernel clears the rest of the page.
    cut_last_segment(512);
    run_bare(&app).fails();
    sandbox.cudalink(&["audit", "app"]).exits(2).logs("damaged");
}
