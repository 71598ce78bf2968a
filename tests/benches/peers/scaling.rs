//! Ten times the input, beside the plain input.

use crate::building::searcher;
use crate::measure::{Bench, heap, medians, row, seconds};
use cudalink_tests::c::rpath;
use cudalink_tests::packages::torch;
use cudalink_tests::{copy_tree, symlink, text, write};
use std::process::Command;

fn tenfold(what: &str, size: usize, make: impl Fn(usize) -> Command) {
    let (mut small, mut large) = (make(size), make(10 * size));
    let times = medians(9, || seconds(&mut large), || seconds(&mut small));
    row(
        &format!("{} {what}", 10 * size),
        &format!("{size} {what}"),
        times,
        10.0,
        &format!("{:.1} MB, from {:.1}", heap(&large), heap(&small)),
    );
}

pub fn run(bench: &Bench) {
    let (sandbox, cc) = (&bench.sandbox, bench.sandbox.cc());
    let audit = |path: &std::path::Path| bench.cudalink(&["audit", text(path)]);

    tenfold("libraries", 100, |count| {
        // Each is a copy of one library, with another number in its soname and its function.
        let model = cc.library(
            "libn0000.so",
            "int fn0000(void) { return 0; }",
            &["-nostdlib", "-Wl,--hash-style=gnu"],
        );
        let names: Vec<String> =
            (0..count).map(|number| format!("libraries{count}/libn{number:04}.so")).collect();
        let model = std::fs::read(model).unwrap();
        let at = model.windows(8).position(|window| window == b"libn0000").unwrap();
        names.iter().for_each(|name| {
            write(
                &sandbox.path(name),
                [&model[..at], &name.as_bytes()[name.len() - 11..][..8], &model[at + 8..]].concat(),
            )
        });
        let path = rpath("$ORIGIN");
        audit(&cc.program(
            &format!("libraries{count}/app"),
            "int main(void) {}",
            &names.iter().chain([&path]).map(String::as_str).collect::<Vec<_>>(),
        ))
    });
    tenfold("symbols", 10_000, |count| {
        let assembly = |line: &dyn Fn(usize) -> String| {
            format!("__asm__(\".data\\n{}.text\");", (0..count).map(line).collect::<String>())
        };
        let library = cc.library(
            &format!("symbols{count}/libs.so"),
            &assembly(&|n| {
                format!(".globl s{n}\\n.type s{n},@object\\n.size s{n},1\\ns{n}: .byte 0\\n")
            }),
            &[],
        );
        audit(&cc.program(
            &format!("symbols{count}/app"),
            &(assembly(&|n| format!(".quad s{n}\\n")) + "int main(void) {}"),
            &[text(&library), &rpath("$ORIGIN")],
        ))
    });
    tenfold("artifacts", 100, |count| {
        let lib = torch().join("torch/lib");
        let program = cc.program(
            "program",
            "int main(void) {}",
            &[text(&lib.join("libtorch.so")), &rpath(&lib)],
        );
        (0..count).for_each(|number| {
            copy_tree(&program, &sandbox.path(&format!("artifacts{count}/{number}")))
        });
        audit(&sandbox.path(&format!("artifacts{count}")))
    });
    tenfold("Python packages", 300, |count| {
        let site = sandbox.path(&format!("site{count}"));
        torch()
            .read_dir()
            .unwrap()
            .flatten()
            .for_each(|entry| symlink(entry.path(), &site.join(entry.file_name())));
        (0..count)
            .flat_map(|n| [format!("package{n}"), format!("package{n}-1.0.dist-info")])
            .for_each(|name| std::fs::create_dir(site.join(name)).unwrap());
        sandbox.with("CUDALINK_ROOT", site).command(searcher(sandbox))
    });
}
