//! Seeded mutations of real samples through every parser. `tests/fuzz/run.sh` goes on from the same
//! samples.

#[path = "../fuzz/src/lib.rs"]
mod drivers;

use crate::prelude::*;
use cargo_cudalink::audit::contents::fatbin;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

fn survives(target: &str, samples: &[Vec<u8>], parse: fn(&[u8])) {
    if let Some(corpus) = std::env::var_os("CUDALINK_FUZZ_CORPUS") {
        for (number, sample) in samples.iter().enumerate() {
            write(&Path::new(&corpus).join(format!("{target}/sample{number}")), sample);
        }
    }
    let value = prop_oneof![
        any::<u8>(),
        Just(0),
        Just(0xff),
        Just(0x80),
        proptest::sample::select(&b"\"(){}<>,#/*\\\n"[..])
    ];
    let edits = proptest::collection::vec((any::<prop::sample::Index>(), value, 1..9usize), 1..12);
    let strategy =
        (0..samples.len(), edits, proptest::option::weighted(0.1, any::<prop::sample::Index>()));
    let config = Config {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&strategy, |(sample, edits, cut)| {
        let mut data = samples[sample].clone();
        for (place, value, run) in edits {
            let start = place.index(data.len());
            let end = data.len().min(start + run);
            data[start..end].fill(value);
        }
        parse(&data[..cut.map_or(data.len(), |cut| cut.index(data.len()))]);
        Ok(())
    });
    assert!(outcome.is_ok(), "{outcome:?}");
}

#[test]
fn elf() {
    let sandbox = Sandbox::new();
    let source = dlopen_note("libx.so", "required")
        + "int puts(const char *); int _Z1fSs(void) { return puts(\".version 8.0\\n.target sm_80\"); }";
    let versions =
        format!("-Wl,--version-script={}", text(&sandbox.write("versions", "V1 { *; };")));
    let small = "-Wl,-z,noseparate-code,-z,norelro,-z,max-page-size=16";
    let library = |style| {
        fs::read(sandbox.cc().library(
            "liba.so",
            &source,
            &[small, style, &versions, &runpath("$ORIGIN:/a")],
        ))
        .unwrap()
    };
    let program = fs::read(sandbox.cc().program(
        "app",
        "extern char **environ; int main(void) { return !environ; }",
        &[small, "-no-pie"],
    ))
    .unwrap();
    survives(
        "elf",
        &[library("-Wl,--hash-style=gnu"), library("-Wl,--hash-style=sysv"), program],
        drivers::elf,
    );
}

#[test]
#[ignore = "needs MinGW and lld-link"]
fn pe() {
    let sandbox = Sandbox::new();
    sandbox.compiler(cross::MINGW).program(
        "a.o",
        "int f(), g(); int own(void) { return f() + g(); } void __delayLoadHelper2(void) {}",
        &["-c"],
    );
    for (name, function) in [("late", "f"), ("early", "g @7 NONAME")] {
        sandbox.write("x.def", format!("LIBRARY {name}.dll\nEXPORTS\n{function}\n"));
        sandbox
            .command("lld-link")
            .args(["-def:x.def", "-machine:x64", &format!("-out:{name}.lib")])
            .run()
            .ok();
    }
    sandbox
        .command("lld-link")
        .args([
            "a.o",
            "late.lib",
            "early.lib",
            "-delayload:late.dll",
            "-dll",
            "-noentry",
            "-export:own",
            "-export:on=other.h",
        ])
        .run()
        .ok();
    survives("pe", &[fs::read(sandbox.path("a.dll")).unwrap()], drivers::pe);
}

#[test]
fn ld_cache() {
    let real = fs::read("/etc/ld.so.cache").unwrap();
    let old = [
        &b"ld.so-1.7.0\0\x01\0\0\0\x03\x03\0\0\0\0\0\0\x0a\0\0\0"[..],
        b"libc.so.6\0/lib/libc.so.6\0",
    ]
    .concat();
    survives("ld_cache", &[real, old], drivers::ld_cache);
}

/// A container with one entry of 64 bytes and a payload of 8, for sm_80 and PTX 8.0.
fn fatbin_container(kind: u8) -> Vec<u8> {
    let mut entry = vec![0; 72];
    for (offset, value) in [(0, kind), (4, 64), (8, 8), (26, 8), (28, 80)] {
        entry[offset] = value;
    }
    [&fatbin::MAGIC[..], &72_u64.to_le_bytes(), &entry].concat()
}

#[test]
fn fatbin() {
    let sample = [fatbin_container(1), fatbin_container(2)].concat();
    let codes = fatbin::section(&sample).unwrap().concat();
    assert_eq!(Vec::from_iter(codes.iter().map(ToString::to_string)), ["compute_80 PTX", "sm_80"]);

    survives("fatbin", &[sample], drivers::fatbin);
}

#[test]
fn signatures() {
    let example = |name| fs::read(checkout().join("examples/kernels/kernels").join(name)).unwrap();
    survives(
        "signatures",
        &[example("axpy.cu"), example("sum.cu"), fs::read(fixture("signatures.cu")).unwrap()],
        drivers::signatures,
    );
}

#[test]
fn versions() {
    let samples = [
        ">=12.1, <14",
        "~=9.1.0 != 9.2.*",
        "sm_90a",
        "libcudart-0123abcd.so.12.9",
        "nvrtc64_120_0.dll",
    ];
    survives("versions", &samples.map(Vec::from), drivers::versions);
}

#[test]
fn manifest() {
    let every_form = "[package.metadata.cudalink]\ncuda-version = 12.10\nrpath = ['$ORIGIN']\n\
        link = ['cudart', { name = 'cudnn', version = '>=9', feature = 'a' }]\n[features]\na = []\n";
    let samples =
        [every_form.into(), fs::read(checkout().join("examples/kernels/Cargo.toml")).unwrap()];
    survives("manifest", &samples, drivers::manifest);
}
