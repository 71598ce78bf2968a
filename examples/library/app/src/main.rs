//! Has no build script and knows nothing of cudalink, yet starts with an empty environment.

fn main() {
    compiler::check(c"__global__ void nothing() {}").expect("the kernel compiles");
    println!("compiled");
}
