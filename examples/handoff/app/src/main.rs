//! Has no library list: its `setup()` follows what `runtime-sys` chose, and sets the rpath.

fn main() {
    println!("CUDA runtime {}", runtime::major_version().expect("the runtime answers"));
}
