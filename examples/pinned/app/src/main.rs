//! Has no build script, and runs after `cargo install` and `cargo clean`.

fn main() {
    compiler::check(c"__global__ void nothing() {}").expect("the kernel compiles");
    println!("compiled");
}
