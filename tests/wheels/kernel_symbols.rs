//! Which symbols a crate keeps to itself, and which it leaves to others.

use crate::prelude::*;

/// A program that depends on two crates, `k1` and `k2`. Each has `files`, in which the macro
/// `VALUE` is its number.
fn with_two_crates(sandbox: &Sandbox, keys: &str, files: &[(&str, &str)], main: &str) -> Project {
    let mut table = "link = [\"cudart\"]\n[dependencies]\n".to_owned();
    for value in [1, 2] {
        let own =
            format!("kernels = {{ sources = [\"*.cu\"], defines = [\"VALUE={value}\"], {keys} }}");
        let project = Project::new(sandbox, &format!("k{value}"), &own, "empty");
        for (name, text) in files {
            project.write(name, text);
        }
        project
            .write("src/lib.rs", r#"include!(concat!(env!("OUT_DIR"), "/cudalink_kernels.rs"));"#);
        table +=
            &format!("k{value} = {{ path = \"../k{value}\", package = \"{}\" }}\n", project.name);
    }

    let app = sandbox.project(&table, "empty");
    app.write("src/main.rs", format!("fn main() {{ unsafe {{ {main} }} }}"));
    app
}

#[test]
fn two_crates_keep_their_own_functions_of_one_name() {
    let source = "#include <cudalink.h>\n#include <vector>
        struct Base { int value; CUDALINK_DEVICE Base() : value(VALUE) {} };
        template <class T> CUDALINK_KERNEL fill(T *out) { *out = Base().value; }
        template <class T> CUDALINK_FUNC T get() { static T kept = std::vector<Base>(1)[0].value; return kept; }
        CUDALINK_KERNEL plain(int *) {}";
    let main = r#"let mut x = [0; 2];
        if k1::CONTEXT == "cpu" {
            k1::fill_i32(k1::Launch::threads(1), &mut x[0]).unwrap();
            k2::fill_i32(k2::Launch::threads(1), &mut x[1]).unwrap();
        }
        println!("{} {} {x:?}", k1::get_i32(), k2::get_i32());"#;
    let keys = "instantiate = [\"fill<int>\", \"get<int>\"], debug = true";
    let app = with_two_crates(&with_nvcc(), keys, &[("k.cu", source)], main);
    app.run_bare().ok().prints("1 2 [0, 0]");

    let app = app.with("CUDALINK_CONTEXT", "cpu");
    app.run_bare().ok().prints("1 2 [1, 2]");
    run_bare(&app.linked_by_gnu_ld(&[])).ok().prints("1 2 [1, 2]");
}

#[test]
fn namesakes_of_a_marked_function_keep_their_symbols() {
    let source = "#include <cudalink.h>
        struct Grid { static int fill(); };
        int Grid::fill() { return 1; }
        int fill(int, int) { return 2; }
        namespace other { int fill(int) { return 3; } }
        CUDALINK_FUNC int fill(int) { return 4; }";
    let main = r#"unsafe extern "C" {
            fn _ZN4Grid4fillEv() -> i32;
            fn _Z4fillii(a: i32, b: i32) -> i32;
            fn _ZN5other4fillEi(a: i32) -> i32;
        }
        println!("{} {} {} {}", _ZN4Grid4fillEv(), _Z4fillii(0, 0), _ZN5other4fillEi(0), fill(0));"#;
    let project = kernels(&with_nvcc(), "sources = [\"k.cu\"]", &[("k.cu", source)], main);

    for context in ["cuda", "cpu"] {
        project.with("CUDALINK_CONTEXT", context).run_bare().ok().prints("1 2 3 4");
    }
}

#[test]
fn two_device_linked_crates_keep_their_own_variables_and_device_runtime() {
    let definitions = "__device__ int counter;\n__device__ int value() { return VALUE; }";
    let launches = "#include <cudalink.h>
        extern __device__ int counter;
        template <class T> __device__ T total;
        __device__ int value();
        __global__ void child() { counter = total<int> += value(); }
        CUDALINK_KERNEL parent() { child<<<1, 1>>>(); }
        CUDALINK_FUNC void *plain() { return &counter; }
        CUDALINK_FUNC void *of_template() { return &total<int>; }";
    let main = r#"println!("shared: {} {}", k1::plain() == k2::plain(), k1::of_template() == k2::of_template());"#;
    let files = [("a.cu", definitions), ("b.cu", launches)];
    let app = with_two_crates(&with_nvcc(), "", &files, main);

    for binary in [app.binary_at("by-lld"), app.linked_by_gnu_ld(&[])] {
        run_bare(&binary).ok().prints("shared: false false");

        let symbols = app.command("nm").arg(binary).run().ok().stdout;
        let runtimes = symbols
            .lines()
            .filter(|line| line.contains(" __fatbinwrap_") && line.contains("cuda_device_runtime"));
        assert_eq!(runtimes.count(), 2, "{symbols}");
    }
}

#[test]
fn two_crates_keep_their_own_device_variables_in_the_cpu_context_too() {
    let definitions = "#include <cudalink.h>
        __device__ int counter = VALUE;
        __device__ int value() { return 10 * VALUE; }";
    let uses = "#include <cudalink.h>
        extern __device__ int counter;
        __device__ int value();
        CUDALINK_FUNC int both() { return counter + value(); }";
    let main = r#"println!("{} {}", k1::both(), k2::both());"#;
    let files = [("a.cu", definitions), ("b.cu", uses)];
    let app = with_two_crates(&with_nvcc(), "context = 'cpu'", &files, main);

    for binary in [app.binary_at("by-lld"), app.linked_by_gnu_ld(&[])] {
        run_bare(&binary).ok().prints("11 22");
    }
}

#[test]
fn other_code_can_still_name_a_device_linked_kernel_or_variable() {
    let source = "#include <cudalink.h>
        __device__ int counter;
        __global__ void unmarked() { counter++; }
        CUDALINK_FUNC bool is_right(const void *variable, const void *kernel) {
            return variable == &counter && kernel == (void *)unmarked;
        }";
    let main = r#"unsafe extern "C" { static counter: i32; fn _Z8unmarkedv(); }
        println!("{}", is_right((&raw const counter).cast(), _Z8unmarkedv as _));"#;
    let keys = "sources = [\"k.cu\"]\ndevice-link = true";
    let project = kernels(&with_nvcc(), keys, &[("k.cu", source)], main);

    for context in ["cuda", "cpu"] {
        project.with("CUDALINK_CONTEXT", context).run_bare().ok().prints("true");
    }
}

#[test]
fn an_object_may_have_more_sections_than_a_symbol_can_number() {
    let source = r#"#include <cudalink.h>
        #ifndef __CUDA_ARCH__
        asm(".macro one_more\n.section .rodata.many\\@,\"a\"\n.byte 0\n.endm\n.rept 66000\none_more\n.endr\n.text");
        #endif
        __device__ int counter;
        inline int own() { return VALUE; }
        CUDALINK_FUNC int value() { int (*volatile call)() = own; return call(); }
        CUDALINK_FUNC void *address() { return &counter; }"#;
    let main = r#"println!("{} {} {}", k1::value(), k2::value(), k1::address() == k2::address());"#;
    let sandbox = with_nvcc();
    let app = with_two_crates(&sandbox, "device-link = true", &[("k.cu", source)], main);

    for binary in [app.binary_at("by-lld"), app.linked_by_gnu_ld(&[])] {
        run_bare(&binary).ok().prints("1 2 false");
    }
}
